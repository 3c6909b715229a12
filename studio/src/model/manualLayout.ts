/** Keeps nodes at their positions in the file, and moves them only so that none overlap. */
import type { Canvas, NodeEntry } from "./canvas";
import { groupBy } from "./collections";
import type { SiblingEdge } from "./edges";
import {
  bottom,
  boundsOf,
  linesCross,
  minus,
  ORIGIN,
  oriented,
  orientedRect,
  overlaps,
  type Point,
  plus,
  right,
} from "./geometry";
import type { GraphNode } from "./nodes";
import {
  CARD_WIDTH,
  COLUMN_GAP,
  GAP,
  HEADER_HEIGHT,
  labelBounds,
  ROW_GAP,
  targetHandleOffset,
} from "./sizes";

const MAX_SPREAD_FACTOR = 3;
const MIN_EDGE_LENGTH = 24;

/** Returns a node's absolute position according to the file, if it has one. */
export function storedPosition(entry: NodeEntry, canvas: Canvas): Point | undefined {
  let position = entry.position;
  if (!position) return undefined;
  // In a broken file, the parents may form a cycle.
  const seen = new Set([entry]);
  let parent = canvas.byKey.get(entry.parentId);
  while (parent && !seen.has(parent)) {
    seen.add(parent);
    position = plus(position, parent.position ?? ORIGIN);
    parent = canvas.byKey.get(parent.parentId);
  }
  return position;
}

/** Tells whether at least half of a container's members have a position in the file. */
export function hasManualLayout(members: GraphNode[]): boolean {
  const points = members.flatMap((node) => (node.isAlias ? [] : (node.entry.position ?? [])));
  // A program that lays nothing out writes the same point for every node.
  const areAllEqual =
    points.length > 1 && new Set(points.map(({ x, y }) => `${x} ${y}`)).size === 1;
  return points.length > 0 && points.length * 2 >= members.length && !areAllEqual;
}

export const lacksPosition = (node: GraphNode) => !node.isAlias && !node.entry.position;

/**
 * Tells whether more of the edges go to the right than go down, or nothing if the file shows
 * neither. A step within half of a container's size only centres the next node on it.
 */
export function flowsHorizontally(edges: SiblingEdge[], canvas: Canvas): boolean | undefined {
  let rightwards = 0;
  let downwards = 0;
  for (const { from, to } of edges) {
    const start = storedPosition(from.entry, canvas);
    const end = storedPosition(to.entry, canvas);
    if (!start || !end) continue;
    const { x, y } = minus(end, start);
    if (x > Math.max(from.width, CARD_WIDTH) / 2) rightwards += 1;
    if (y > Math.max(from.height / 2, HEADER_HEIGHT)) downwards += 1;
  }
  return rightwards || downwards ? rightwards > downwards : undefined;
}

/** A member that has no position goes after the node that leads to it. */
export function layOutAsStored(members: GraphNode[], edges: SiblingEdge[], canvas: Canvas): void {
  const placed = new Set<GraphNode>();
  for (const node of members) {
    const position = storedPosition(node.entry, canvas);
    if (position && !node.isAlias) placed.add(Object.assign(node, position));
  }
  spreadIfCrowded([...placed]);
  const forward = edges.filter(({ edge }) => !edge.isLoop);
  const outgoing = groupBy(forward, ({ from }) => from);
  const fitIn = (node: GraphNode, way?: SiblingEdge) => {
    const branches = way && outgoing.get(way.from);
    Object.assign(node, way ? positionAfter(way, branches ?? [], placed) : positionBeside(placed));
    if (way) makeRoomAfter(way, outgoing.get(node) ?? [], placed);
    placed.add(node);
    followEdgesOf(node);
  };
  const followEdgesOf = (node: GraphNode) => {
    for (const way of outgoing.get(node) ?? []) {
      if (!placed.has(way.to)) fitIn(way.to, way);
    }
  };
  [...placed].forEach(followEdgesOf);
  for (const node of members) {
    if (!placed.has(node)) fitIn(node);
  }
  pushApart(members, edges);
}

/** Tells whether any edge, other than a loop's, runs backwards or crosses another. */
export function isTangled(edges: SiblingEdge[]): boolean {
  const lines = edges
    .filter(({ edge }) => !edge.isLoop)
    .map(({ from, to }) => {
      const start = oriented(plus(from, targetHandleOffset(from)), from.isHorizontal);
      const end = oriented(plus(to, targetHandleOffset(to)), from.isHorizontal);
      return { start: { x: start.x, y: bottom(alongFlow(from)) }, end };
    });
  return lines.some(
    ({ start, end }, index) =>
      end.y < start.y ||
      lines.slice(0, index).some((other) => linesCross(start, end, other.start, other.end)),
  );
}

/** Returns a node's bounds as if the flow ran down. */
const alongFlow = (node: GraphNode) => orientedRect(node, node.isHorizontal);

/** Returns the room that an edge needs between its two nodes. */
function gapFor({ from, edge }: SiblingEdge): number {
  const { width, height } = labelBounds(edge.label);
  return from.isHorizontal ? COLUMN_GAP + width : ROW_GAP + height;
}

