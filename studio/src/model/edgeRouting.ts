/**
 * Chooses the path of each edge: of a few likely ones, the one that crosses least. Every path is
 * worked out as if it went down. For a horizontal edge, x and y are swapped before and after.
 */
import { cornered, curved, type Line, onCurve } from "./curves";
import type { GraphEdge } from "./edges";
import {
  bottom,
  centre,
  contains,
  oriented,
  orientedRect,
  type Point,
  plus,
  type Rect,
  right,
} from "./geometry";
import { type LabelledLine, placeLabels } from "./labelPlacement";
import { type GraphNode, isWithin } from "./nodes";
import { GAP, HEADER_HEIGHT, labelBounds, targetHandleOffset } from "./sizes";

/** `path` is the `d` of an SVG path. */
export type EdgePath = { path: string; labelAt: Point };
type RoutedPath = EdgePath & LabelledLine;
type Candidate = Line & { labelAt: Point; isDirect?: boolean; isLastResort?: boolean };

/** A routing problem describes one edge, with x and y swapped if it is horizontal. */
interface RoutingProblem {
  start: Point;
  end: Point;
  source: Rect;
  target: Rect;
  obstacles: Rect[];
}

/** A path keeps this far from the nodes that it passes. */
const CLEARANCE = 18;
/** A curve takes this much height to move sideways. */
const BEND_LENGTH = 44;
/** A path that goes back runs straight for this long at each end. */
const STUB_LENGTH = 18;
/** A path ends this far from its target, which the tip of the arrow fills. */
const ARROW_TIP = 3;
/** The paths that are already there are recorded on a grid with cells of this size. */
const CELL_SIZE = 12;
/** Crossing a node is worse than crossing any number of other paths. */
const NODE_CROSSING_COST = 100;
const MAX_LANES = 16;
const MAX_TURNS = 6;

export function startOf({ source, handle }: GraphEdge): Point {
  const offset = source.handles.find(({ id }) => id === handle)?.offset;
  return plus(source, offset ?? targetHandleOffset(source));
}

export function endOf({ target }: GraphEdge): Point {
  return plus(target, targetHandleOffset(target));
}

export function routeEdges(edges: GraphEdge[], nodes: GraphNode[]): Map<GraphEdge, EdgePath> {
  const usedCells = new Set<string>();
  const labelled = edges.filter((edge) => edge.label);
  // Short edges choose first, and those that go back last, so that long ones go round the others.
  const rank = ({ source, target }: GraphEdge) =>
    Math.hypot(target.x - source.x, target.y - source.y) + (target.y <= source.y ? 1e6 : 0);
  const paths = new Map<GraphEdge, RoutedPath>();
  for (const edge of edges.toSorted((a, b) => rank(a) - rank(b))) {
    const leadsInside = isWithin(edge.target.parent, edge.source);
    paths.set(edge, leadsInside ? pathFromHeader(edge) : route(edge, nodes, usedCells, labelled));
  }
  placeLabels(paths, nodes);
  return new Map(
    edges.map((edge) => {
      const { path, labelAt } = paths.get(edge) as RoutedPath;
      return [edge, { path, labelAt }];
    }),
  );
}

/** An edge from a container to a node inside it goes straight down from the header. */
function pathFromHeader({ source, target }: GraphEdge): RoutedPath {
  const { x } = centre(target);
  const start = { x, y: source.y + HEADER_HEIGHT };
  const end = { x, y: target.y - ARROW_TIP };
  return { path: `M${x},${start.y}V${end.y}`, labelAt: onCurve(start, end, 0.5), samples: [] };
}

