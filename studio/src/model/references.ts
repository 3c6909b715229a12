/** The places where a canvas names a node by its id. */
import { type Path, put, textAt, textsAt } from "../text/fields";
import type { JsonObject } from "../text/json";
import { config } from "./canvas";
import { type Draft, Refusal, setTexts } from "./draft";
import { TOOL } from "./edges";
import type { Box } from "./nodes";

/** Where a node names others, and with what before each id. */
const MENTIONS: [Path, string][] = [
  [["data", "children"], ""],
  ...["subAgents", "add", "remove"].map((name): [Path, string] => [config(name), ""]),
  [config("tools"), TOOL],
];

/** Changes the ids by which a node names others. `undefined` drops the mention. */
export function repoint(node: JsonObject, newId: (id: string) => string | undefined): void {
  for (const [path, prefix] of MENTIONS) {
    const before = textsAt(node, ...path);
    const after = before.flatMap((text) => {
      const id = text.startsWith(prefix) ? newId(text.slice(prefix.length)) : null;
      return id === null ? [text] : id === undefined ? [] : [prefix + id];
    });
    if (after.join("\n") !== before.join("\n")) setTexts(node, path, after);
  }
  repointFields(node, ["parentId", "parentNode"], newId);
}

/** Takes away what ties a node to the container in its `parentId`. */
export function leaveParent(node: JsonObject): void {
  for (const field of ["parentId", "parentNode", "extent"]) put(node, [field], undefined);
}

export function repointFields(
  holder: JsonObject,
  fields: string[],
  newId: (id: string) => string | undefined,
) {
  for (const field of fields) {
    const id = textAt(holder, field);
    if (id && newId(id) !== id) put(holder, [field], newId(id));
  }
}

export function renameNode(draft: Draft, box: Box, id: string): string {
  if (!id || draft.scene.canvas.byKey.has(id)) {
    throw new Refusal(id ? `Another node has the id \`${id}\`.` : "A node needs an id.");
  }
  const { nodes, edges } = draft.read();
  put(draft.nodeOf(box).raw, ["id"], id);
  // A second node with the same id is not the one that others mean.
  const newId = (old: string) => (old === box.node.key ? id : old);
  for (const node of nodes) repoint(node.raw, newId);
  for (const edge of edges) repointFields(edge.raw, ["source", "target"], newId);
  repointFields(draft.raw, ["rootAgentId"], newId);
  const orders = Object.entries(draft.known.children).map(([old, ids]) => [
    newId(old),
    ids.map(newId),
  ]);
  draft.known = { ...draft.known, children: Object.fromEntries(orders) };
  return id;
}
