/** Duplicates nodes. Pasting is the same, with the originals taken from an earlier draft. */
import { freeName, get, put } from "../text/fields";
import { copy, type JsonObject } from "../text/json";
import type { NodeEntry } from "./canvas";
import type { Draft } from "./draft";
import { boundsOf } from "./geometry";
import { storeLayout } from "./moves";
import { type GraphNode, outermost, withDescendants } from "./nodes";
import { clearParentId, replaceIds, replaceReferences } from "./references";
import { GAP } from "./sizes";

/** Copies the nodes with these keys in `from`, and returns the keys of the copies. */
export function duplicate(draft: Draft, keys: string[], from = draft): string[] {
  const selected = outermost(
    keys.flatMap((key) => from.graph.nodes.get(key) ?? []).filter((node) => !node.isAlias),
  );
  const originals = withAllChildren(selected, from);
  const ids = idsForCopies(originals, draft);
  const newId = (id: string) => ids.get(id) ?? id;
  const edges = from
    .read()
    .edges.filter(({ source, target }) => ids.has(source) && ids.has(target));
  // A copy at the top level gets a position, so the nodes around it need theirs too.
  if (selected.some((node) => !containerForCopy(node, draft))) storeLayout(draft, null);

  for (const node of originals) {
    const raw = addCopy(draft, from, node, newId);
    if (!selected.includes(node)) continue;
    clearParentId(raw);
    delete raw.position;
    draft.positioned.add(raw);
    const container = containerForCopy(node, draft);
    if (container) {
      // The copy follows its original, or takes its place if that has been deleted since.
      const original = container.children.indexOf(node.entry.id);
      const index = original >= 0 ? original + 1 : (node.childIndex as number);
      draft.setChildren(container, container.children.toSpliced(index, 0, newId(node.key)));
    } else {
      raw.position = { x: node.x + boundsOf(selected).width + GAP, y: node.y };
    }
  }
  for (const entry of edges) {
    const raw = copy(entry.raw);
    delete raw.id;
    replaceIds(raw, ["source", "target"], newId);
    draft.list("edges").push(raw);
  }
  return selected.map((node) => newId(node.key));
}

/** Adds what is inside containers, and the `children` of conditions, at any depth. */
function withAllChildren(nodes: GraphNode[], { graph }: Draft): GraphNode[] {
  const all = new Set(nodes.flatMap(withDescendants));
  for (const node of all) {
    for (const { source, target, kind } of graph.edges) {
      if (source !== node || kind !== "child") continue;
      for (const inner of withDescendants(target)) all.add(inner);
    }
  }
  return [...all].filter((node) => !node.isAlias);
}

/** Maps the key of each original to the id of its copy, which is its own id if that is free. */
function idsForCopies(originals: GraphNode[], draft: Draft): Map<string, string> {
  const taken = new Set(draft.graph.canvas.byKey.keys());
  const ids = new Map<string, string>();
  for (const { key, entry } of originals) {
    const stem = entry.id.replace(/_\d+$/, "") || entry.type;
    const id = entry.id && !taken.has(entry.id) ? entry.id : freeName(stem, taken);
    ids.set(key, id);
    taken.add(id);
  }
  return ids;
}

/** Returns the container that lists the node as a child, if the draft still has it. */
function containerForCopy({ parent, childIndex }: GraphNode, draft: Draft): NodeEntry | undefined {
  if (!parent || childIndex === undefined) return undefined;
  const container = draft.graph.nodes.get(parent.key);
  return container?.isContainer ? draft.entryOf(container) : undefined;
}

function addCopy(draft: Draft, from: Draft, node: GraphNode, newId: (id: string) => string) {
  const raw: JsonObject = copy(from.entryOf(node).raw);
  raw.id = newId(node.key);
  if (get(raw, "data", "label") && raw.id !== node.key) {
    put(raw, ["data", "label"], `${node.entry.label} copy`);
  }
  replaceReferences(raw, newId);
  draft.list("nodes").push(raw);
  if (node.childIndex !== undefined || !node.parent) draft.positioned.add(raw);
  return raw;
}
