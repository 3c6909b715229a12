/** Describes what the server says of a stored run's steps: see `service/trace/views.py`. */
import type { Json, JsonObject } from "../../text/json";
import type { Start } from "../rerun/types";

/** A step that has "warned" has finished, but something in it failed on the way. */
export type StepStatus = "running" | "waiting" | "stopped" | "failed" | "warned" | "done";

export interface Usage {
  calls: number;
  tokens: number;
  /** The cost is in US dollars, and is null if it is unknown. */
  cost: number | null;
}

/** A step row is one line of the list of steps. */
export interface StepRow {
  id: string;
  /** This is its row in the journal. A step inside another's row, as a tool's is, has null. */
  number: number | null;
  kind: "node" | "decision" | "element" | "attempt";
  /** This is the id of its node, in the canvas `file`. The run's own canvas has the file "". */
  node: string;
  file: string;
  label: string;
  status: StepStatus;
  /** It is inside so many other steps. */
  depth: number;
  /** These say where it ran, outermost first, such as "Each file, element 2" and "round 3". */
  within: string[];
  /** These are the last of `within`, which its parent step does not have. */
  places: string[];
  seconds: number;
  usage: Usage;
  /** This is the beginning of its result, or of its error. */
  preview: string;
  /** It is true if it was taken over from the run that this one repeats. */
  isReused: boolean;
  /** It is true if the board can go into it, as into a subflow or a map's element. */
  canEnter: boolean;
}

export interface ModelRequest {
  model: string;
  instruction: string;
  /** So many messages from earlier turns came before `messages`, and were not stored. */
  leftOut: number;
  messages: { role: string; text: string }[];
  tools: Json[];
  settings: JsonObject;
  /** This says why the call was made, unless it was simply the next. */
  purpose: string | null;
  reply: Json;
  error: string | null;
  usage: Usage | null;
}

export interface Test {
  /** This is "until", "while" or "when" for a field of that name, and is otherwise empty. */
  name: string;
  text: string;
  verdict: string;
  isLoose: boolean;
  values: JsonObject;
  unset: string[];
}

export interface StepDetails extends StepRow {
  error: string | null;
  traceback: string | null;
  isCaught: boolean;
  /** These are the failures inside it after which it went on. */
  faults: { error: string; traceback?: string }[];
  asked: string[];
  /** These are what it was called with, and the keys that it reads. */
  arguments: JsonObject;
  reads: JsonObject;
  requests: ModelRequest[];
  /** These are its tools' results and a person's answers, each after so many of `requests`. */
  exchanges: { title: string; value: Json; after: number }[];
  printed: { stream: "stdout" | "stderr" | "log" | "cut"; text: string }[];
  decision: { outcome: string; tests: Test[] } | null;
  result: Json;
  writes: JsonObject;
  removed: string[];
  hasState: boolean;
  /** A run repeats the step by starting here, which is the step itself or one around it. */
  restart: { start: Start; label: string; isOwn: boolean } | null;
}

export interface StepState {
  before: JsonObject | null;
  writes: JsonObject;
  removed: string[];
  /** It is false if the run has not stored which steps ran in parallel. */
  isExact: boolean;
}

export type NodeMark =
  | { status: "unvisited" }
  | { status: StepStatus; runs: number; failures: number; seconds: number; usage: Usage };

export interface Board {
  /** A node that the run's canvas did not have is missing here. */
  nodes: Record<string, NodeMark>;
  /** This says of each of the file's edges whether it was taken. It is null for a new one. */
  edges: (boolean | null)[];
  /** The run went from one node to the other as a branch, a handoff or a tool. */
  links: [string, string][];
  /** The run went on from these to whatever comes next in their container. */
  wentOn: string[];
  changes: { edited: string[]; added: string[]; removed: string[]; hasOtherEdges: boolean };
}

export interface Costs {
  nodes: {
    node: string;
    file: string;
    label: string;
    isHere: boolean;
    runs: number;
    seconds: number;
    usage: Usage;
  }[];
  seconds: number;
  usage: Usage;
}

/** A view is what the user has chosen to see. The server knows its fields by these names. */
export interface View {
  scope?: string;
  node?: string;
  only_failures?: boolean;
  step?: string;
  place?: number;
  page?: number;
}

export interface TraceView {
  status: string;
  isOwnOutline: boolean;
  /** These are the subflows and the elements that the board has gone into. */
  path: StepRow[];
  subflow: { file: string; text: string } | null;
  board: Board;
  costs: Costs;
  count: number;
  failures: number;
  page: number;
  pageSize: number;
  steps: StepRow[];
  current: {
    id: string;
    status: StepStatus;
    place: number | null;
    /** This card of the board stands for the step, whose own card is in `scope`. */
    node: string | null;
    scope: string | null;
    children: StepRow[];
    childCount: number;
  } | null;
}
