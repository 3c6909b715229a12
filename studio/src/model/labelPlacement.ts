/** Moves each edge's label, if it has to, so that it covers no node and no other label. */
import type { GraphEdge } from "./edges";
import { overlaps, type Point, type Rect } from "./geometry";
import { type GraphNode, isWithin } from "./nodes";
import { HEADER_HEIGHT, labelBounds } from "./sizes";

export interface LabelledLine {
  labelAt: Point;
  /** These points lie close together along the line. */
  samples: Point[];
}

const MARGIN = 2;
const MAX_PLACES_ON_PATH = 60;

/** A label that finds no free place stays where its path has put it. */
export function placeLabels(paths: Map<GraphEdge, LabelledLine>, nodes: GraphNode[]): void {
  const labels: Rect[] = [];
  for (const [{ label, source, target }, path] of paths) {
    if (!label) continue;
    // Of a container that the edge runs in, only the header is in the way.
    const obstacles = nodes.map((node) =>
      isWithin(source.parent, node) || isWithin(target.parent, node)
        ? { ...node, height: HEADER_HEIGHT }
        : node,
    );
    const taken = [...labels, ...obstacles];
    for (const place of placesFor(path, labelBounds(label))) {
      const bounds = labelBounds(label, place);
      if (taken.some((rect) => overlaps(rect, bounds, MARGIN))) continue;
      path.labelAt = place;
      break;
    }
    labels.push(labelBounds(label, path.labelAt));
  }
}

/** Yields places on the path, the nearest first, and then places that only touch it. */
function* placesFor({ labelAt, samples }: LabelledLine, size: Rect): Generator<Point> {
  yield labelAt;
  const distance = ({ x, y }: Point) => Math.hypot(x - labelAt.x, y - labelAt.y);
  const onPath = samples.toSorted((a, b) => distance(a) - distance(b)).slice(0, MAX_PLACES_ON_PATH);
  yield* onPath;
  const row = size.height + 2 * MARGIN;
  const side = size.width / 2;
  for (const { x, y } of [labelAt, ...onPath]) {
    yield* [row, -row, 2 * row, -2 * row].map((step) => ({ x, y: y + step }));
    yield* [side, -side].map((step) => ({ x: x + step, y }));
  }
}
