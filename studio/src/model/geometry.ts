/** Does arithmetic on points and rectangles. As on the screen, y grows downwards. */
export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export const right = (rect: Rect) => rect.x + rect.width;
export const bottom = (rect: Rect) => rect.y + rect.height;
export const plus = (a: Point, b: Point): Point => ({ x: a.x + b.x, y: a.y + b.y });
export const minus = (a: Point, b: Point): Point => ({ x: a.x - b.x, y: a.y - b.y });
export const ORIGIN: Point = { x: 0, y: 0 };

/** What runs from left to right is worked out as if it ran down, with x and y swapped. */
export function oriented({ x, y }: Point, isSwapped: boolean): Point {
  return isSwapped ? { x: y, y: x } : { x, y };
}

export function orientedRect(rect: Rect, isSwapped: boolean): Rect {
  return isSwapped ? { x: rect.y, y: rect.x, width: rect.height, height: rect.width } : rect;
}

/** Tells whether the straight lines from `a` to `b` and from `c` to `d` cross. */
export function linesCross(a: Point, b: Point, c: Point, d: Point): boolean {
  const side = (from: Point, to: Point, point: Point) =>
    (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
  return side(a, b, c) * side(a, b, d) < -1e-6 && side(c, d, a) * side(c, d, b) < -1e-6;
}

export function centre(rect: Rect): Point {
  return { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 };
}

export function contains(rect: Rect, { x, y }: Point, margin = 0): boolean {
  return (
    x > rect.x - margin &&
    x < right(rect) + margin &&
    y > rect.y - margin &&
    y < bottom(rect) + margin
  );
}

export function overlaps(a: Rect, b: Rect, margin = 0): boolean {
  return (
    a.x < right(b) + margin &&
    b.x < right(a) + margin &&
    a.y < bottom(b) + margin &&
    b.y < bottom(a) + margin
  );
}

/** Returns the smallest rectangle that holds them all. */
export function boundsOf(rects: Rect[]): Rect {
  if (!rects.length) return { x: 0, y: 0, width: 0, height: 0 };
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  return {
    x,
    y,
    width: Math.max(...rects.map(right)) - x,
    height: Math.max(...rects.map(bottom)) - y,
  };
}

/** Returns the distance to the nearest point of the rectangle, which is 0 inside it. */
export function distance(rect: Rect, { x, y }: Point): number {
  return Math.hypot(
    Math.max(rect.x - x, 0, x - right(rect)),
    Math.max(rect.y - y, 0, y - bottom(rect)),
  );
}
