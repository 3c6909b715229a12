/**
 * Chooses the path of each edge: of a few likely ones, the one that crosses least. Every path is
 * worked out as if it went down. For a horizontal edge, x and y are swapped before and after.
 */
import { cornered, curved, type Line, onCurve } from "./curves";
import type { GraphEdge } from "./edges";
import { bottom, centre, contains, type Point, plus, type Rect, right } from "./geometry";
import { type GraphNode, isWithin } from "./nodes";
import { HEADER_HEIGHT, labelWidth, targetHandleOffset } from "./sizes";

/** `path` is the `d` of an SVG path. */
export type EdgePath = { path: string; labelAt: Point };
type Candidate = Line & { labelAt: Point; isDirect?: boolean };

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
  const paths = new Map<GraphEdge, EdgePath>();
  for (const edge of edges.toSorted((a, b) => rank(a) - rank(b))) {
    const isOnlyLabel = !labelled.some((other) => other !== edge && other.target === edge.target);
    const leadsInside = isWithin(edge.target.parent, edge.source);
    paths.set(
      edge,
      leadsInside ? pathFromHeader(edge) : route(edge, nodes, usedCells, isOnlyLabel),
    );
  }
  return new Map(edges.map((edge) => [edge, paths.get(edge) as EdgePath]));
}

/** An edge from a container to a node inside it goes straight down from the header. */
function pathFromHeader({ source, target }: GraphEdge): EdgePath {
  const { x } = centre(target);
  const start = { x, y: source.y + HEADER_HEIGHT };
  const end = { x, y: target.y - ARROW_TIP };
  return { path: `M${x},${start.y}V${end.y}`, labelAt: onCurve(start, end, 0.5) };
}

/** Picks the cheapest path, and adds the cells that it passes through to `usedCells`. */
function route(
  edge: GraphEdge,
  nodes: GraphNode[],
  usedCells: Set<string>,
  isOnlyLabel: boolean,
): EdgePath {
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

  const candidates =
    end.y > start.y ? pathsDown(problem, isOnlyLabel && !isHorizontal) : pathsBack(problem);
  const { commands, samples, labelAt } = cheapest(candidates, costOf);
  for (const cell of cellsOf(samples, labelAt)) usedCells.add(cell);
  const asText = (point: Point) => `${orient(point).x},${orient(point).y}`;
  const path = commands.map(([letter, ...points]) => letter + points.map(asText).join(" "));
  return { path: path.join(""), labelAt: orient(labelAt) };
}

function cheapest(candidates: Iterable<Candidate>, costOf: (path: Candidate) => number): Candidate {
  let best: Candidate | undefined;
  let lowestCost = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const cost = costOf(candidate);
    if (cost === 0) return candidate;
    if (cost < lowestCost) {
      best = candidate;
      lowestCost = cost;
    }
  }
  return best as Candidate;
}

/** In a vertical layout too, a node's only edge goes sideways if its target stands beside it. */
function runsHorizontally({ source, target, isLoop }: GraphEdge): boolean {
  const isLevel = target.y < bottom(source) && source.y < bottom(target);
  const isBeside = isLevel && target.x > right(source) + BEND_LENGTH;
  return source.isHorizontal || (isBeside && !isLoop && source.handles.length < 2);
}

function oriented({ x, y }: Point, isSwapped: boolean): Point {
  return isSwapped ? { x: y, y: x } : { x, y };
}

function routingProblem(
  edge: GraphEdge,
  nodes: GraphNode[],
  isHorizontal: boolean,
): RoutingProblem {
  const orient = (rect: Rect): Rect =>
    isHorizontal ? { x: rect.y, y: rect.x, width: rect.height, height: rect.width } : rect;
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
  const width = labelWidth(label);
  const length = Math.ceil(width / CELL_SIZE);
  return Array.from({ length }, (_, index) => ({ x: x - width / 2 + index * CELL_SIZE, y }));
}

/** Returns the values of x at which a path may pass beside the nodes, the nearest first. */
function lanesOf({ start, end, obstacles }: RoutingProblem): number[] {
  const lanes = obstacles.flatMap((rect) =>
    [CLEARANCE, 2 * CLEARANCE].flatMap((gap) => [right(rect) + gap, rect.x - gap]),
  );
  const detour = (x: number) => Math.abs(x - start.x) + Math.abs(x - end.x);
  return [...new Set(lanes)].sort((a, b) => detour(a) - detour(b)).slice(0, MAX_LANES);
}

/** Yields the direct curve, and then one that passes along each lane. */
function* pathsDown(problem: RoutingProblem, putLabelNearEnd: boolean): Generator<Candidate> {
  const { start, end } = problem;
  const labelAt = onCurve(start, end, putLabelNearEnd ? 0.68 : 0.5);
  yield { ...curved(start, end), labelAt, isDirect: true };
  if (end.y - start.y < 2 * BEND_LENGTH) return;
  for (const x of [start.x, end.x, ...lanesOf(problem)]) {
    const top = { x, y: start.y + BEND_LENGTH };
    const low = { x, y: end.y - BEND_LENGTH };
    yield { ...curved(start, top, low, end), labelAt: onCurve(start, top, 0.8) };
  }
}

/** Yields paths that go up along each lane, and enter the target by its side or from above. */
function* pathsBack(problem: RoutingProblem): Generator<Candidate> {
  const { start, end, source, target } = problem;
  const low = (contains(target, centre(source)) ? bottom(target) : start.y) + STUB_LENGTH;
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
