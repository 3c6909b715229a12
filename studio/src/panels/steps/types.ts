/** Describes what the server says of a stored run's steps: see `service/trace/views.py`. */
import type { Json, JsonObject } from "../../text/json";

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
  seconds: number;
  usage: Usage;
  /** This is the beginning of its result, or of its error. */
  preview: string;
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

export interface Decision {
  outcome: string;
  tests: { text: string; verdict: string; isLoose: boolean; values: JsonObject }[];
}

export interface StepDetails extends StepRow {
  error: string | null;
  traceback: string | null;
  /** These are the failures inside it after which it went on. */
  tolerated: string[];
  /** These are what it was called with, and the keys that it reads. */
  arguments: JsonObject;
  reads: JsonObject;
  requests: ModelRequest[];
  /** These are its tools' results and a person's answers, each after so many of `requests`. */
  exchanges: { title: string; value: Json; after: number }[];
  printed: { stream: string; text: string }[];
  decision: Decision | null;
  result: Json;
  writes: JsonObject;
  removed: string[];
  /** It is true if the board can go into it, as into a subflow or a map's element. */
  canEnter: boolean;
}
