/** This gives each type of node a colour and an icon. A type that is not listed gets plain ones. */
import {
  BookOpenText,
  Box,
  BrainCircuit,
  Circle,
  CirclePlay,
  CircleStop,
  Code,
  Columns3,
  Drama,
  FileText,
  Globe,
  Layers,
  ListOrdered,
  LogOut,
  type LucideIcon,
  Megaphone,
  MessageSquareText,
  MessagesSquare,
  Network,
  Plug,
  Repeat,
  Split,
  TextQuote,
  UserPlus,
  UserRound,
  Workflow,
} from "lucide-react";
import { own } from "../model/collections";

type Appearance = [hue: string, icon: LucideIcon];

const APPEARANCES: Record<string, Appearance> = {
  llm: ["indigo", BrainCircuit],
  custom: ["blue", Code],
  http: ["blue", Globe],
  mcp: ["blue", Plug],
  document: ["green", FileText],
  retrieve: ["green", BookOpenText],
  template: ["blue", TextQuote],
  answer: ["pink", MessageSquareText],
  human: ["pink", UserRound],
  subflow: ["blue", Workflow],
  sequential: ["slate", ListOrdered],
  parallel: ["teal", Columns3],
  loop: ["teal", Repeat],
  map: ["teal", Layers],
  condition: ["amber", Split],
  start: ["green", CirclePlay],
  end: ["slate", CircleStop],
  exit: ["amber", LogOut],
  noop: ["slate", Circle],
  roleplay: ["violet", Drama],
  hub: ["violet", MessagesSquare],
  broadcast: ["violet", Megaphone],
  membership: ["violet", UserPlus],
  workforce: ["violet", Network],
};

export function appearanceOf(type: string) {
  const [hue, Icon] = own(APPEARANCES, type) ?? ["slate", Box];
  return { hue, Icon };
}

export function TypeIcon({ type }: { type: string }) {
  const { hue, Icon } = appearanceOf(type);
  return (
    <span className="type-icon" data-hue={hue}>
      <Icon size={14} />
    </span>
  );
}