/** Picks the cheapest path, and adds the cells that it passes through to `usedCells`. */
function route(
  edge: GraphEdge,
  nodes: GraphNode[],
  usedCells: Set<string>,
  labelled: GraphEdge[],
): RoutedPath {
  const isHorizontal = runsHorizontally(edge);
  const orient = (point: Point) => oriented(point, isHorizontal);
  const problem = routingProblem(edge, nodes, isHorizontal);
  const { start, end, obstacles } = problem;
  const cellsOf = (samples: Point[], labelAt: Point) =>
    [...samples.map(orient), ...pointsUnderLabel(edge.label, orient(labelAt))].map(cellOf);
  // Edges that share a handle have to meet there.
  const isClearOfEnds = (point: Point) =>
    [start, end].every(({ x, y }) => Math.hypot(point.x - x, point.y - y) >= 30);
  const costOf = ({ samples, labelAt, isDirect }: Candidate) => {
    const crossed = obstacles.filter((rect) => samples.some((point) => contains(rect, point, -1)));
    if (isDirect && !crossed.length) return 0;
    const cells = cellsOf(samples.filter(isClearOfEnds), labelAt);
    const shared = cells.filter((cell) => usedCells.has(cell));
    return crossed.length * NODE_CROSSING_COST + Math.min(shared.length, NODE_CROSSING_COST - 1);
  };

  const labelLength = roomForLabel(edge, labelled, isHorizontal);
  const candidates = end.y > start.y ? pathsDown(problem, labelLength) : pathsBack(problem);
  const { commands, samples, labelAt } = cheapest(candidates, costOf);
  for (const cell of cellsOf(samples, labelAt)) usedCells.add(cell);
  const asText = (point: Point) => `${orient(point).x},${orient(point).y}`;
  const path = commands.map(([letter, ...points]) => letter + points.map(asText).join(" "));
  return { path: path.join(""), labelAt: orient(labelAt), samples: samples.map(orient) };
}

/**
 * Returns the length of the straight end that carries an edge's label. Branches into one row all
 * get the longest, as one that straightened later would cut across the others.
 */
function roomForLabel(edge: GraphEdge, labelled: GraphEdge[], isHorizontal: boolean): number {
  if (!edge.label) return 0;
  if (labelled.some((other) => other !== edge && other.target === edge.target)) return 0;
  const rowOf = ({ target }: GraphEdge) => oriented(target, isHorizontal).y;
  const lengths = labelled
    .filter((other) => other.source === edge.source && Math.abs(rowOf(other) - rowOf(edge)) < GAP)
    .map(({ label }) => orientedRect(labelBounds(label), isHorizontal).height);
  return Math.max(...lengths);
}

function cheapest(candidates: Iterable<Candidate>, costOf: (path: Candidate) => number): Candidate {
  let best: Candidate | undefined;
  let lowestCost = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    // A path with corners is only for getting round a node.
    if (candidate.isLastResort && lowestCost < NODE_CROSSING_COST) break;
    const cost = costOf(candidate);
    if (cost === 0) return candidate;
    if (cost < lowestCost) {
      best = candidate;
      lowestCost = cost;
    }
  }
  return best as Candidate;
}

/** An edge from a node's only handle goes across the flow if its target stands beside it. */
function runsHorizontally({ source, target, isLoop }: GraphEdge): boolean {
  const from = orientedRect(source, source.isHorizontal);
  const to = orientedRect(target, source.isHorizontal);
  const isBeside = to.y < bottom(from) && from.y < bottom(to) && to.x > right(from) + STUB_LENGTH;
  const turns = isBeside && !isLoop && source.handles.length < 2;
  return source.isHorizontal !== turns;
}

function routingProblem(
  edge: GraphEdge,
  nodes: GraphNode[],
  isHorizontal: boolean,
): RoutingProblem {
  const orient = (rect: Rect) => orientedRect(rect, isHorizontal);
  const source = orient(edge.source);
  const target = orient(edge.target);
  // An edge uses a node's handle only if both face the same way, and else the middle of its side.
  let start = { x: centre(source).x, y: bottom(source) };
  if (edge.source.isHorizontal === isHorizontal) start = oriented(startOf(edge), isHorizontal);
  const end = { x: centre(target).x, y: target.y - ARROW_TIP };
  if (edge.target.isHorizontal === isHorizontal) end.x = oriented(endOf(edge), isHorizontal).x;

  const top = Math.min(source.y, target.y) - STUB_LENGTH;
  const low = Math.max(bottom(source), bottom(target)) + STUB_LENGTH;
  const isInReach = (node: Rect) =>
    isHorizontal ? node.x < low && right(node) > top : node.y < low && bottom(node) > top;
  const holdsAnEnd = (node: GraphNode) =>
    isWithin(edge.source.parent, node) || isWithin(edge.target.parent, node);
  const obstacles = nodes.filter((node) => isInReach(node) && !holdsAnEnd(node)).map(orient);
  return { start, end, source, target, obstacles };
}

function cellOf({ x, y }: Point): string {
  return `${Math.round(x / CELL_SIZE)} ${Math.round(y / CELL_SIZE)}`;
}

function pointsUnderLabel(label: string, { x, y }: Point): Point[] {
  const { width } = labelBounds(label);
  const length = Math.ceil(width / CELL_SIZE);
  return Array.from({ length }, (_, index) => ({ x: x - width / 2 + index * CELL_SIZE, y }));
}

