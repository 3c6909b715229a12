/** Ends an edit. It first repairs what the edit would otherwise have changed by accident. */
import { textsAt } from "../text/fields";
import { type JsonObject, print } from "../text/json";
import type { Draft } from "./draft";
import { structureOf } from "./graph";
import { moveInto } from "./membership";
import { keepPicture } from "./moves";
import { ancestorsOf, liftedSource } from "./nodes";
import { repairEdges } from "./reordering";

/** Returns the new text of the file. */
export function commit(draft: Draft): string {
  if (draft.hasReordered) {
    repairEdges(draft);
    keepFlowsTogether(draft);
  }
  keepChildrenInOrder(draft);
  dropStalePositions(draft);
  keepPicture(draft);
  return print(draft.raw, draft.text);
}

/** A node that runs in the place of a child stays with it, wherever in the order that goes. */
function keepFlowsTogether(draft: Draft): void {
  const inner = draft.baseline.edges.filter(
    (edge) =>
      edge.entry &&
      edge.target.parent &&
      edge.target.childIndex === undefined &&
      edge.target.parent === liftedSource(edge).parent,
  );
  let nodes = inner.length ? structureOf(draft.read()).nodes : undefined;
  for (const edge of inner) {
    const [source, target] = [liftedSource(edge), edge.target].map(({ key }) => nodes?.get(key));
    if (!source || !target || target.childIndex !== undefined) continue;
    const isKept = draft.list("edges").includes(draft.rawEdgeOf(edge) as JsonObject);
    if (!isKept || source.parent === target.parent) continue;
    moveInto(draft, target, source.parent);
    nodes = structureOf(draft.read()).nodes;
  }
}

/**
 * Children that name their parent are ordered by edges, so losing an edge could reorder them.
 * Their container then lists them instead.
 */
function keepChildrenInOrder(draft: Draft): void {
  const { edges, byKey } = draft.read();
  const remaining = new Set<JsonObject | undefined>(edges.map((entry) => entry.raw));
  const lost = draft.baseline.edges.filter(
    (edge) => edge.entry && !remaining.has(draft.rawEdgeOf(edge)),
  );
  const ends = lost.flatMap(({ source, target }) => [source, target]);
  for (const container of new Set(ends.flatMap(ancestorsOf))) {
    const entry = draft.entryOf(container);
    const listsChildren = textsAt(entry.raw, ...entry.childrenPath).length > 0;
    if (listsChildren) continue;
    const children = entry.children.filter((id) => byKey.has(id));
    draft.setChildren(entry, children);
  }
}

/** A node that an edge has taken into another container, or out of one, is laid out anew there. */
function dropStalePositions(draft: Draft): void {
  const nodesBefore = new Map(draft.graph.inOrder.map((node) => [draft.entryOf(node).raw, node]));
  for (const { entry, parent, isAlias } of structureOf(draft.read()).nodes.values()) {
    const before = nodesBefore.get(entry.raw);
    if (isAlias || before?.isAlias || draft.positioned.has(entry.raw)) continue;
    const parentBefore = before?.parent ? draft.entryOf(before.parent).raw : undefined;
    if (parentBefore !== parent?.entry.raw) delete entry.raw.position;
  }
}
