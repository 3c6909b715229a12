/** Lays out the members of one container with dagre, from top to bottom or left to right. */
import dagre from "@dagrejs/dagre";
import { groupBy } from "./collections";
import type { SiblingEdge } from "./edges";
import { boundsOf, minus, ORIGIN, oriented, orientedRect, type Point } from "./geometry";
import type { GraphNode } from "./nodes";
import { COLUMN_GAP, GAP, labelBounds, ROW_GAP, targetHandleOffset } from "./sizes";

/** Each further edge that leaves or enters a node needs this much more room to bend in. */
const ROOM_PER_BRANCH = 12;
const MAX_BRANCHES_WITH_ROOM = 6;
/** Edges meet a horizontal node this far above the centre of its box, about at a card's header. */
const HANDLE_ABOVE_CENTRE = 30;
const MAX_CACHED_LAYOUTS = 500;

/** Most edits change no size and no edge, so dagre's results are kept, by what it was given. */
const layoutCache = new Map<string, Point[]>();

/** Groups of members that no edge joins stand side by side, in their order. */
export function layOutInRows(members: GraphNode[], edges: SiblingEdge[]): void {
  const isHorizontal = members[0]?.isHorizontal ?? false;
  const outgoing = groupBy(edges, ({ from }) => from);
  let left = 0;
  for (const group of connectedGroups(members, edges)) {
    const positions = positionsFor(group, forwardEdges(group, outgoing), isHorizontal);
    for (const [index, node] of group.entries()) Object.assign(node, positions[index]);
    const bounds = boundsOf(group);
    const shift = minus(bounds, oriented({ x: left, y: 0 }, isHorizontal));
    for (const node of group) Object.assign(node, minus(node, shift));
    left += orientedRect(bounds, isHorizontal).width + GAP;
  }
}

function* connectedGroups(members: GraphNode[], edges: SiblingEdge[]): Generator<GraphNode[]> {
  const bothWays = edges.flatMap(({ from, to }) => [
    { from, to },
    { from: to, to: from },
  ]);
  const neighbours = groupBy(bothWays, ({ from }) => from);
  const seen = new Set<GraphNode>();
  for (const first of members) {
    if (seen.has(first)) continue;
    const group = new Set([first]);
    for (const node of group) {
      seen.add(node);
      for (const { to } of neighbours.get(node) ?? []) group.add(to);
    }
    yield members.filter((node) => group.has(node));
  }
}

/** Returns the edges that are left when each cycle is cut where it goes back. */
function forwardEdges(group: GraphNode[], outgoing: Map<GraphNode, SiblingEdge[]>): SiblingEdge[] {
  const forward: SiblingEdge[] = [];
  const seen = new Set<GraphNode>();
  const onPath = new Set<GraphNode>();
  const visit = (node: GraphNode) => {
    if (seen.has(node)) return;
    seen.add(node);
    onPath.add(node);
    for (const next of outgoing.get(node) ?? []) {
      if (next.edge.isLoop || onPath.has(next.to)) continue;
      forward.push(next);
      visit(next.to);
    }
    onPath.delete(node);
  };
  group.forEach(visit);
  return forward;
}

/** A box is the room that dagre keeps for a node, as if the flow ran down. */
interface Box {
  width: number;
  height: number;
  /** This is how far the node's left side is from the middle of the box. */
  left: number;
}

/** A link is an edge between two boxes, by their indexes, with the room that it needs. */
interface Link {
  from: number;
  to: number;
  width: number;
  height: number;
}

/** Dagre lines up the middles of boxes, so a box reaches as far to each side of its handle. */
function boxOf(node: GraphNode): Box {
  if (!node.isHorizontal) return { width: node.width, height: node.height, left: node.width / 2 };
  const left = targetHandleOffset(node).y + HANDLE_ABOVE_CENTRE;
  return { width: 2 * Math.max(left, node.height - left), height: node.width, left };
}

function linksOf(group: GraphNode[], edges: SiblingEdge[], isHorizontal: boolean): Link[] {
  const indexes = new Map(group.map((node, index) => [node, index]));
  const bySource = groupBy(edges, ({ from }) => from);
  const byTarget = groupBy(edges, ({ to }) => to);
  return [...bySource].flatMap(([from, branches]) =>
    [...groupBy(branches, ({ to }) => to)].map(([to, parallel]) => {
      const labels = parallel.map(({ edge }) => labelBounds(edge.label));
      // The labels of edges between the same two nodes stand one below another.
      const stack = {
        ...ORIGIN,
        width: Math.max(...labels.map(({ width }) => width)),
        height: labels.reduce((sum, { height }) => sum + height * 1.2, 0),
      };
      const { width, height } = orientedRect(stack, isHorizontal);
      const count = Math.max(branches.length, byTarget.get(to)?.length ?? 0);
      const roomToBend = Math.min(count - 1, MAX_BRANCHES_WITH_ROOM) * ROOM_PER_BRANCH;
      return {
        from: indexes.get(from) as number,
        to: indexes.get(to) as number,
        width: Math.round(width),
        height: Math.round(height + roomToBend),
      };
    }),
  );
}

/** Returns the top left corner of each node, in the group's order. */
function positionsFor(group: GraphNode[], edges: SiblingEdge[], isHorizontal: boolean): Point[] {
  if (group.length === 1) return [ORIGIN];
  const boxes = group.map(boxOf);
  const links = linksOf(group, edges, isHorizontal);
  const cacheKey = JSON.stringify([boxes, links, isHorizontal]);
  const cached = layoutCache.get(cacheKey);
  if (cached) return cached;

  const graph = new dagre.graphlib.Graph();
  const ranksep = isHorizontal ? COLUMN_GAP : ROW_GAP;
  graph.setGraph({ ranksep, nodesep: GAP, edgesep: GAP, rankalign: "top" });
  for (const [index, { width, height }] of boxes.entries()) {
    graph.setNode(String(index), { width, height });
  }
  for (const { from, to, width, height } of links) {
    graph.setEdge(String(from), String(to), { width, height, labelpos: "c" });
  }
  dagre.layout(graph);
  const centres: Point[] = boxes.map((_, index) => graph.node(String(index)));
  const direction = isMirrored(links, centres) ? -1 : 1;
  const positions = boxes.map(({ left, height }, index) => {
    const { x, y } = centres[index] as Point;
    const corner = { x: Math.round(direction * x - left), y: Math.round(y - height / 2) };
    return oriented(corner, isHorizontal);
  });
  if (layoutCache.size > MAX_CACHED_LAYOUTS) layoutCache.clear();
  layoutCache.set(cacheKey, positions);
  return positions;
}

/** Tells whether most branches run from right to left, which dagre does as often as not. */
function isMirrored(links: Link[], centres: Point[]): boolean {
  let rightwards = 0;
  for (const branches of groupBy(links, ({ from }) => from).values()) {
    const places = branches.map(({ to }) => (centres[to] as Point).x);
    for (const [index, x] of places.entries())
      rightwards += Math.sign(x - (places[index - 1] ?? x));
  }
  return rightwards < 0;
}
