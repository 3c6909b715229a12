/** Works out what dropping a node at a point would mean: its container, and its place in it. */
import {
  bottom,
  boundsOf,
  centre,
  contains,
  distance,
  minus,
  type Point,
  type Rect,
  right,
} from "./geometry";
import type { Graph } from "./graph";
import { hasManualLayout } from "./manualLayout";
import { childrenOf, type GraphNode, isWithin } from "./nodes";

export interface DropTarget {
  /** The container is null for the top level of the canvas. */
  container: GraphNode | null;
  /** The dropped node comes before this child. Without one, it comes last. */
  before?: GraphNode;
  /** This is set when a container's own members are only being moved about in it. */
  keepsOrder?: boolean;
  /** The indicator is the line that shows where the node will go. */
  indicator?: Rect;
}

type Axis = "x" | "y";

const NEAR = 24;

/** The first of the `dragged` nodes is the one under the pointer. */
export function dropTargetAt(graph: Graph, point: Point, dragged: GraphNode[] = []): DropTarget {
  const staysPut = (node: GraphNode) => !dragged.some((outer) => isWithin(node, outer));
  const container = graph.inOrder.findLast(
    (node) => node.isContainer && contains(node, point) && staysPut(node),
  );
  if (!container) return { container: null };
  const children = childrenOf(container);
  const others = children.filter(staysPut);
  const axis = axisOfOrder(container, children);
  const index = axis
    ? others.filter((node) => centre(node)[axis] < point[axis]).length
    : indexBesideNearest(point, others, children);

  const held = dragged[0];
  if (held?.parent === container) {
    const ownIndex = children.slice(0, children.indexOf(held)).filter(staysPut).length;
    // Where the children stand in no line, only a drop close to one of them reorders them.
    const isDeliberate = axis || others.some((node) => distance(node, point) < NEAR);
    if (held.childIndex === undefined || index === ownIndex || !isDeliberate) {
      return { container, keepsOrder: true };
    }
  }
  if (!others.length) return { container };
  const before = others[index];
  if (before) return { container, before, indicator: lineBefore(before, axis) };
  const last = boundsOf(axis ? container.members.filter(staysPut) : others.slice(-1));
  return { container, indicator: lineAfter(last, axis) };
}

/** Returns the place right after a node among its siblings. */
export function dropTargetAfter(node: GraphNode): DropTarget {
  const siblings = node.parent ? childrenOf(node.parent) : [];
  return { container: node.parent, before: siblings[siblings.indexOf(node) + 1] };
}

function lineBefore({ x, y, width, height }: Rect, axis?: Axis): Rect {
  return axis === "x" ? { x: x - 14, y, width: 4, height } : { x, y: y - 14, width, height: 4 };
}

function lineAfter(rect: Rect, axis?: Axis): Rect {
  if (axis === "x") return { ...rect, x: right(rect) + 10, width: 4 };
  return { ...rect, y: bottom(rect) + 10, height: 4 };
}

/** Returns the axis along which the children stand in order. A manual layout may have none. */
function axisOfOrder(container: GraphNode, children: GraphNode[]): Axis | undefined {
  const preferred: Axis[] = container.entry.order === "unordered" ? ["x", "y"] : ["y", "x"];
  if (!hasManualLayout(container.members)) return preferred[0];
  const steps = children
    .slice(1)
    .map((node, index) => minus(centre(node), centre(children[index] as GraphNode)));
  return preferred.find((axis) => steps.every((step) => step[axis] > 2 * NEAR));
}

/** Returns the index before the nearest child or after it, by the way the order runs there. */
function indexBesideNearest(point: Point, others: GraphNode[], children: GraphNode[]): number {
  const nearest = others.toSorted((a, b) => distance(a, point) - distance(b, point))[0];
  if (!nearest) return 0;
  const previous = children[children.indexOf(nearest) - 1] ?? nearest;
  const next = children[children.indexOf(nearest) + 1] ?? nearest;
  const direction = minus(centre(next), centre(previous));
  const offset = minus(point, centre(nearest));
  const isAfter = direction.x * offset.x + direction.y * offset.y > 0;
  return others.indexOf(nearest) + (isAfter ? 1 : 0);
}
