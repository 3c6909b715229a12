/** These buttons run a stored run again from a step or a node, or run one node alone. */
import { Play, RotateCcw } from "lucide-react";
import type { NodeEntry } from "../../model/canvas";
import { editStateAt, openNodeAlone, type Place, runAgain } from "../../state/rerun";
import { useRuns } from "../../state/runs";
import { useTrace } from "../../state/trace";
import { ActionButton } from "../../widgets";

export function StepRerun({ place }: { place: Place }) {
  return (
    <div className="rerun-buttons">
      <RerunButtons place={place} />
    </div>
  );
}

/** A node can be run again if the run that is shown has visited it. */
export function NodeRerun({ entry: { id, key, label } }: { entry: NodeEntry }) {
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  const runId = useTrace(({ runId, marks, shown }) => {
    const status = marks?.nodes.get(key)?.status ?? "unvisited";
    return status === "unvisited" || shown?.subflow ? undefined : runId;
  });
  return (
    <div className="rerun-buttons">
      <ActionButton className="plain" disabled={isDriving} onClick={() => openNodeAlone(id, label)}>
        <Play size={14} /> Run this node
      </ActionButton>
      {runId && <RerunButtons place={{ runId, label, start: { node: id, step: null } }} />}
    </div>
  );
}

function RerunButtons({ place }: { place: Place }) {
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  const isRunning = useTrace(({ shown }) => shown?.status === "running");
  const disabled = isDriving || isRunning;
  return (
    <>
      <ActionButton className="plain" disabled={disabled} onClick={() => runAgain(place)}>
        <RotateCcw size={14} /> Run again from {place.isOwn === false ? `“${place.label}”` : "here"}
      </ActionButton>
      <ActionButton className="plain" disabled={disabled} onClick={() => editStateAt(place)}>
        Edit the state…
      </ActionButton>
    </>
  );
}
