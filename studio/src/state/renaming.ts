/** Gives a key, a node or an entry another name. The compiler finds all that has to follow. */
import { type Renamed, request } from "../api";
import { EditRefused } from "../model/draft";
import { get, type Path, plain, put, textAt } from "../text/fields";
import { type JsonObject, parse, print, rename } from "../text/json";
import { addedWith } from "./addedNodes";
import { currentFacts, edit, replaceText, texts, undo, useEditor } from "./editor";
import { lookAtDisk } from "./file";
import { dismiss, notify, notifyError } from "./notices";

const MAX_PLACES_NAMED = 4;
const CANVAS_ENTRIES = ["inputs", "mcpServers", "knowledge"];

interface Options {
  /** With this, only the field's own node gets the name, and no reader follows. */
  alone?: boolean;
  /** With this, the key is renamed in the whole canvas, even if its node is a new copy. */
  everywhere?: boolean;
  /** The field is empty now, and this is the name that its readers still have. */
  cleared?: string;
}

const currentRaw = () => useEditor.getState().graph.canvas.raw;
const isEntry = (path: Path) => typeof path.at(-1) === "object";

/** Tells whether the field, or the item or entry of a field, at this path gives a key its name. */
export function namesKey(path: Path): boolean {
  const [list, index, , holder, field, ...rest] = plain(path);
  if (list === "edges") return holder === "outputKey";
  if (list !== "nodes" || holder !== "config") return false;
  if (field === "parameters") return isEntry(path) && rest.length === 2;
  const { schema, graph } = useEditor.getState();
  const type = textAt(graph.canvas.raw, "nodes", index as number, "type")
    .trim()
    .toLowerCase();
  const cases = get(schema as JsonObject, "$defs", "NodeEntry", "allOf") as JsonObject[];
  const own = cases.find((each) => get(each, "if", "properties", "type", "const") === type);
  const keyFields = (get(own, "then", "x-key-fields") ?? []) as string[];
  return keyFields.includes(field as string) && rest.length < 2;
}

/** Renames what the field at `path` holds or, if the path ends in a key, that entry. */
export async function renameAt(path: Path, name: string, options: Options = {}): Promise<void> {
  const isOfCanvas = path.length === 2 && CANVAS_ENTRIES.includes(path[0] as string);
  const isReferredTo = isOfCanvas || namesKey(path) || path.at(-2) === "properties";
  if (isEntry(path) && !isReferredTo) return renameEntry(path, name);
  const place = identityOf(path);
  try {
    await lookAtDisk();
    // The answer is for the text that was sent, so any edit meanwhile means asking again.
    while (identityOf(path) === place) {
      const sent = texts();
      const text = options.cleared ? withValue(sent.text, path, options.cleared) : sent.text;
      const copies = options.everywhere ? [] : addedWith(path);
      const body = { ...sent, text, path: plain(path), name, alone: options.alone, copies };
      const answer = await request("rename", body);
      if (texts().text !== sent.text || texts().unsaved !== sent.unsaved) continue;
      if ("text" in answer) apply(answer, path, name, options);
      else if ("refused" in answer) refuse(answer, path, name, options);
      else if (isEntry(path)) renameEntry(path, name);
      else edit((draft) => put(draft.raw, path, name));
      return;
    }
    notify(`Nothing was renamed to \`${name}\`, as its field has changed meanwhile.`, "error");
  } catch (error) {
    notifyError(error);
  }
}

/** Returns a text that changes if the path no longer leads to the same name of the same owner. */
function identityOf(path: Path): string {
  const owner = get(currentRaw(), ...path.slice(0, 2));
  const value = get(currentRaw(), ...path);
  const ids = ["id", "source", "target"].map((field) => textAt(owner, field));
  return JSON.stringify([ids, isEntry(path) ? value !== undefined : value]);
}

function withValue(text: string, path: Path, value: string): string {
  const raw = parse(text) as JsonObject;
  put(raw, path, value);
  return print(raw, text);
}

