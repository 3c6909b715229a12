/** The two shapes of line, each as an SVG path and as points along it. */
import type { Point } from "./geometry";

export interface Line {
  /** Each is a command of a path, with its points. */
  commands: [string, ...Point[]][];
  samples: Point[];
}

const RADIUS = 10;
const smooth = (t: number) => t * t * (3 - 2 * t);

function stretches(points: Point[]): [Point, Point][] {
  return points.slice(1).map((to, index) => [points[index] as Point, to]);
}

function along(from: Point, to: Point, at: (a: Point, b: Point, t: number) => Point): Point[] {
  const count = Math.ceil(Math.min(Math.hypot(to.x - from.x, to.y - from.y) / 10, 400));
  return Array.from({ length: count + 1 }, (_, index) => at(from, to, index / (count || 1)));
}

function onStraight(a: Point, b: Point, t: number): Point {
  return { x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t };
}

export function onCurve(a: Point, b: Point, t: number): Point {
  return { x: a.x + (b.x - a.x) * smooth(t), y: a.y + (b.y - a.y) * (1.5 * t * (1 - t) + t ** 3) };
}

/** Downwards through the points, upright at each. */
export function curved(...points: Point[]): Line {
  const curves = stretches(points).map(([a, b]): Line["commands"][number] => {
    const y = (a.y + b.y) / 2;
    return ["C", { x: a.x, y }, { x: b.x, y }, b];
  });
  return {
    commands: [["M", points[0] as Point], ...curves],
    samples: stretches(points).flatMap(([a, b]) => along(a, b, onCurve)),
  };
}

export function cornered(...points: Point[]): Line {
  const towards = (a: Point, b: Point) =>
    onStraight(a, b, Math.min(RADIUS / (Math.hypot(b.x - a.x, b.y - a.y) || 1), 0.5));
  const commands = points.flatMap((at, index): Line["commands"] => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return [[before ? "L" : "M", at]];
    return [
      ["L", towards(at, before)],
      ["Q", at, towards(at, after)],
    ];
  });
  return { commands, samples: stretches(points).flatMap(([a, b]) => along(a, b, onStraight)) };
}
