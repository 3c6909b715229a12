/** Makes the nodes that are drawn for a canvas, and nests them in their containers. */
import type { Canvas, NodeEntry } from "./canvas";
import type { Point, Rect } from "./geometry";

/** A graph node is a node as it is drawn. Once it is laid out, its position is absolute. */
export interface GraphNode extends Rect {
  key: string;
  entry: NodeEntry;
  /** A container is drawn around its members. Any other node is drawn as a card. */
  isContainer: boolean;
  /** An alias stands for a child that is drawn in full in another place. */
  isAlias: boolean;
  /** The edges of a horizontal node run from left to right, and not from top to bottom. */
  isHorizontal: boolean;
  parent: GraphNode | null;
  /** This is its index in the parent's `children`. A node on a branch is inside without one. */
  childIndex: number | undefined;
  /** The members are all that is drawn directly inside it. The children come first, in order. */
  members: GraphNode[];
  handles: SourceHandle[];
}

/** A source handle is a point at which edges leave a node, such as a condition's `true`. */
export interface SourceHandle {
  id: string;
  label: string;
  isConnected: boolean;
  /** The offset is measured from the node's top left corner. */
  offset: Point;
}

export type NodesByKey = Map<string, GraphNode>;

/** Returns the containers around a node, innermost first. */
export function ancestorsOf(node: GraphNode | null): GraphNode[] {
  const ancestors = [];
  for (let outer = node?.parent; outer; outer = outer.parent) ancestors.push(outer);
  return ancestors;
}

/** Tells whether a node is `outer`, or is inside it at any depth. */
export function isWithin(node: GraphNode | null, outer: GraphNode): boolean {
  for (let inner = node; inner; inner = inner.parent) {
    if (inner === outer) return true;
  }
  return false;
}

/** Leaves out the nodes that are inside another of the given nodes. */
export function outermost(nodes: GraphNode[]): GraphNode[] {
  return nodes.filter((node) => !nodes.some((outer) => isWithin(node.parent, outer)));
}

export function withDescendants(node: GraphNode): GraphNode[] {
  return [node, ...node.members.flatMap(withDescendants)];
}

/** Returns the members that a container lists as its children, in their order. */
export function childrenOf(container: GraphNode): GraphNode[] {
  return container.members.filter((member) => member.childIndex !== undefined);
}

/** Tells whether a node is its container's last child, or one of several that run side by side. */
export function endsContainer(node: GraphNode): boolean {
  if (!node.parent || node.childIndex === undefined) return false;
  return node.parent.entry.order === "unordered" || childrenOf(node.parent).at(-1) === node;
}

/** A plain edge out of the end of a container is that container's. Returns whose the edge is. */
export function liftedSource(edge: { source: GraphNode; target: GraphNode; isBranch: boolean }) {
  let node = edge.source;
  while (!edge.isBranch && node.parent && !isWithin(edge.target, node.parent)) {
    if (!endsContainer(node)) break;
    node = node.parent;
  }
  return node;
}

/** Returns the member of `container` that is the node, or that has it inside. */
export function memberHolding(node: GraphNode, container: GraphNode | null): GraphNode | undefined {
  return [node, ...ancestorsOf(node)].find((holder) => holder.parent === container);
}

/** Returns the innermost container that is, or is around, both `a` and `b`. */
export function commonContainer(a: GraphNode | null, b: GraphNode | null): GraphNode | null {
  if (!a) return null;
  return [a, ...ancestorsOf(a)].find((outer) => isWithin(b, outer)) ?? null;
}

export const aliasKey = (holder: GraphNode, index: number) => `child #${index} in ${holder.key}`;

/** Each container gets the nodes that it lists, and those that name it in `parentId`. */
export function nodesOf(canvas: Canvas): NodesByKey {
  const originals = canvas.nodes.map(newNode);
  const nodes: NodesByKey = new Map(originals.map((node) => [node.key, node]));
  const root = nodes.get(canvas.rootId);
  const addAlias = ({ entry }: GraphNode, holder: GraphNode, index: number): GraphNode => {
    const key = aliasKey(holder, index);
    const alias = { ...newNode(entry), key, isContainer: false, isAlias: true };
    nodes.set(key, alias);
    return alias;
  };

  for (const container of originals.filter((node) => node.isContainer)) {
    for (const [index, id] of container.entry.children.entries()) {
      let child = nodes.get(id);
      if (!child) continue;
      const isDrawnElsewhere = child.parent || child === root || isWithin(container, child);
      if (isDrawnElsewhere) child = addAlias(child, container, index);
      child.parent = container;
      child.childIndex = index;
      container.members.push(child);
    }
  }

  // A condition's children are drawn as its branches, so each condition needs its own.
  const branches = new Set<GraphNode>();
  for (const condition of originals.filter((node) => node.entry.type === "condition")) {
    for (const [index, id] of condition.entry.children.entries()) {
      const child = nodes.get(id);
      if (!child) continue;
      if (child.parent || branches.has(child)) addAlias(child, condition, index);
      else branches.add(child);
    }
  }

  for (const node of originals) {
    const container = nodes.get(node.entry.parentId);
    if (!node.parent && node !== root && container?.isContainer && !isWithin(container, node)) {
      node.parent = container;
      container.members.push(node);
    }
  }
  return nodes;
}

function newNode(entry: NodeEntry): GraphNode {
  return {
    key: entry.key,
    entry,
    isContainer: Boolean(entry.order),
    isAlias: false,
    isHorizontal: false,
    parent: null,
    childIndex: undefined,
    members: [],
    handles: [],
    x: 0,
    y: 0,
    width: 0,
    height: 0,
  };
}
