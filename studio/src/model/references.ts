/** Updates the places where a canvas refers to a node by its id. */
import { get, isEmpty, type Path, put, textAt, textsAt } from "../text/fields";
import { isObject, type JsonObject, newObject } from "../text/json";
import { configPath } from "./canvas";
import { type Draft, EditRefused, setTexts } from "./draft";
import { AGENT_TOOL_PREFIX } from "./edges";
import type { GraphNode } from "./nodes";

/** This gives the new id for an old one, or `undefined` to drop the reference. */
type NewId = (id: string) => string | undefined;

/** A node refers to others in these lists, each id with this prefix before it. */
const ID_LISTS: [path: Path, prefix: string][] = [
  [["data", "children"], ""],
  [configPath("subAgents"), ""],
  [configPath("add"), ""],
  [configPath("remove"), ""],
  [configPath("tools"), AGENT_TOOL_PREFIX],
  [configPath("confirm"), AGENT_TOOL_PREFIX],
  [configPath("longRunning"), AGENT_TOOL_PREFIX],
  [configPath("returnDirect"), AGENT_TOOL_PREFIX],
];

/** Changes all the ids by which one node refers to others. */
export function replaceReferences(rawNode: JsonObject, newId: NewId): void {
  for (const [path, prefix] of ID_LISTS) {
    const before = textsAt(rawNode, ...path);
    const after = before.flatMap((text) => {
      if (!text.startsWith(prefix)) return [text];
      const id = newId(text.slice(prefix.length));
      return id === undefined ? [] : [prefix + id];
    });
    if (after.join("\n") !== before.join("\n")) setTexts(rawNode, path, after);
  }
  replaceSpeakers(rawNode, newId);
  replaceIds(rawNode, ["parentId", "parentNode"], newId);
}

/** Changes the ids that are the keys of `replies`, in each of a model's messages. */
function replaceSpeakers(rawNode: JsonObject, newId: NewId): void {
  const messages = get(rawNode, ...configPath("messages"));
  for (const message of Array.isArray(messages) ? messages : []) {
    const replies = get(message, "replies");
    if (!isObject(message) || !isObject(replies)) continue;
    if (Object.keys(replies).every((id) => newId(id) === id)) continue;
    const renamed = newObject();
    for (const [id, role] of Object.entries(replies)) {
      const name = newId(id);
      if (name !== undefined) renamed[name] = role;
    }
    put(message, ["replies"], isEmpty(renamed) ? undefined : renamed);
  }
}

/** Changes fields that each hold one id. */
export function replaceIds(holder: JsonObject, fields: string[], newId: NewId): void {
  for (const field of fields) {
    const id = textAt(holder, field);
    if (id && newId(id) !== id) put(holder, [field], newId(id));
  }
}

/** Removes the fields by which React Flow ties a node to its container. */
export function clearParentId(rawNode: JsonObject): void {
  for (const field of ["parentId", "parentNode", "extent"]) put(rawNode, [field], undefined);
}

/** Gives a node another id, and returns it. */
export function renameNode(draft: Draft, node: GraphNode, id: string): string {
  if (!id) throw new EditRefused("A node needs an id.");
  if (draft.graph.canvas.byKey.has(id)) throw new EditRefused(`Another node has the id \`${id}\`.`);
  const { nodes, edges } = draft.read();
  put(draft.entryOf(node).raw, ["id"], id);
  // This compares keys, since references never mean a second node with the same id.
  const newId = (old: string) => (old === node.entry.key ? id : old);
  for (const { raw } of nodes) replaceReferences(raw, newId);
  for (const { raw } of edges) replaceIds(raw, ["source", "target"], newId);
  replaceIds(draft.raw, ["rootAgentId"], newId);
  const children = Object.entries(draft.facts.children).map(([container, ids]) => [
    newId(container),
    ids.map(newId),
  ]);
  draft.facts = { ...draft.facts, children: Object.fromEntries(children) };
  return id;
}
