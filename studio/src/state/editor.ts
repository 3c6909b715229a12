/** The canvas that is being edited. Its text is the truth, and all else is worked out from that. */
import { create } from "zustand";
import type { Diagnostic, Input } from "../api";
import { type Knowledge, readCanvas } from "../model/canvas";
import { Draft, Refusal } from "../model/draft";
import { edgeKey } from "../model/edges";
import { type Scene, sceneOf } from "../model/graph";
import type { Schema } from "../model/schema";
import { type JsonObject, parse } from "../text/json";
import { tell } from "./notices";

export interface Problem extends Diagnostic {
  /** Of the box or the edge that it is about. */
  key: string | undefined;
  /** It marks a further place of a problem, and is not listed as one of its own. */
  isRepeat: boolean;
}

interface Moment {
  text: string;
  selection: string[];
}

interface Editor extends Moment {
  schema: Schema;
  scene: Scene;
  past: Moment[];
  future: Moment[];
  problems: Problem[];
  inputs: Record<string, Input>;
  tab: "inspect" | "run";
  /** The last request to bring something into view. Each is a new object. */
  sought?: { key?: string; path?: (string | number)[] | null };
}

const MOST_UNDONE = 200;
const PAUSE_MS = 1000;
const NOTHING_KNOWN = { containers: {}, children: {}, cases: {} };

export const useEditor = create<Editor>(() => ({
  text: "{}",
  selection: [],
  past: [],
  future: [],
  schema: {},
  scene: sceneFor("{}", NOTHING_KNOWN),
  problems: [],
  inputs: {},
  tab: "inspect",
}));

export function sceneFor(text: string, known: Knowledge): Scene {
  return sceneOf(readCanvas(parse(text) as JsonObject, known));
}

export const knownNow = () => useEditor.getState().scene.canvas.known;

let lastEdit = { field: "", at: 0 };

function show(
  { text, selection }: Moment,
  past: Moment[],
  future: Moment[],
  known = knownNow(),
): void {
  const scene = sceneFor(text, known);
  const keys = new Set([
    ...scene.links.map((l) => l.key),
    ...scene.canvas.edges.map((e) => edgeKey(e.index)),
  ]);
  const kept = selection.filter((key) => scene.boxes.has(key) || keys.has(key));
  useEditor.setState({ text, scene, selection: kept, past: past.slice(-MOST_UNDONE), future });
}

/** As one step that can be undone. Keystrokes in one `field` are one step until a pause. */
export function replaceText(
  next: string,
  selected?: string[],
  field = "",
  known = knownNow(),
): void {
  const { text, selection, past } = useEditor.getState();
  if (next === text) {
    if (selected) select(selected);
    return;
  }
  const goesOn = field && field === lastEdit.field && Date.now() - lastEdit.at < PAUSE_MS;
  lastEdit = { field, at: Date.now() };
  show(
    { text: next, selection: selected ?? selection },
    goesOn ? past : [...past, { text, selection }],
    [],
    known,
  );
}

/** The change may give the keys to select. */
export function edit(change: (draft: Draft) => unknown, field = ""): void {
  const { text, scene } = useEditor.getState();
  const draft = new Draft(text, scene);
  try {
    const keys = change(draft) as string | string[] | undefined;
    const next = draft.finish();
    if (draft.remark) tell(draft.remark);
    replaceText(next, keys === undefined ? keys : [keys].flat(), field, draft.known);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    tell(error.message, "error");
  }
}

export function undo(): void {
  const { text, selection, past, future } = useEditor.getState();
  const before = past.at(-1);
  lastEdit = { field: "", at: 0 };
  if (before) show(before, past.slice(0, -1), [...future, { text, selection }]);
}

export function redo(): void {
  const { text, selection, past, future } = useEditor.getState();
  const after = future.at(-1);
  if (after) show(after, [...past, { text, selection }], future.slice(0, -1));
}

export function select(selection: string[]): void {
  useEditor.setState({ selection });
}

/** Selects it, brings it into view, and with a path puts the caret in that field. */
export function seek(key: string | undefined, path?: (string | number)[] | null): void {
  const tab = path === undefined ? useEditor.getState().tab : "inspect";
  useEditor.setState({ selection: key ? [key] : [], sought: { key, path }, tab });
}

export const useSchema = () => useEditor((state) => state.schema);

export function severityAt(problems: Problem[], key: string) {
  const own = problems.filter((problem) => problem.key === key);
  return own.find((problem) => problem.severity === "error")?.severity ?? own[0]?.severity;
}
