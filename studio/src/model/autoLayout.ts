/** Lays out the members of one container from top to bottom, with dagre. */
import dagre from "@dagrejs/dagre";
import { groupBy } from "./collections";
import type { SiblingEdge } from "./edges";
import { boundsOf, minus, ORIGIN, type Point, right } from "./geometry";
import type { GraphNode } from "./nodes";
import { GAP, ROW_GAP } from "./sizes";

const FAN_OUT_ROW_GAP = 56;
const LABELLED_ROW_GAP = 72;
const MAX_CACHED_LAYOUTS = 500;

/** Most edits change no size and no edge, so dagre's results are kept, by what it was given. */
const layoutCache = new Map<string, Point[]>();

/** Groups of members that no edge joins stand side by side, in their order. */
export function layOutInRows(members: GraphNode[], edges: SiblingEdge[]): void {
  const outgoing = groupBy(edges, ({ from }) => from);
  let left = 0;
  for (const group of connectedGroups(members, edges)) {
    const downwards = forwardEdges(group, outgoing);
    const positions = positionsFor(group, downwards);
    for (const [index, node] of group.entries()) Object.assign(node, positions[index]);
    if (isMirrored(downwards)) {
      for (const node of group) node.x = -right(node);
    }
    const { x, y, width } = boundsOf(group);
    for (const node of group) Object.assign(node, minus(node, { x: x - left, y }));
    left += width + GAP;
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

/** Tells whether most branches run from right to left, which dagre does as often as not. */
function isMirrored(edges: SiblingEdge[]): boolean {
  let rightwards = 0;
  for (const branches of groupBy(edges, ({ from }) => from).values()) {
    for (const [index, { to }] of branches.entries()) {
      const previous = branches[index - 1];
      if (previous) rightwards += Math.sign(to.x - previous.to.x);
    }
  }
  return rightwards < 0;
}

function rowGapFor(edges: SiblingEdge[]): number {
  if (edges.some(({ edge }) => edge.label)) return LABELLED_ROW_GAP;
  const bySource = [...groupBy(edges, ({ from }) => from).values()];
  const fansOut = bySource.some((branches) => new Set(branches.map(({ to }) => to)).size > 1);
  return fansOut ? FAN_OUT_ROW_GAP : ROW_GAP;
}

/** Returns the top left corner of each node, in the group's order. */
function positionsFor(group: GraphNode[], edges: SiblingEdge[]): Point[] {
  if (group.length === 1) return [ORIGIN];
  const names = new Map(group.map((node, index) => [node, String(index)]));
  const pairs = edges.map(({ from, to }) => [names.get(from), names.get(to)] as [string, string]);
  const ranksep = rowGapFor(edges);
  const sizes = group.map(({ width, height }) => [width, height]);
  const cacheKey = JSON.stringify([sizes, pairs, ranksep]);
  const cached = layoutCache.get(cacheKey);
  if (cached) return cached;

  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ ranksep, nodesep: GAP, edgesep: GAP, rankalign: "top" });
  for (const [{ width, height }, name] of names) graph.setNode(name, { width, height });
  for (const [from, to] of pairs) graph.setEdge(from, to, {});
  dagre.layout(graph);
  const positions = [...names].map(([node, name]) => ({
    x: Math.round(graph.node(name).x - node.width / 2),
    y: Math.round(graph.node(name).y - node.height / 2),
  }));
  if (layoutCache.size > MAX_CACHED_LAYOUTS) layoutCache.clear();
  layoutCache.set(cacheKey, positions);
  return positions;
}
