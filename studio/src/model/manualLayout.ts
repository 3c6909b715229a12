/** Keeps nodes at their positions in the file, and moves them only so that none overlap. */
import type { Canvas, NodeEntry } from "./canvas";
import type { SiblingEdge } from "./edges";
import { bottom, boundsOf, minus, ORIGIN, overlaps, type Point, plus, right } from "./geometry";
import type { GraphNode } from "./nodes";
import { CARD_WIDTH, GAP, HEADER_HEIGHT, labelWidth, ROW_GAP } from "./sizes";

const COLUMN_GAP = 64;
const MAX_SPREAD_FACTOR = 3;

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

/** Tells whether more of the edges go to the right than go down. */
export function flowsHorizontally(edges: SiblingEdge[], canvas: Canvas): boolean {
  const vectors = edges.flatMap(({ from, to }) => {
    const start = storedPosition(from.entry, canvas);
    const end = storedPosition(to.entry, canvas);
    return start && end ? minus(end, start) : [];
  });
  const rightwards = vectors.filter(({ x }) => x > CARD_WIDTH / 2);
  const downwards = vectors.filter(({ y }) => y > HEADER_HEIGHT);
  return rightwards.length > downwards.length;
}

/** A member that has no position goes after the node that leads to it. */
export function layOutAsStored(members: GraphNode[], edges: SiblingEdge[], canvas: Canvas): void {
  const placed = new Set<GraphNode>();
  const place = (node: GraphNode, position: Point) => placed.add(Object.assign(node, position));
  for (const node of members) {
    const position = storedPosition(node.entry, canvas);
    if (position && !node.isAlias) place(node, position);
  }
  spreadIfCrowded([...placed]);
  for (const node of members) {
    if (!placed.has(node)) place(node, positionAfterSource(node, placed, edges));
  }
  pushApart(members, edges);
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

function positionAfterSource(node: GraphNode, placed: Set<GraphNode>, edges: SiblingEdge[]): Point {
  const source = edges.find(({ from, to }) => to === node && placed.has(from))?.from;
  if (!source) {
    const all = boundsOf([...placed]);
    return { x: right(all) + GAP, y: all.y };
  }
  const others = edges.filter(({ from, to }) => from === source && placed.has(to));
  if (node.isHorizontal) {
    const y = Math.max(source.y, ...others.map(({ to }) => bottom(to) + GAP));
    return { x: right(source) + COLUMN_GAP, y };
  }
  const x = Math.max(source.x, ...others.map(({ to }) => right(to) + GAP));
  return { x, y: bottom(source) + ROW_GAP };
}

/** Takes the members in reading order, and moves each to the right or down until it is clear. */
function pushApart(members: GraphNode[], edges: SiblingEdge[]): void {
  const isHorizontal = members[0]?.isHorizontal;
  const settled: GraphNode[] = [];
  const inReadingOrder = (a: GraphNode, b: GraphNode) =>
    isHorizontal ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x;
  for (const node of members.toSorted(inReadingOrder)) {
    if (isHorizontal) makeRoomForLabels(node, settled, edges);
    const findOverlap = () => settled.find((other) => overlaps(other, node, 8));
    for (let other = findOverlap(); other; other = findOverlap()) {
      const rightwards = right(other) + (isHorizontal ? COLUMN_GAP : GAP) - node.x;
      const downwards = bottom(other) + ROW_GAP - node.y;
      const isBeside = node.x - other.x > 2 * Math.abs(node.y - other.y);
      if (rightwards < downwards || isBeside) node.x += rightwards;
      else node.y += downwards;
    }
    settled.push(node);
  }
}

/** The label of a horizontal edge stands between the two nodes. */
function makeRoomForLabels(node: GraphNode, settled: GraphNode[], edges: SiblingEdge[]): void {
  for (const { from, to, edge } of edges) {
    if (to === node && edge.label && !edge.isLoop && settled.includes(from)) {
      node.x = Math.max(node.x, right(from) + labelWidth(edge.label) + GAP);
    }
  }
}
