/**
 * Holds text that has been typed in a field and is not in the canvas yet, such as half a JSON
 * value or a new id. It is kept here, so that it outlasts its field and counts as unsaved.
 */
import { create } from "zustand";
import type { Canvas } from "../model/canvas";
import { edgeKey } from "../model/edges";
import { get, type Path, plain, sourceAt } from "../text/fields";
import { reveal, useEditor } from "./editor";
import { notify } from "./notices";

/** The part tells apart the inputs of one path. The part "name" is the member's own name. */
export interface Place {
  path: Path;
  part: string;
}

export interface Unfinished extends Place {
  label: string;
  text: string;
  /** This is what the canvas had at the place when the text was typed. */
  over: string;
  /** This identifies the node or the edge, whose index in the path may change. */
  owner: string;
  /** An edit has removed or changed the place. The text returns if that edit is undone. */
  isHidden?: boolean;
}

interface UnfinishedState {
  fields: Unfinished[];
  /** The field with this id takes the focus as soon as it is shown. */
  focusRequest?: string;
}

export const useUnfinished = create<UnfinishedState>(() => ({ fields: [] }));

const currentCanvas = () => useEditor.getState().graph.canvas;

export const idOf = ({ path, part }: Place) => JSON.stringify([plain(path), part]);

export function unfinishedFields(fields = useUnfinished.getState().fields): Unfinished[] {
  return fields.filter((field) => !field.isHidden);
}

export function unfinishedAt(id: string, fields?: Unfinished[]): Unfinished | undefined {
  return unfinishedFields(fields).find((field) => idOf(field) === id);
}

export function useHasUnfinished(path: Path): boolean {
  const isInside = (field: Unfinished) =>
    plain(path).every((step, index) => plain(field.path)[index] === step);
  return useUnfinished(({ fields }) => unfinishedFields(fields).some(isInside));
}

export function contentAt({ path, part }: Place, canvas = currentCanvas()): string {
  if (part === "name") return String(get(canvas.raw, ...path) !== undefined);
  return sourceAt(canvas.raw, path);
}

/** Returns an identity for each entry of the list that a path leads into, by its index. */
function ownersIn(canvas: Canvas, [list]: Path): Map<unknown, string> {
  if (list === "nodes") return new Map(canvas.nodes.map(({ index, key }) => [index, key]));
  if (list !== "edges") return new Map();
  return new Map(
    canvas.edges.map((edge) => [edge.index, `${edge.source} ${edge.sourceHandle} ${edge.target}`]),
  );
}

/** Keeps the text for a place, or forgets the place's text if none is given. */
export function keepUnfinished(place: Place, label: string, text: string | undefined): void {
  const { fields } = useUnfinished.getState();
  const old = unfinishedAt(idOf(place));
  if (!old && text === undefined) return;
  const next = fields.filter((field) => field !== old);
  if (text !== undefined) {
    const owner = ownersIn(currentCanvas(), place.path).get(place.path[1]) ?? "";
    next.push({ ...place, label, text, over: contentAt(place), owner });
  }
  useUnfinished.setState({ fields: next });
}

/** Returns the field as it is after an edit, which may have moved or renamed its owner. */
function followed(field: Unfinished, now: Canvas, before: Canvas): Unfinished {
  let { path, owner } = field;
  if (owner) {
    const [owners, oldOwners] = [ownersIn(now, path), ownersIn(before, path)];
    const atIndex = owners.get(path[1]);
    const isRenamed =
      !field.isHidden &&
      owners.size === oldOwners.size &&
      ![...oldOwners.values()].includes(atIndex as string);
    const moved = [...owners].find(([, other]) => other === owner);
    if (atIndex !== owner && moved) path = path.with(1, moved[0] as number);
    else if (atIndex !== undefined && isRenamed) owner = atIndex;
    else if (atIndex !== owner) return { ...field, isHidden: true };
  }
  const next = { ...field, path, owner };
  return { ...next, isHidden: contentAt(next, now) !== field.over };
}

// These are the commits that are going on, by their fields' ids.
const commits = new Map<string, Promise<void>>();

useEditor.subscribe(({ graph }, { graph: before }) => {
  const { fields } = useUnfinished.getState();
  if (graph === before || !fields.length) return;
  const next = fields.map((field) => followed(field, graph.canvas, before.canvas));
  useUnfinished.setState({ fields: next });
  const gone = fields.find(
    (field, index) => !field.isHidden && next[index]?.isHidden && !commits.has(idOf(field)),
  );
  if (gone) notify(`The unfinished text in ${gone.label} went with that change.`);
});

/** Has `commit` put a field's text in the canvas. If it changes nothing, the text is kept. */
export function commitField(id: string, commit: (text: string) => unknown): Promise<void> {
  const field = unfinishedAt(id);
  const going = commits.get(id);
  if (going || !field) return going ?? Promise.resolve();
  const before = useEditor.getState();
  const end = () => {
    commits.delete(id);
    const { text, files } = useEditor.getState();
    if (text === before.text && files === before.files) return;
    const isCommitted = (other: Unfinished) =>
      other.label === field.label && other.text === field.text && other.over === field.over;
    useUnfinished.setState(({ fields }) => ({ fields: fields.filter((f) => !isCommitted(f)) }));
  };
  // The entry is made first, since a commit may edit the canvas before it returns.
  commits.set(id, Promise.resolve());
  const result = commit(field.text);
  const done = Promise.resolve(result).then(end, end);
  commits.set(id, done);
  return done;
}

/** A field that is on the page, and that commits when it is left, is listed here by its id. */
export const finishers = new Map<string, () => Promise<void>>();

/** Commits the fields that can be committed, and returns one that is still unfinished. */
export async function finishFields(): Promise<Unfinished | undefined> {
  const begun = new Set(commits.keys());
  await Promise.all(commits.values());
  for (const id of unfinishedFields().map(idOf)) {
    if (!begun.has(id)) await finishers.get(id)?.();
  }
  return unfinishedFields()[0];
}

/** Names a field as the page shows it. */
export function describeField({ path, label, owner }: Unfinished): string {
  if (path[0] === "edges") return `“${label}” of an edge`;
  const node = currentCanvas().byKey.get(owner);
  return node ? `“${label}” of ${node.label}` : `“${label}”`;
}

export function showField(field: Unfinished): void {
  const [list, index] = field.path;
  reveal(list === "edges" ? edgeKey(index as number) : field.owner || undefined);
  useEditor.setState({ tab: "inspect" });
  useUnfinished.setState({ focusRequest: idOf(field) });
}
