/** Builds the two shapes of line, each as an SVG path and as points along it. */
import type { Point } from "./geometry";

export interface Line {
  /** Each is the letter of an SVG path command, followed by its points. */
  commands: [string, ...Point[]][];
  /** These points lie close together along the line, to find out what it crosses. */
  samples: Point[];
}

const CORNER_RADIUS = 10;
const smooth = (t: number) => t * t * (3 - 2 * t);

function segments(points: Point[]): [Point, Point][] {
  return points.slice(1).map((to, index) => [points[index] as Point, to]);
}

function sampled(from: Point, to: Point, at: (a: Point, b: Point, t: number) => Point): Point[] {
  const count = Math.ceil(Math.min(Math.hypot(to.x - from.x, to.y - from.y) / 10, 400));
  return Array.from({ length: count + 1 }, (_, index) => at(from, to, index / (count || 1)));
}

function onStraight(a: Point, b: Point, t: number): Point {
  return { x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t };
}

/** Returns a point on the curve from `a` to `b`, where `t` runs from 0 to 1. */
export function onCurve(a: Point, b: Point, t: number): Point {
  return { x: a.x + (b.x - a.x) * smooth(t), y: a.y + (b.y - a.y) * (1.5 * t * (1 - t) + t ** 3) };
}

/** Returns a smooth line that goes down through the points, and is vertical at each. */
export function curved(...points: Point[]): Line {
  const curves = segments(points).map(([a, b]): Line["commands"][number] => {
    const y = (a.y + b.y) / 2;
    return ["C", { x: a.x, y }, { x: b.x, y }, b];
  });
  return {
    commands: [["M", points[0] as Point], ...curves],
    samples: segments(points).flatMap(([a, b]) => sampled(a, b, onCurve)),
  };
}

/** Returns a line of straight segments through the points, with rounded corners. */
export function cornered(...points: Point[]): Line {
  const towards = (a: Point, b: Point) =>
    onStraight(a, b, Math.min(CORNER_RADIUS / (Math.hypot(b.x - a.x, b.y - a.y) || 1), 0.5));
  const commands = points.flatMap((at, index): Line["commands"] => {
    const before = points[index - 1];
    const after = points[index + 1];
    if (!before || !after) return [[before ? "L" : "M", at]];
    return [
      ["L", towards(at, before)],
      ["Q", at, towards(at, after)],
    ];
  });
  return { commands, samples: segments(points).flatMap(([a, b]) => sampled(a, b, onStraight)) };
}
