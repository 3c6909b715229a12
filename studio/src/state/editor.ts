/** Holds the canvas that is being edited. All else is derived from its text. */
import { create } from "zustand";
import type { Diagnostic, Input } from "../api";
import { type CompilerFacts, readCanvas } from "../model/canvas";
import { commit } from "../model/commit";
import { Draft, EditRefused } from "../model/draft";
import { edgeKey } from "../model/edges";
import { type Graph, graphOf } from "../model/graph";
import type { Schema } from "../model/schema";
import { type JsonObject, parse } from "../text/json";
import { notify } from "./notices";

export interface Problem extends Diagnostic {
  /** This is the key of the node or the edge that it is about. */
  key: string | undefined;
  /** A repeat marks a further place of a problem, and is not listed as one of its own. */
  isRepeat: boolean;
}

/** These are texts of prompt files and scenario files, by their paths from the canvas's folder. */
export type FileTexts = Record<string, string>;

interface Snapshot {
  text: string;
  /** Each of these texts stands in for what its file holds on disk. */
  files: FileTexts;
  selection: string[];
}

interface Editor extends Snapshot {
  schema: Schema;
  graph: Graph;
  past: Snapshot[];
  future: Snapshot[];
  problems: Problem[];
  /** Advice is only listed: it marks no node and no field. */
  advice: Problem[];
  inputs: Record<string, Input>;
  tab: "inspect" | "run";
  /** This is the last request to bring something into view. Without `key`, it asks for all. */
  revealRequest?: { key?: string; path?: (string | number)[] | null };
}

const MAX_UNDO_STEPS = 200;
const TYPING_PAUSE_MS = 1000;
const NO_FACTS = { containers: {}, repeating: [], children: {}, cases: {} };

export const useEditor = create<Editor>(() => ({
  text: "{}",
  files: {},
  selection: [],
  past: [],
  future: [],
  schema: {},
  graph: graphFor("{}", NO_FACTS),
  problems: [],
  advice: [],
  inputs: {},
  tab: "inspect",
}));

export function graphFor(text: string, facts: CompilerFacts): Graph {
  return graphOf(readCanvas(parse(text) as JsonObject, facts));
}

export const currentFacts = () => useEditor.getState().graph.canvas.facts;

/** Returns the fields with which a request tells the server what the editor holds. */
export function texts(): { text: string; unsaved: FileTexts } {
  const { text, files } = useEditor.getState();
  return { text, unsaved: files };
}

let lastEdit = { field: "", at: 0 };

/** Makes a snapshot the current state, and deselects what it no longer has. */
function show(
  { text, files, selection }: Snapshot,
  past: Snapshot[],
  future: Snapshot[],
  facts = currentFacts(),
): void {
  const now = useEditor.getState();
  const isSame = text === now.text && facts === currentFacts();
  const graph = isSame ? now.graph : graphFor(text, facts);
  const keys = new Set([
    ...graph.edges.map((edge) => edge.key),
    ...graph.canvas.edges.map((entry) => edgeKey(entry.index)),
  ]);
  const kept = selection.filter((key) => graph.nodes.has(key) || keys.has(key));
  useEditor.setState({
    text,
    files,
    graph,
    selection: kept,
    past: past.slice(-MAX_UNDO_STEPS),
    future,
  });
}

/** Replaces the text in one undo step. Keystrokes in one `field` share a step until a pause. */
export function replaceText(
  next: string,
  selected?: string[],
  field = "",
  facts = currentFacts(),
  nextFiles = useEditor.getState().files,
): void {
  const { text, files, selection, past } = useEditor.getState();
  if (next === text && nextFiles === files) {
    if (selected) select(selected);
    return;
  }
  const continuesLastEdit =
    field && field === lastEdit.field && Date.now() - lastEdit.at < TYPING_PAUSE_MS;
  lastEdit = { field, at: Date.now() };
  show(
    { text: next, files: nextFiles, selection: selected ?? selection },
    continuesLastEdit ? past : [...past, { text, files, selection }],
    [],
    facts,
  );
}

/** Replaces the canvas's text, and the texts of some of its other files, in one undo step. */
export function replaceTexts(text: string, changed: FileTexts, field = ""): void {
  const { files } = useEditor.getState();
  const next = Object.keys(changed).length ? { ...files, ...changed } : files;
  replaceText(text, undefined, field, currentFacts(), next);
}

/** Changes the other files' texts in the present state and in all of the history. */
export function rewriteFiles(change: (files: FileTexts) => FileTexts): void {
  const rewrite = (snapshot: Snapshot) => ({ ...snapshot, files: change(snapshot.files) });
  useEditor.setState(({ files, past, future }) => ({
    files: change(files),
    past: past.map(rewrite),
    future: future.map(rewrite),
  }));
}

/** Makes one edit to the canvas. `change` may return the key, or the keys, to select. */
export function edit(change: (draft: Draft) => unknown, field = "", files?: FileTexts): void {
  const { text, graph } = useEditor.getState();
  const draft = new Draft(text, graph);
  try {
    const keys = change(draft) as string | string[] | undefined;
    const next = commit(draft);
    if (draft.notice) notify(draft.notice);
    replaceText(next, keys === undefined ? keys : [keys].flat(), field, draft.facts, files);
  } catch (error) {
    if (!(error instanceof EditRefused)) throw error;
    notify(error.message, "error");
  }
}

export function undo(): void {
  const { text, files, selection, past, future } = useEditor.getState();
  const before = past.at(-1);
  lastEdit = { field: "", at: 0 };
  if (before) show(before, past.slice(0, -1), [...future, { text, files, selection }]);
}

export function redo(): void {
  const { text, files, selection, past, future } = useEditor.getState();
  const after = future.at(-1);
  if (after) show(after, [...past, { text, files, selection }], future.slice(0, -1));
}

export function select(selection: string[]): void {
  useEditor.setState({ selection });
}

/** Selects a node or an edge and brings it into view. With a path, that field gets the focus. */
export function reveal(key: string | undefined, path?: (string | number)[] | null): void {
  const tab = path === undefined ? useEditor.getState().tab : "inspect";
  useEditor.setState({ selection: key ? [key] : [], revealRequest: { key, path }, tab });
}

export const useSchema = () => useEditor((state) => state.schema);

export function severityAt(problems: Problem[], key: string) {
  const here = problems.filter((problem) => problem.key === key);
  return (["error", "warning"] as const).find((worst) =>
    here.some(({ severity }) => severity === worst),
  );
}
