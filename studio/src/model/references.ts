/**
 * Updates the places where a node refers to others, when nodes are copied or removed. A rename is
 * the compiler's, and tests/studio/fixtures/references.json keeps the two in step.
 */
import { get, isEmpty, type Path, put, textAt, textsAt } from "../text/fields";
import { isObject, type JsonObject, newObject } from "../text/json";
import { configPath } from "./canvas";
import { setTexts } from "./draft";
import { AGENT_TOOL_PREFIX } from "./edges";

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
