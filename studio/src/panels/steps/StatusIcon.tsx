/** Renders a step's or a node's status as an icon, which has its meaning as its name. */
import { Check, CircleAlert, CirclePause, Hourglass, LoaderCircle, X } from "lucide-react";
import type { NodeStatus } from "../../state/trace";

const ICONS = {
  running: LoaderCircle,
  done: Check,
  current: Check,
  warned: CircleAlert,
  failed: X,
  stopped: CirclePause,
  waiting: Hourglass,
};

export const STATUS_TEXTS = {
  running: "running",
  done: "done",
  current: "done",
  warned: "went on after a failure",
  failed: "failed",
  stopped: "stopped",
  waiting: "waiting",
};

export function StatusIcon({ status, size = 16 }: { status?: NodeStatus; size?: number }) {
  if (!status || status === "unvisited") return null;
  const Icon = ICONS[status];
  return (
    <Icon size={size} className="status-icon" data-step={status} aria-label={STATUS_TEXTS[status]}>
      <title>{STATUS_TEXTS[status]}</title>
    </Icon>
  );
}