/** Returns the values of x at which a path may pass beside the nodes, the nearest first. */
function lanesOf({ start, end, obstacles }: RoutingProblem): number[] {
  const lanes = obstacles.flatMap((rect) =>
    [CLEARANCE, 2 * CLEARANCE].flatMap((gap) => [right(rect) + gap, rect.x - gap]),
  );
  const detour = (x: number) => Math.abs(x - start.x) + Math.abs(x - end.x);
  const nearest = [...new Set(lanes)].sort((a, b) => detour(a) - detour(b)).slice(0, MAX_LANES);
  // The two outermost lanes pass all nodes, however crowded the nearer ones are.
  return lanes.length ? [...new Set([...nearest, Math.max(...lanes), Math.min(...lanes)])] : [];
}

/**
 * Yields the direct curve, and then those that pass along each lane. With a `labelLength`, a path
 * ends in a straight piece that carries the label, where the branches have drawn apart.
 */
function* pathsDown(problem: RoutingProblem, labelLength: number): Generator<Candidate> {
  const { start, end } = problem;
  const leadIn = { x: end.x, y: end.y - labelLength - STUB_LENGTH };
  const hasLeadIn = labelLength > 0 && leadIn.y > start.y + STUB_LENGTH;
  const last = hasLeadIn ? leadIn : end;
  const through = (...points: Point[]) => ({
    ...curved(start, ...points, ...(hasLeadIn ? [leadIn, end] : [end])),
    labelAt: hasLeadIn
      ? { x: end.x, y: leadIn.y + labelLength / 2 + 4 }
      : onCurve(points[0] ?? start, points.at(-1) ?? end, 0.5),
  });
  yield { ...through(), isDirect: true };
  if (last.y - start.y < BEND_LENGTH) return;
  const top = start.y + BEND_LENGTH;
  const low = last.y - BEND_LENGTH;
  yield through({ x: start.x, y: low });
  yield through({ x: end.x, y: top });
  if (low < top) return;
  const lanes = lanesOf(problem);
  for (const x of lanes) yield through({ x, y: top }, { x, y: low });
  // A larger neighbour may reach past the source, so these change lanes only once they are past it.
  for (const y of turnsOf(problem, last.y - STUB_LENGTH)) {
    for (const x of [end.x, ...lanes]) {
      const corner = { x, y: last.y - STUB_LENGTH };
      const points = [{ x: start.x, y }, { x, y }, corner, { x: end.x, y: corner.y }];
      const labelAt = onCurve({ x, y }, corner, 0.5);
      yield { ...cornered(start, ...points, end), labelAt, isLastResort: true };
    }
  }
}

/** Returns the values of y, above `limit`, at which a path may pass between two rows of nodes. */
function turnsOf({ start, obstacles }: RoutingProblem, limit: number): number[] {
  const turns = new Set(obstacles.map((rect) => bottom(rect) + CLEARANCE));
  const inRange = [...turns].filter((y) => y > start.y && y < limit);
  return inRange.sort((a, b) => a - b).slice(0, MAX_TURNS);
}

/** Yields paths that turn back right after the source, and then ones that first pass its row. */
function* pathsBack(problem: RoutingProblem): Generator<Candidate> {
  const { start, source, target } = problem;
  const low = (contains(target, centre(source)) ? bottom(target) : start.y) + STUB_LENGTH;
  yield* pathsBackFrom(problem, low);
  for (const y of turnsOf(problem, Number.POSITIVE_INFINITY)) {
    for (const path of pathsBackFrom(problem, y)) yield { ...path, isLastResort: true };
  }
}

/** Yields paths that turn at `low`, go up a lane, and enter the target by its side or its top. */
function* pathsBackFrom(problem: RoutingProblem, low: number): Generator<Candidate> {
  const { start, end, source, target } = problem;
  const labelY = source.y - 24 > bottom(target) ? source.y - 24 : low + 6;
  const headerY = target.y + HEADER_HEIGHT / 2;
  const aboveY = end.y - STUB_LENGTH;
  for (const x of lanesOf(problem)) {
    const toLane = [start, { x: start.x, y: low }, { x, y: low }];
    const labelAt = { x, y: labelY };
    if (x < target.x || x > right(target)) {
      const sideX = x < target.x ? target.x - ARROW_TIP : right(target) + ARROW_TIP;
      yield { ...cornered(...toLane, { x, y: headerY }, { x: sideX, y: headerY }), labelAt };
    }
    yield { ...cornered(...toLane, { x, y: aboveY }, { x: end.x, y: aboveY }, end), labelAt };
  }
}
