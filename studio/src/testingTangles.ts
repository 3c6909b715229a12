/** Finds what makes a drawing hard to read. The tests of the layout require that there is none. */
import type { GraphEdge } from "./model/edges";
import { bottom, contains, linesCross, overlaps, type Point, right } from "./model/geometry";
import type { Graph } from "./model/graph";
import { type GraphNode, isWithin } from "./model/nodes";
import { labelBounds } from "./model/sizes";

const SAMPLES_PER_COMMAND = 24;

/** Returns a point of the Bézier curve of any degree that has these control points. */
function onBezier(points: Point[], t: number): Point {
  if (points.length === 1) return points[0] as Point;
  const between = points.slice(1).map((to, index) => {
    const from = points[index] as Point;
    return { x: from.x + (to.x - from.x) * t, y: from.y + (to.y - from.y) * t };
  });
  return onBezier(between, t);
}

/** Reads the SVG path itself, so that this measures what is drawn and not what was planned. */
function pointsOn(path: string): Point[] {
  const points: Point[] = [];
  for (const command of path.split(/(?=[A-Z])/)) {
    const last = points.at(-1);
    const given = command
      .slice(1)
      .split(" ")
      .map((pair) => pair.split(",").map(Number))
      .map(([x = 0, y]) => (y === undefined ? { x: last?.x ?? 0, y: x } : { x, y }));
    if (!last) points.push(...given);
    for (let step = 1; last && step <= SAMPLES_PER_COMMAND; step++) {
      points.push(onBezier([last, ...given], step / SAMPLES_PER_COMMAND));
    }
  }
  return points;
}

function cross(one: Point[], other: Point[]): boolean {
  return one
    .slice(1)
    .some((b, i) =>
      other.slice(1).some((d, j) => linesCross(one[i] as Point, b, other[j] as Point, d)),
    );
}

function pairsOf<T>(items: T[]): [T, T][] {
  return items.flatMap((a, index) => items.slice(0, index).map((b): [T, T] => [a, b]));
}

export function tanglesOf({ inOrder, paths }: Graph) {
  const named = ({ source, target }: GraphEdge) => `${source.key} > ${target.key}`;
  const lines = [...paths].map(([edge, { path }]) => ({ edge, points: pointsOn(path) }));
  const labels = [...paths]
    .filter(([edge]) => edge.label)
    .map(([edge, { labelAt }]) => ({ edge, ...labelBounds(edge.label, labelAt) }));
  const isInTheWay = (node: GraphNode, { source, target }: GraphEdge) =>
    !node.isContainer || !(isWithin(source, node) || isWithin(target, node));
  const sticksOut = (node: GraphNode) =>
    [node, { x: right(node), y: bottom(node) }].some(
      (corner) => node.parent && !contains(node.parent, corner),
    );
  const runsBackwards = ({ source, target, isLoop }: GraphEdge) => {
    if (isLoop || source.parent !== target.parent) return false;
    return source.isHorizontal ? target.x < right(source) : target.y < bottom(source);
  };
  return {
    overlappingNodes: pairsOf(inOrder)
      .filter(([a, b]) => a.parent === b.parent && overlaps(a, b))
      .map(([a, b]) => `${a.key} on ${b.key}`),
    outsideContainer: inOrder.filter(sticksOut).map((node) => node.key),
    edgesThroughNodes: lines
      .filter(({ edge, points }) =>
        inOrder.some(
          (node) => isInTheWay(node, edge) && points.some((point) => contains(node, point, -3)),
        ),
      )
      .map(({ edge }) => named(edge)),
    backwardEdges: [...paths.keys()].filter(runsBackwards).map(named),
    hiddenLabels: labels
      .filter((label) =>
        [...labels, ...inOrder.filter((node) => isInTheWay(node, label.edge))].some(
          (other) => other !== label && overlaps(other, label),
        ),
      )
      .map(({ edge }) => named(edge)),
    // Edges that share an end meet there, which misleads nobody.
    crossings: pairsOf(lines)
      .filter(([a, b]) => a.edge.source !== b.edge.source && a.edge.target !== b.edge.target)
      .filter(([a, b]) => cross(a.points, b.points))
      .map(([a, b]) => `${named(a.edge)} and ${named(b.edge)}`),
  };
}
