/** These edits move nodes: into a container, out of one, into another order, or just elsewhere. */
import { put } from "../text/fields";
import type { Canvas, NodeEntry } from "./canvas";
import { leadsTo } from "./connection";
import type { Draft } from "./draft";
import type { DropTarget } from "./dropTargets";
import { betweenSiblings, type GraphEdge } from "./edges";
import { boundsOf, minus, ORIGIN, type Point, plus, type Rect } from "./geometry";
import { graphOf } from "./graph";
import { hasManualLayout, storedPosition } from "./manualLayout";
import { ancestorsOf, type GraphNode, isWithin, withDescendants } from "./nodes";
import { clearParentId } from "./references";
import { takeOut } from "./removal";
import { restatementsIn } from "./reordering";

/** This gives the absolute position of each node's top left corner. */
export type Positions = Map<GraphNode, Point>;

/** A step may run on the way back, so the edge that closes a cycle need not be its loop edge. */
function isOnCycle({ source, target, isLoop }: GraphEdge, edges: GraphEdge[]): boolean {
  const goesRound = (back: GraphEdge) =>
    back.isLoop && leadsTo(target, back.source, edges) && leadsTo(back.target, source, edges);
  return isLoop || edges.some(goesRound);
}

/** Takes these nodes out of their containers' lists of children. */
export function removeFromParents(draft: Draft, nodes: GraphNode[]): void {
  for (const container of new Set(nodes.flatMap((node) => node.parent ?? []))) {
    const indexes = nodes
      .filter((node) => node.parent === container)
      .map((node) => node.childIndex);
    const remaining = container.entry.children.filter((_, index) => !indexes.includes(index));
    draft.setChildren(draft.entryOf(container), remaining);
  }
}

/** `removed` holds the nodes that this edit has already taken out of their lists. */
export function insertChildren(
  draft: Draft,
  ids: string[],
  { container, before }: DropTarget,
  removed: GraphNode[] = [],
): void {
  if (!container) return;
  const entry = draft.entryOf(container);
  const index = before?.childIndex ?? container.entry.children.length;
  const removedEarlier = removed.filter(
    ({ parent, childIndex }) =>
      parent === container && childIndex !== undefined && childIndex < index,
  );
  draft.setChildren(entry, entry.children.toSpliced(index - removedEarlier.length, 0, ...ids));
  // The root cannot be a child, so the outermost container around it takes over.
  if (ids.includes(draft.baseline.canvas.rootId)) {
    put(draft.raw, ["rootAgentId"], (ancestorsOf(container).at(-1) ?? container).entry.id);
  }
}

/** Drops the dragged nodes at these positions. */
export function drop(draft: Draft, positions: Positions, target: DropTarget): void {
  const { container } = target;
  const keepsItsPlace = (node: GraphNode) =>
    node.parent === container && (!container || target.keepsOrder);
  const relisted = draft.graph.inOrder.filter(
    (node) => positions.has(node) && !keepsItsPlace(node),
  );
  if (relisted.length) relist(draft, inRunningOrder(relisted, draft.graph.edges), target);

  const originals = relisted.filter((node) => !node.isAlias);
  for (const node of originals) {
    if (node.parent !== container) clearParentId(draft.entryOf(node).raw);
  }
  if (relisted.length && container && !hasManualLayout(container.members)) {
    // The container goes on laying out its members, the new ones included.
    for (const node of originals) delete draft.entryOf(node).raw.position;
  } else {
    storeLayout(draft, container, positions);
  }
}