/** Renames an entry that nothing refers to, such as a header. */
function renameEntry(path: Path, name: string): void {
  edit((draft) => {
    const holder = get(draft.raw, ...path.slice(0, -1)) as JsonObject;
    if (!name) throw new EditRefused("It needs a name.");
    if (name in holder) throw new EditRefused(`There is a \`${name}\` already.`);
    rename(holder, plain(path).at(-1) as string, name);
  });
}

function apply(renamed: Renamed, path: Path, name: string, options: Options): void {
  const { files, selection, graph } = useEditor.getState();
  const isId = path.length === 3 && path[2] === "id";
  // The page knows a node by its key, which is its id unless another node has that too.
  const oldKey = isId && graph.canvas.nodes.find(({ index }) => index === path[1])?.key;
  const follow = (key: string) => (key === oldKey ? name : key);
  const facts = currentFacts();
  const wasCopy = addedWith(path).length > 0;
  const children = Object.entries(facts.children).map(([id, ids]) => [follow(id), ids.map(follow)]);
  const cases = Object.entries(facts.cases).map(([id, open]) => [follow(id), open]);
  replaceText(
    renamed.text,
    selection.map(follow),
    "",
    { ...facts, children: Object.fromEntries(children), cases: Object.fromEntries(cases) },
    { ...files, ...renamed.files },
  );
  const instead = (label: string, other: Options) => ({
    label,
    run: () => {
      if (texts().text !== renamed.text) return notify("The canvas has changed since.", "error");
      undo();
      return renameAt(path, name, { cleared: options.cleared, ...other });
    },
  });
  let action: ReturnType<typeof instead> | undefined;
  if (!renamed.isAlone && namesKey(path))
    action = instead("Change only this node", { alone: true });
  if (wasCopy && !options.alone && !options.everywhere && renamed.oldWriters.length) {
    action = instead("Rename it everywhere", { everywhere: true });
  }
  const summary = summaryOf(renamed, name);
  if (summary) notify(summary, renamed.unreached.length ? "lasting" : "done", action);
  else dismiss();
}

function refuse(
  { refused, canBeAlone }: { refused: string; canBeAlone: boolean },
  path: Path,
  name: string,
  options: Options,
): void {
  const place = identityOf(path);
  const run = () =>
    identityOf(path) === place ? renameAt(path, name, { ...options, alone: true }) : dismiss();
  const action = canBeAlone && namesKey(path) ? { label: "Change only this node", run } : undefined;
  notify(`Not renamed. ${refused}`, "error", action);
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const listed = (items: string[]) => new Intl.ListFormat("en-GB").format(items);

/** Says what has changed and what has not. A change to one field alone needs no words. */
function summaryOf(renamed: Renamed, name: string): string {
  const { old, places, prompts, scenarios, unreached, otherWriters, oldWriters, isAlone } = renamed;
  const sentences = [];
  const where = [counted(places, "place"), ...prompts];
  if (scenarios) where.push(counted(scenarios, "scenario"));
  if (!isAlone && (places > 1 || where.length > 1)) sentences.push(`Renamed in ${listed(where)}.`);
  const writing = (labels: string[], adverb = "") =>
    `${listed(labels.map((label) => `“${label}”`))} ${adverb}write${labels.length > 1 ? "" : "s"}`;
  if (otherWriters.length) sentences.push(`${writing(otherWriters)} \`${name}\` too.`);
  if (oldWriters.length) sentences.push(`${writing(oldWriters, "still ")} \`${old}\`.`);
  if (unreached.length) {
    const lines = unreached
      .slice(0, MAX_PLACES_NAMED)
      .map(({ file, line, reason }) => `${file}:${line}${reason && ` (${reason})`}`);
    if (unreached.length > lines.length) lines.push(`${unreached.length - lines.length} more`);
    sentences.push(`${listed(lines)} still ${unreached.length > 1 ? "say" : "says"} \`${old}\`.`);
  }
  return sentences.join(" ");
}
