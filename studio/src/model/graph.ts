/** Turns a canvas into the graph that is drawn: its nodes, its edges, and where they all go. */
import type { Canvas } from "./canvas";
import { groupBy } from "./collections";
import { type EdgePath, routeEdges } from "./edgeRouting";
import { edgesOf, type GraphEdge, orderEdges } from "./edges";
import { centre } from "./geometry";
import { layOut, type Placement } from "./layout";
import {
  commonContainer,
  endsContainer,
  type GraphNode,
  isWithin,
  liftedSource,
  type NodesByKey,
  nodesOf,
  withDescendants,
} from "./nodes";
import { placeHandles } from "./sizes";

/** The structure is a graph before it is laid out. */
export interface Structure {
  canvas: Canvas;
  nodes: NodesByKey;
  /** These are the nodes that are in no container. The root comes first. */
  topLevel: GraphNode[];
  edges: GraphEdge[];
}

export interface Graph extends Structure {
  /** This lists each container before what is in it, as React Flow requires. */
  inOrder: GraphNode[];
  paths: Map<GraphEdge, EdgePath>;
  /** These containers are laid out automatically in spite of their members' positions. */
  redrawn: Set<GraphNode | null>;
}

export function structureOf(canvas: Canvas): Structure {
  const nodes = nodesOf(canvas);
  const edges = edgesOf(canvas, nodes);
  // The alias of a condition's child is not needed if an explicit edge leads to that child.
  const targets = new Set(edges.map((edge) => edge.target));
  for (const node of nodes.values()) {
    if (node.isAlias && !node.parent && !targets.has(node)) nodes.delete(node.key);
  }
  const all = [...nodes.values()];
  nestBranches(all, edges, canvas.rootId);
  const outgoing = groupBy(edges, liftedSource);
  const topLevel = all.filter((node) => !node.parent);
  const isRoot = (node: GraphNode) => node.key === canvas.rootId;
  return {
    canvas,
    nodes,
    topLevel: [...topLevel.filter(isRoot), ...topLevel.filter((node) => !isRoot(node))],
    edges: [...edges, ...all.flatMap((node) => orderEdges(node, outgoing))],
  };
}

export function graphOf(canvas: Canvas, placement: Placement = "tidy"): Graph {
  const structure = structureOf(canvas);
  const redrawn = layOut(structure.topLevel, structure.edges, canvas, placement);
  const edges = structure.edges.filter((edge) => edge.kind !== "layoutOnly");
  const inOrder = structure.topLevel.flatMap(withDescendants);
  const outgoing = groupBy(edges, (edge) => edge.source);
  for (const node of inOrder) {
    sortHandles(node, outgoing.get(node) ?? []);
    placeHandles(node);
  }
  return { ...structure, edges, inOrder, redrawn, paths: routeEdges(edges, inOrder) };
}

/**
 * A node that no container lists runs in the place of the child that leads to it, so it is drawn
 * in that child's container. If several lead to it, it goes in the container that has them all.
 */
function nestBranches(nodes: GraphNode[], edges: GraphEdge[], rootId: string): void {
  const unlisted = new Set(nodes.filter((node) => !node.parent && node.key !== rootId));
  const outgoing = groupBy(edges, (edge) => edge.source);
  // An edge to a container's child leads to that container.
  const entered = ({ target }: GraphEdge) => {
    let node = target;
    while (node.parent && !unlisted.has(node)) node = node.parent;
    return node;
  };
  const entering = edges.filter((edge) => !isWithin(edge.source, entered(edge)));
  const targets = new Set(entering.map(entered));
  const placed = new Set<GraphNode>();
  const queue = nodes.filter((node) => !node.parent && !(unlisted.has(node) && targets.has(node)));
  for (const start of queue) {
    placed.add(start);
    for (const edge of withDescendants(start).flatMap((node) => outgoing.get(node) ?? [])) {
      const target = entered(edge);
      if (!unlisted.has(target) || isWithin(edge.source, target)) continue;
      let container = containerAfter(edge);
      if (placed.has(target)) {
        container = commonContainer(target.parent, container);
        if (container === target.parent) continue;
      }
      target.parent = container;
      placed.add(target);
      queue.push(target);
    }
  }
  for (const node of unlisted) node.parent?.members.push(node);
}

/**
 * Returns the container in which an edge's target runs. A plain edge from a container's last or
 * parallel child means "after the container".
 */
function containerAfter(edge: GraphEdge): GraphNode | null {
  let node = edge.source;
  while (!edge.isBranch && endsContainer(node)) node = node.parent as GraphNode;
  return node.parent;
}

/** Puts a node's handles in the order in which their targets stand, so that no branches cross. */
function sortHandles(node: GraphNode, outgoing: GraphEdge[]): void {
  const sideways = node.isHorizontal ? "y" : "x";
  const forwards = node.isHorizontal ? "x" : "y";
  const rank = (id: string) => {
    const edge = outgoing.find(({ handle }) => handle === id);
    if (!edge) return Number.MAX_VALUE;
    // In a tie, an edge that goes back or round the others comes last.
    const makesDetour = edge.kind === "next" || edge.target[forwards] <= node[forwards];
    return centre(edge.target)[sideways] + (makesDetour ? 1 : 0);
  };
  node.handles.sort((a, b) => rank(a.id) - rank(b.id));
}