/** Sorts nodes so that each comes after those of them that lead to it. */
function inRunningOrder(nodes: GraphNode[], edges: GraphEdge[]): GraphNode[] {
  const leadingTo = (node: GraphNode) =>
    nodes.filter((other) => leadsTo(other, node, edges)).length;
  const ranks = new Map(nodes.map((node) => [node, leadingTo(node)]));
  return nodes.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

/** Takes nodes out of their paths and lists, and makes them children at the target, if any. */
function relist(draft: Draft, nodes: GraphNode[], { container, before }: DropTarget): void {
  const { edges } = draft.graph;
  const touches = (node: GraphNode) => (edge: GraphEdge) =>
    isWithin(edge.source, node) !== isWithin(edge.target, node);
  // A container that is empty and on no path takes the place of what is dropped into it.
  const wraps =
    container && !container.parent && !container.members.length && !edges.some(touches(container));
  const branches = (node: GraphNode) =>
    edges.some((e) => e.source === node && e.isBranch && e.kind !== "tool");
  // The edges of a child that only repeat its container's order are repaired when the edit ends.
  const restatements = restatementsIn(draft.graph);
  const isOnPath = (node: GraphNode) =>
    edges.filter(touches(node)).some((edge) => {
      if (node.childIndex === undefined) return edge.kind !== "tool" && edge.kind !== "next";
      const { from, to } = betweenSiblings(edge) ?? {};
      const isOwn = edge.entry && !restatements.get(edge) && (from === node || to === node);
      return isOwn && (from === node || node.parent !== container || isOnCycle(edge, edges));
    });
  const onPaths = wraps ? [] : nodes.filter(isOnPath);
  if (onPaths.length) takeOut(draft, onPaths, onPaths.filter(branches));

  const current = (node: GraphNode) => draft.baseline.nodes.get(node.key) ?? node;
  const listed = nodes.map(current);
  removeFromParents(
    draft,
    listed.filter((node) => node.childIndex !== undefined),
  );
  const ids = nodes.map((node) => node.entry.id);
  const place = { container: container && current(container), before: before && current(before) };
  insertChildren(draft, ids, place, listed);
}

/**
 * Writes the positions of a container's members to the file, after which it no longer lays them
 * out. `moved` gives new positions, and `added` the bounds of nodes that are about to be added.
 */
export function storeLayout(
  draft: Draft,
  container: GraphNode | null,
  moved: Positions = new Map(),
  added: Rect[] = [],
): void {
  const positions: Positions = new Map();
  for (const [node, position] of moved) {
    for (const inner of withDescendants(node)) {
      if (inner !== node && !inner.entry.position) continue;
      positions.set(inner, plus(inner, minus(position, node)));
    }
  }
  // Keeps each member where it is, and returns how far the corner of their bounds has moved.
  const storeMembers = (members: GraphNode[], arriving: GraphNode[] = [], extra: Rect[] = []) => {
    const bounds = [...new Set([...members, ...arriving])].map((node) => {
      if (!positions.has(node)) positions.set(node, node);
      return { ...node, ...positions.get(node) };
    });
    return minus(boundsOf([...bounds, ...extra]), boundsOf(members));
  };
  const membersOf = (node: GraphNode | null) => node?.members ?? draft.graph.topLevel;

  // A container's contents are drawn from its corner, so the corner has to move with them.
  let shift = storeMembers(membersOf(container), [...moved.keys()], added);
  for (let outer = container; outer?.members.length && (shift.x || shift.y); outer = outer.parent) {
    if (outer.parent && !hasManualLayout(outer.parent.members)) break;
    positions.set(outer, plus(outer, shift));
    shift = storeMembers(membersOf(outer.parent));
  }
  writePositions(draft, positions);
}

/** Lays everything out automatically, and writes those positions to the file. */
export function storeAutoLayout(draft: Draft): void {
  const { inOrder } = graphOf(draft.graph.canvas, "automatic");
  writePositions(draft, new Map(inOrder.map((node) => [node, node])));
}

/**
 * An edit may tangle a picture in which some node has no position. This then writes the positions
 * that keep the picture, which would otherwise be laid out afresh before the user's eyes.
 */
export function keepPicture(draft: Draft): void {
  const canvas = draft.read();
  const placed = canvas.nodes.filter((entry) => entry.position).length;
  if (placed === 0 || placed === canvas.nodes.length) return;
  const wiringOf = ({ nodes, edges }: Canvas) =>
    JSON.stringify([nodes.length, edges.map(({ source, target }) => [source, target])]);
  if (!draft.hasReordered && wiringOf(canvas) === wiringOf(draft.graph.canvas)) return;
  const before = [...draft.graph.redrawn].map((node) => node && draft.entryOf(node).raw);
  const { redrawn } = graphOf(canvas);
  const tangled = [...redrawn].filter((node) => !before.includes(node?.entry.raw ?? null));
  if (!tangled.length) return;
  const { inOrder } = graphOf(canvas, "stored");
  const members = inOrder.filter(({ parent }) => tangled.some((node) => node?.key === parent?.key));
  writePositions(draft, new Map(members.map((node) => [node, node])));
}

function writePositions(draft: Draft, positions: Positions): void {
  const canvas = draft.read();
  // A position is stored relative to the node in `parentId`, so that node must have its own first.
  const outermostFirst = [...positions].sort(
    ([a], [b]) => ancestorsOf(a).length - ancestorsOf(b).length,
  );
  for (const [node, position] of outermostFirst) {
    if (node.isAlias) continue;
    const entry = canvas.byKey.get(node.entry.key) as NodeEntry;
    const parent = canvas.byKey.get(entry.parentId);
    const { x, y } = minus(position, (parent && storedPosition(parent, canvas)) ?? ORIGIN);
    entry.position = { x: Math.round(x), y: Math.round(y) };
    put(entry.raw, ["position", "x"], entry.position.x);
    put(entry.raw, ["position", "y"], entry.position.y);
    draft.positioned.add(entry.raw);
  }
}
