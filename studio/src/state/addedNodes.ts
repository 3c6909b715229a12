/**
 * Remembers the nodes that were added or copied on this page, as they were then. A key that came
 * with such a node was not chosen for it, so a new name there is not meant for the original too.
 */
import { get, type Path } from "../text/fields";
import type { JsonObject } from "../text/json";
import { useEditor } from "./editor";

/** This has, by its id, each such node and the ids of all that one edit added. */
const added = new Map<string, { raw: JsonObject; together: string[] }>();

useEditor.subscribe(({ graph: { canvas }, past }, before) => {
  const old = before.graph.canvas;
  const isEdit = past.at(-1)?.text === before.text;
  if (canvas.nodes.length === old.nodes.length && isEdit && added.size) {
    // A node stays the same under a new id.
    for (const [index, { key }] of old.nodes.entries()) {
      const known = canvas.byKey.has(key) ? undefined : added.get(key);
      if (known) added.set(canvas.nodes[index]?.key as string, known);
    }
  }
  if (canvas.nodes.length <= old.nodes.length || !isEdit) return;
  const nodes = canvas.nodes.filter(({ key }) => !old.byKey.has(key));
  const together = nodes.map(({ key }) => key);
  for (const { key, raw } of nodes) added.set(key, { raw, together });
});

/** Returns the ids that were added with this field's node, if the field's name came with it. */
export function addedWith(path: Path): string[] {
  const [list, index, ...inner] = path;
  const node = useEditor.getState().graph.canvas.nodes.find((entry) => entry.index === index);
  const known = list === "nodes" && node && added.get(node.key);
  if (!known) return [];
  const [first, now] = [get(known.raw, ...inner), get(node.raw, ...inner)];
  // An entry's name is in its path, and its value may have changed.
  const isSame = typeof inner.at(-1) === "object" ? first !== undefined : first === now;
  return isSame ? [...known.together, node.key] : [];
}
