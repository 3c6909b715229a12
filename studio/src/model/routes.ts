/** The line that each link takes: of a few likely ones, the first that crosses no box. */
import { type Box, isWithin } from "./boxes";
import { bottom, centre, contains, overlaps, type Point, type Rect, right } from "./geometry";
import type { Link } from "./links";
import { HEADER } from "./sizes";

export type Route = { path: string; labelAt: Point };

interface Candidate extends Route {
  samples: Point[];
  /** The upright stretch that it has beside the boxes. */
  lane?: Rect;
}

const [CLEARANCE, BEND, STUB, RADIUS, ARROW] = [18, 44, 18, 10, 3];

export function startOf({ source, port }: Link): Point {
  const x = source.ports.find((one) => one.id === port)?.x ?? source.width / 2;
  return { x: source.x + x, y: bottom(source) };
}

export function endOf({ target }: Link): Point {
  return { x: centre(target).x, y: target.y };
}

export function routesOf(links: Link[], boxes: Box[]): Map<Link, Route> {
  const lanes: Rect[] = [];
  const labelled = links.filter((link) => link.label);
  return new Map(
    links.map((link) => {
      const { source, target } = link;
      const [y, end] = [Math.min(source.y, target.y), Math.max(bottom(source), bottom(target))];
      const near = boxes.filter((box) => box.y < end + STUB && bottom(box) > y - STUB);
      const obstacles = near.filter(
        (box) => !box.isFrame || !(isWithin(source.parent, box) || isWithin(target.parent, box)),
      );
      const isAlone = !labelled.some((other) => other !== link && other.target === target);
      let [best, least] = [undefined as unknown as Candidate, Number.POSITIVE_INFINITY];
      for (const candidate of candidates(link, obstacles, isAlone)) {
        const { samples, lane } = candidate;
        const crossed = obstacles.filter((box) => samples.some((at) => contains(box, at, -1)));
        const isShared = lane && lanes.some((other) => overlaps(other, lane, 8));
        const cost = crossed.length * 2 + Number(Boolean(isShared));
        if (cost < least) [best, least] = [candidate, cost];
        if (!cost) break;
      }
      if (best.lane) lanes.push(best.lane);
      return [link, { path: best.path, labelAt: best.labelAt }];
    }),
  );
}

function* candidates(link: Link, obstacles: Box[], isAlone: boolean): Generator<Candidate> {
  const { source, target } = link;
  const [start, end] = [startOf(link), { x: endOf(link).x, y: target.y - ARROW }];
  if (source !== target && isWithin(target, source)) {
    yield curved([{ x: end.x, y: source.y + HEADER }, end], isAlone);
    return;
  }
  const sides = obstacles.flatMap((box) =>
    [CLEARANCE, CLEARANCE + 14].flatMap((gap) => [right(box) + gap, box.x - gap]),
  );
  const detour = (x: number) => Math.abs(x - start.x) + Math.abs(x - end.x);
  const lanes = [...new Set(sides)].sort((a, b) => detour(a) - detour(b)).slice(0, 24);
  if (end.y > start.y) {
    yield curved([start, end], isAlone);
    if (end.y - start.y < 2 * BEND) return;
    const [top, low] = [start.y + BEND, end.y - BEND];
    yield curved([start, { x: start.x, y: low }, end], isAlone);
    yield curved([start, { x: end.x, y: top }, end], isAlone);
    for (const x of lanes) {
      const lane = { x, y: top, width: 0, height: low - top };
      yield { ...curved([start, { x, y: top }, { x, y: low }, end], false), lane };
    }
    return;
  }
  if (!link.isLoop && !source.ports[1] && target.x > right(source) + 2 * STUB) {
    yield sideways(
      { x: right(source), y: centre(source).y },
      { x: target.x - ARROW, y: centre(target).y },
    );
  }
  const low = (isWithin(source, target) ? bottom(target) : start.y) + STUB;
  for (const x of lanes) {
    const out = [start, { x: start.x, y: low }, { x, y: low }];
    const lane = { x, y: target.y, width: 0, height: low - target.y };
    const labelAt = { x, y: source.y - 24 > bottom(target) ? source.y - 24 : low };
    const y = target.y + HEADER / 2;
    if (x < target.x || x > right(target)) {
      const side = x < target.x ? target.x - ARROW : right(target) + ARROW;
      yield { ...cornered([...out, { x, y }, { x: side, y }]), labelAt, lane };
    }
    const above = target.y - STUB - ARROW;
    yield { ...cornered([...out, { x, y: above }, { x: end.x, y: above }, end]), labelAt, lane };
  }
}

function stretches(points: Point[]): [Point, Point][] {
  return points.slice(1).map((to, index) => [points[index] as Point, to]);
}

function along(from: Point, to: Point, ease = (t: number) => t): Point[] {
  const count = Math.ceil(Math.min(Math.hypot(to.x - from.x, to.y - from.y) / 16, 400));
  return Array.from({ length: count + 1 }, (_, index) => index / (count || 1)).map((t) => ({
    x: from.x + (to.x - from.x) * ease(t),
    y: from.y + (to.y - from.y) * t,
  }));
}

/** Downwards through the points, upright at each. */
function curved(points: Point[], labelsEnd: boolean): Candidate {
  const parts = stretches(points);
  const curves = parts.map(
    ([a, b]) => `C${a.x},${(a.y + b.y) / 2} ${b.x},${(a.y + b.y) / 2} ${b.x},${b.y}`,
  );
  const [a, b] = parts[labelsEnd ? parts.length - 1 : (parts.length - 1) >> 1] as [Point, Point];
  const t = labelsEnd ? 0.68 : 0.5;
  const rise = 1.5 * t * (1 - t) + t ** 3;
  return {
    path: `M${points[0]?.x},${points[0]?.y}${curves.join("")}`,
    labelAt: { x: a.x + (b.x - a.x) * smooth(t), y: a.y + (b.y - a.y) * rise },
    samples: parts.flatMap(([from, to]) => along(from, to, smooth)),
  };
}

const smooth = (t: number) => t * t * (3 - 2 * t);

function sideways(a: Point, b: Point): Candidate {
  const x = (a.x + b.x) / 2;
  const path = `M${a.x},${a.y}C${x},${a.y} ${x},${b.y} ${b.x},${b.y}`;
  return { path, labelAt: { x, y: (a.y + b.y) / 2 }, samples: along(a, b) };
}

function cornered(points: Point[]): Pick<Candidate, "path" | "samples"> {
  const towards = (from: Point, to: Point) => {
    const share = Math.min(RADIUS / (Math.hypot(to.x - from.x, to.y - from.y) || 1), 0.5);
    return `${from.x + (to.x - from.x) * share},${from.y + (to.y - from.y) * share}`;
  };
  const steps = points.map((at, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${at.x},${at.y}`;
    return `L${towards(at, before)}Q${at.x},${at.y} ${towards(at, after)}`;
  });
  return { path: steps.join(""), samples: stretches(points).flatMap(([a, b]) => along(a, b)) };
}
