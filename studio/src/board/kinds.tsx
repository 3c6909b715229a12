/** How each type of node looks. A type that is not named here is still offered, and drawn. */
import {
  Box,
  BrainCircuit,
  Circle,
  CirclePlay,
  CircleStop,
  Code,
  Columns3,
  Drama,
  Layers,
  ListOrdered,
  LogOut,
  type LucideIcon,
  Megaphone,
  MessagesSquare,
  Network,
  Repeat,
  Split,
  UserPlus,
  UserRound,
  Workflow,
} from "lucide-react";
import { own } from "../model/canvas";

export const GROUPS = ["Steps", "Containers", "Flow", "Teams"] as const;
type Kind = [group: (typeof GROUPS)[number], hue: string, icon: LucideIcon];

const KINDS: Record<string, Kind> = {
  llm: ["Steps", "indigo", BrainCircuit],
  custom: ["Steps", "blue", Code],
  human: ["Steps", "pink", UserRound],
  subflow: ["Steps", "blue", Workflow],
  sequential: ["Containers", "slate", ListOrdered],
  parallel: ["Containers", "teal", Columns3],
  loop: ["Containers", "teal", Repeat],
  map: ["Containers", "teal", Layers],
  condition: ["Flow", "amber", Split],
  start: ["Flow", "green", CirclePlay],
  end: ["Flow", "slate", CircleStop],
  exit: ["Flow", "amber", LogOut],
  noop: ["Flow", "slate", Circle],
  roleplay: ["Teams", "violet", Drama],
  hub: ["Teams", "violet", MessagesSquare],
  broadcast: ["Teams", "violet", Megaphone],
  membership: ["Teams", "violet", UserPlus],
  workforce: ["Teams", "violet", Network],
};

export function kindOf(type: string) {
  const [group, hue, Icon] = own(KINDS, type) ?? ["Steps", "slate", Box];
  return { group, hue, Icon };
}

export function KindIcon({ type }: { type: string }) {
  const { hue, Icon } = kindOf(type);
  return (
    <span className="kind" data-hue={hue}>
      <Icon size={14} />
    </span>
  );
}
