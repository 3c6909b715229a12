/** The server describes chats in these shapes. */
import type { Earlier, ForkNote, KeyField } from "../rerun/types";

/** A failure is worded for the page. */
export interface Failure {
  error: string;
  hint?: string;
  /** The page offers a button for the remedy. */
  remedy?: "allow-network" | "mock" | null;
  /** This says what is wrong with each input, by its key. */
  inputs?: Record<string, string> | null;
}

export interface Question {
  id: string;
  node: string;
  prompt: string;
  choices: string[];
  isSecret: boolean;
  approval?: { tool: string; arguments: string; hint: string };
}

/** An entry follows a turn's message. `data` is an output that is no text, as JSON. */
export interface Entry {
  kind: "reply" | "data" | "question" | "answer";
  text: string;
}

export interface Turn {
  runId: string;
  status: string;
  message: string;
  /** These are the names of the message's files, and `files` has those of the reply's. */
  attached: string[];
  entries: Entry[];
  files: string[];
  questions: Question[];
  failure: Failure | null;
  isMock: boolean;
  fork?: ForkNote | null;
  /** Only the node with this id has run. */
  onlyNode?: string | null;
  seconds: number | null;
  tokens: number;
  cost: string | null;
}

export interface Chat {
  version: string;
  turns: Turn[];
  /** This has the text that each input was last given. */
  inputs: Record<string, string>;
  /** This says whether the next turn has those inputs without being given them again. */
  keepsInputs: boolean;
}

export interface ChatHeading {
  /** This is its latest run. */
  runId: string;
  runIds: string[];
  status: string;
  startedAt: string;
  message: string;
}

export interface TestResult {
  name: string;
  /** This is null if the test has passed. */
  report: string | null;
}

export type Ending = { event: "ended" } & (Failure | { error: null }) & {
    /** This says that a turn has been stored, so that an error is that turn's own. */
    isStored?: boolean;
    file?: string;
    tests?: TestResult[];
    keys?: KeyField[];
    isMock?: boolean;
    earlier?: Earlier;
  };

export type RunEvent =
  | { event: "started" | "finished" | "failed" | "waiting"; node: string }
  /** `text` is the reply's next piece, and `said` a whole message that is no part of the reply. */
  | { event: "text" | "said"; text: string }
  /** The reply so far no longer stands. */
  | { event: "retracted" }
  | Ending;
