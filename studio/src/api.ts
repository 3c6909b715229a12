/** Calls the studio's server. */

import { post } from "./connection";
import type { Catalogs, McpTool } from "./inspector/pickers/catalogTypes";
import type { CompilerFacts, FormatFacts } from "./model/canvas";
import type { Schema } from "./model/schema";
import type { Chat, ChatHeading, RunEvent } from "./panels/chat/types";
import type { NodeKeys } from "./panels/rerun/types";
import type { StepDetails, StepState, TraceView } from "./panels/steps/types";
import type { StartResponses } from "./start/responses";
import type { CardDetails } from "./state/cards";
import { parseExactly } from "./text/exactJson";
import type { Json } from "./text/json";
import { normalPath } from "./text/paths";

export interface Diagnostic {
  code: string;
  severity: "error" | "warning" | "advice";
  message: string;
  hint: string;
  file: string;
  nodeId: string | null;
  /** The path is null for a diagnostic in a subflow. */
  path: (string | number)[] | null;
  /** These ranges of characters are faulty, in the field's text or in its prompt file. */
  spans: [number, number][];
  promptFile: string | null;
  /** This says whether it is about the name of the member at `path`, and not its value. */
  isOnName: boolean;
  /** For a diagnostic in a subflow, this has that file's path, and the path inside it. */
  subflow: { file: string; path: (string | number)[] } | null;
  /** These further fields have the same problem, such as a key's other readers. */
  repeats: Pick<Diagnostic, "path" | "spans" | "promptFile" | "isOnName">[];
}

export interface Input {
  type?: string | null;
  description?: string;
  default?: Json;
  enum?: Json[];
}

export interface Key {
  name: string;
  /** This says whether every path to the field sets the key. */
  isSure: boolean;
}

export interface OnDisk {
  /** The version is empty if there is no file. */
  version: string;
  text: string;
  /** This says why the file cannot be edited. */
  fault: string | null;
}

export interface Opened extends OnDisk {
  file: string;
  /** The key identifies the file, however its path is spelt. */
  key: string;
}

/** This is a subflow of the open canvas, or a canvas that includes it. */
export interface Related {
  file: string;
  key: string;
  /** This is its path from the main canvas, and is empty for that one. */
  subflow: string;
  drafts: Record<string, string>;
}

export interface Code {
  file: string;
  target: string;
  statements: { text: string; node: string | null }[];
}

export interface Renamed {
  old: string;
  text: string;
  /** These are the new texts of the prompt files and scenario files that have changed. */
  files: Record<string, string>;
  /** This counts the places in the canvas itself. */
  places: number;
  prompts: string[];
  scenarios: number;
  unreached: { file: string; line: number; reason: string }[];
  /** These are the labels of the other nodes that write the key. */
  otherWriters: string[];
  /** These still write the key under its old name. */
  oldWriters: string[];
  isAlone: boolean;
}

interface Responses extends StartResponses, Catalogs {
  "mcp-tools": { tools: McpTool[] };
  format: FormatFacts & { schema: Schema };
  open: Opened;
  /** A file is null if the request has named its present version. */
  version: { version: string; files: Record<string, OnDisk | null>; inputs: string };
  save:
    | { version: string; versions: Record<string, string>; copies: string[] }
    | { conflict: true };
  drafts: { drafts: Record<string, string> };
  "keep-draft": object;
  related: { related: Related[] };
  "set-aside": { copies: string[] };
  check: Omit<CompilerFacts, keyof FormatFacts> & {
    problems: Diagnostic[];
    inputs: Record<string, Input>;
    cards: Record<string, CardDetails> | null;
  };
  advice: { advice: Diagnostic[] };
  keys: { keys: Key[] };
  code: Code | { fault: string };
  rename: Renamed | { refused: string; canBeAlone: boolean } | { definesNothing: true };
  build: { folder: string; target: string; changes: number } | { obstacles: string[] };
  prepare: object;
  "node-keys": NodeKeys;
  chats: { chats: ChatHeading[]; mostFileBytes: number };
  /** Only the version comes back if the request has named the present one. */
  chat: Chat | Pick<Chat, "version">;
  "reply-file": { type: string; data: string };
  trace: TraceView;
  step: StepDetails;
  state: StepState;
}

export async function request<Name extends keyof Responses>(
  name: Name,
  body = {},
): Promise<Responses[Name]> {
  return parseExactly(await (await post(name, body)).text());
}

/** Starts or resumes a run, and streams its events. Aborting the signal interrupts the run. */
export async function follow(name: string, body: object, signal?: AbortSignal) {
  const response = await post(name, body, signal);
  const runId: string = JSON.parse(response.headers.get("run-id") as string);
  return { runId, events: linesOf(response.body as ReadableStream<BufferSource>) };
}

async function* linesOf(body: ReadableStream<BufferSource>): AsyncGenerator<RunEvent[]> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() as string;
    yield lines.map((line) => parseExactly<RunEvent>(line));
  }
}

/** Returns the address of a subflow's page, given its path from this page's canvas. */
export function addressOf(subflow: string): string {
  const own = new URLSearchParams(location.search).get("subflow") ?? "";
  return addressIn(normalPath(`${own.replace(/[^/]*$/, "")}${subflow.trim()}`));
}

/** Returns the address of a page, given its path from the main canvas, which itself has none. */
export function addressIn(subflow: string): string {
  const query = new URLSearchParams(location.search);
  if (subflow) query.set("subflow", subflow);
  else query.delete("subflow");
  return `/?${query}`;
}
