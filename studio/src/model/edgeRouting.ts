/**
 * The line that each link takes: of a few likely ones, the one that crosses least. They are all
 * thought of as going down, and for a link that goes across, x and y are exchanged.
 */

import { cornered, curved, type Line, onCurve } from "./curves";
import type { Link } from "./edges";
import { bottom, centre, contains, type Point, plus, type Rect, right } from "./geometry";
import { type Box, isWithin } from "./nodes";
import { entryOf, HEADER, labelWidth } from "./sizes";

export type Route = { path: string; labelAt: Point };
type Candidate = Line & { labelAt: Point; isDirect?: boolean };

const [CLEARANCE, BEND, STUB, ARROW, CELL] = [18, 44, 18, 3, 12];

export function startOf({ source, port }: Link): Point {
  return plus(source, source.ports.find((one) => one.id === port)?.at ?? entryOf(source));
}

export function endOf({ target }: Link): Point {
  return plus(target, entryOf(target));
}

function turned(rect: Rect): Rect {
  return { x: rect.y, y: rect.x, width: rect.height, height: rect.width };
}

const cellOf = ({ x, y }: Point) => `${Math.round(x / CELL)} ${Math.round(y / CELL)}`;

export function routesOf(links: Link[], boxes: Box[]): Map<Link, Route> {
  const taken = new Set<string>();
  const labelled = links.filter((link) => link.label);
  // Short links have the first choice, so that long ones go round them.
  const length = ({ source, target }: Link) =>
    Math.hypot(target.x - source.x, target.y - source.y) + 1e6 * Number(target.y <= source.y);
  const routes = new Map<Link, Route>();
  for (const link of links.toSorted((a, b) => length(a) - length(b))) {
    const isAlone = !labelled.some((other) => other !== link && other.target === link.target);
    routes.set(link, routeOf(link, boxes, taken, isAlone));
  }
  return new Map(links.map((link) => [link, routes.get(link) as Route]));
}

/** `taken` has the cells that other lines pass through, and gets this one's. */
function routeOf(link: Link, boxes: Box[], taken: Set<string>, isAlone: boolean): Route {
  const { source, target } = link;
  if (isWithin(target.parent, source)) {
    const { x } = centre(target);
    const [start, end] = [
      { x, y: source.y + HEADER },
      { x, y: target.y - ARROW },
    ];
    return { path: `M${x},${start.y}V${end.y}`, labelAt: onCurve(start, end, 0.5) };
  }
  const isBeside =
    target.y < bottom(source) && source.y < bottom(target) && target.x > right(source) + BEND;
  const isAcross = source.isAcross || (isBeside && !link.isLoop && !source.ports[1]);
  const see = (rect: Rect) => (isAcross ? turned(rect) : rect);
  const turn = ({ x, y }: Point) => (isAcross ? { x: y, y: x } : { x, y });
  const [from, to] = [see(source), see(target)];
  const start =
    isAcross === source.isAcross ? turn(startOf(link)) : { x: centre(from).x, y: bottom(from) };
  const end = {
    x: isAcross === target.isAcross ? turn(endOf(link)).x : centre(to).x,
    y: to.y - ARROW,
  };

  const [top, low] = [Math.min(from.y, to.y) - STUB, Math.max(bottom(from), bottom(to)) + STUB];
  const obstacles = boxes
    .filter((box) =>
      isAcross ? box.x < low && right(box) > top : box.y < low && bottom(box) > top,
    )
    .filter((box) => !(isWithin(source.parent, box) || isWithin(target.parent, box)))
    .map(see);
  const isAtAnEnd = (at: Point) =>
    [start, end].some(({ x, y }) => Math.hypot(at.x - x, at.y - y) < 30);
  const costOf = ({ samples, labelAt, isDirect }: Candidate) => {
    const crossed = obstacles.filter((box) => samples.some((at) => contains(box, at, -1))).length;
    if (isDirect && !crossed) return 0;
    const met = [
      ...samples.filter((at) => !isAtAnEnd(at)).map(turn),
      ...spanOf(link.label, turn(labelAt)),
    ];
    return crossed * 100 + Math.min(met.filter((at) => taken.has(cellOf(at))).length, 99);
  };

  let [best, least] = [undefined as Candidate | undefined, Number.POSITIVE_INFINITY];
  const way = { start, end, from, to, obstacles };
  for (const candidate of end.y > start.y ? waysDown(way, isAlone && !isAcross) : waysBack(way)) {
    const cost = costOf(candidate);
    if (cost < least) [best, least] = [candidate, cost];
    if (!cost) break;
  }
  const { commands, samples, labelAt } = best as Candidate;
  for (const at of [...samples.map(turn), ...spanOf(link.label, turn(labelAt))])
    taken.add(cellOf(at));
  const spelt = commands.map(
    ([letter, ...points]) =>
      letter +
      points
        .map(turn)
        .map(({ x, y }) => `${x},${y}`)
        .join(" "),
  );
  return { path: spelt.join(""), labelAt: turn(labelAt) };
}

function spanOf(label: string, { x, y }: Point): Point[] {
  const width = labelWidth(label);
  return Array.from({ length: Math.ceil(width / CELL) }, (_, n) => ({
    x: x - width / 2 + n * CELL,
    y,
  }));
}

interface Way {
  start: Point;
  end: Point;
  from: Rect;
  to: Rect;
  obstacles: Rect[];
}

/** Where a line may pass beside the boxes, the nearest first. */
function lanesOf({ start, end, obstacles }: Way): number[] {
  const sides = obstacles.flatMap((box) =>
    [CLEARANCE, 2 * CLEARANCE].flatMap((gap) => [right(box) + gap, box.x - gap]),
  );
  const detour = (x: number) => Math.abs(x - start.x) + Math.abs(x - end.x);
  return [...new Set(sides)].sort((a, b) => detour(a) - detour(b)).slice(0, 16);
}

function* waysDown(way: Way, labelsEnd: boolean): Generator<Candidate> {
  const { start, end } = way;
  yield {
    ...curved(start, end),
    labelAt: onCurve(start, end, labelsEnd ? 0.68 : 0.5),
    isDirect: true,
  };
  if (end.y - start.y < 2 * BEND) return;
  for (const x of [start.x, end.x, ...lanesOf(way)]) {
    const [top, low] = [
      { x, y: start.y + BEND },
      { x, y: end.y - BEND },
    ];
    yield { ...curved(start, top, low, end), labelAt: onCurve(start, top, 0.8) };
  }
}

function* waysBack(way: Way): Generator<Candidate> {
  const { start, end, from, to } = way;
  const low = (contains(to, centre(from)) ? bottom(to) : start.y) + STUB;
  for (const x of lanesOf(way)) {
    const out = [start, { x: start.x, y: low }, { x, y: low }];
    const labelAt = { x, y: from.y - 24 > bottom(to) ? from.y - 24 : low + 6 };
    const [y, above] = [to.y + HEADER / 2, end.y - STUB];
    if (x < to.x || x > right(to)) {
      yield {
        ...cornered(...out, { x, y }, { x: x < to.x ? to.x - ARROW : right(to) + ARROW, y }),
        labelAt,
      };
    }
    yield { ...cornered(...out, { x, y: above }, { x: end.x, y: above }, end), labelAt };
  }
}