/** Other editors have smaller nodes. Scaling all positions keeps the shape that was drawn there. */
function spreadIfCrowded(nodes: GraphNode[]): void {
  const crowded = new Set<GraphNode>();
  const factor = { x: 1, y: 1 };
  for (const [index, a] of nodes.entries()) {
    for (const b of nodes.slice(0, index)) {
      if (!overlaps(a, b, GAP - 2)) continue;
      crowded.add(a).add(b);
      const leftOne = a.x < b.x ? a : b;
      const upperOne = a.y < b.y ? a : b;
      const needed = {
        x: (leftOne.width + (a.isHorizontal ? COLUMN_GAP : GAP)) / Math.abs(a.x - b.x),
        y: (upperOne.height + ROW_GAP) / Math.abs(a.y - b.y),
      };
      const axis = needed.x < needed.y ? "x" : "y";
      if (needed[axis] <= MAX_SPREAD_FACTOR) factor[axis] = Math.max(factor[axis], needed[axis]);
    }
  }
  // A few overlaps are better mended one by one.
  if (crowded.size < Math.max(3, nodes.length * 0.75)) return;
  const corner = boundsOf(nodes);
  for (const node of nodes) {
    node.x = Math.round(corner.x + (node.x - corner.x) * factor.x);
    node.y = Math.round(corner.y + (node.y - corner.y) * factor.y);
  }
}

function positionBeside(placed: Set<GraphNode>): Point {
  const all = boundsOf([...placed]);
  return { x: right(all) + GAP, y: all.y };
}

/** Returns a place in line with the edge's source, or beside the branches that it has already. */
function positionAfter(way: SiblingEdge, branches: SiblingEdge[], placed: Set<GraphNode>): Point {
  const { from, to } = way;
  const handleOf = (node: GraphNode) => oriented(targetHandleOffset(node), node.isHorizontal).x;
  const source = alongFlow(from);
  const others = branches.filter((other) => placed.has(other.to)).map((other) => other.to);
  const x = Math.max(
    source.x + handleOf(from) - handleOf(to),
    ...others.map((other) => right(alongFlow(other)) + GAP),
  );
  return oriented({ x, y: bottom(source) + gapFor(way) }, to.isHorizontal);
}

/** Moves on all that came after the edge's source, if its new target stands in the way. */
function makeRoomAfter(way: SiblingEdge, onward: SiblingEdge[], placed: Set<GraphNode>): void {
  const { from, to: node } = way;
  const axis = node.isHorizontal ? "x" : "y";
  for (const next of onward) {
    const start = next.to[axis];
    const shift = bottom(alongFlow(node)) + gapFor(next) - start;
    if (!placed.has(next.to) || start <= from[axis] || shift <= 0) continue;
    for (const other of placed) {
      if (other[axis] > Math.max(start - GAP, from[axis])) other[axis] += shift;
    }
  }
}

/** Takes the members in reading order, and moves each to the right or down until it is clear. */
function pushApart(members: GraphNode[], edges: SiblingEdge[]): void {
  const isHorizontal = members[0]?.isHorizontal;
  const settled: GraphNode[] = [];
  const pushedBy = new Map<GraphNode, number>();
  const incoming = groupBy(edges, ({ to }) => to);
  const inReadingOrder = (a: GraphNode, b: GraphNode) =>
    isHorizontal ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x;
  for (const node of members.toSorted(inReadingOrder)) {
    const before = alongFlow(node).y;
    for (const way of incoming.get(node) ?? []) {
      const distance = pushedBy.get(way.from);
      if (distance !== undefined && !way.edge.isLoop) keepAfterSource(way, distance);
    }
    const findOverlap = () => settled.find((other) => overlaps(other, node, 8));
    for (let other = findOverlap(); other; other = findOverlap()) {
      const rightwards = right(other) + (isHorizontal ? COLUMN_GAP : GAP) - node.x;
      const downwards = bottom(other) + ROW_GAP - node.y;
      const isBeside = node.x - other.x > 2 * Math.abs(node.y - other.y);
      if (rightwards < downwards || isBeside) node.x += rightwards;
      else node.y += downwards;
    }
    settled.push(node);
    pushedBy.set(node, alongFlow(node).y - before);
  }
}

/**
 * Leaves room for the label of an edge, and moves a node on with a source that was pushed or is
 * wider than most, so that the edge between them does not turn back.
 */
function keepAfterSource(way: SiblingEdge, sourcePushedBy: number): void {
  const { from, to: node, edge } = way;
  const axis = node.isHorizontal ? "x" : "y";
  const clear = bottom(alongFlow(from)) + gapFor(way);
  const isOvertaken = node.x >= from.x + CARD_WIDTH && node.x < right(from) + MIN_EDGE_LENGTH;
  const needsRoom = node.isHorizontal && (edge.label || (isOvertaken && !from.isContainer));
  node[axis] = Math.max(
    node[axis],
    needsRoom ? clear : Math.min(node[axis] + sourcePushedBy, clear),
  );
}
