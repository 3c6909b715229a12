/** What dropping at a point would mean: in which frame, and where in its order. */

import {
  around,
  bottom,
  centre,
  contains,
  distance,
  minus,
  type Point,
  type Rect,
  right,
} from "./geometry";
import type { Scene } from "./graph";
import { isPinned } from "./manualLayout";
import { type Box, isWithin, listedIn } from "./nodes";

export interface Slot {
  frame: Box | null;
  /** The child that a dropped node comes before. Without one it comes last. */
  before?: Box;
  /** For the frame's own members: they are only being moved. */
  keepsOrder?: boolean;
  mark?: Rect;
}

const NEAR = 24;

/** The first of `dragged` is the one that is held. */
export function slotAt(scene: Scene, point: Point, dragged: Box[] = []): Slot {
  const isDragged = (box: Box) => dragged.some((one) => isWithin(box, one));
  const frame = scene.inOrder.findLast(
    (box) => box.isFrame && contains(box, point) && !isDragged(box),
  );
  if (!frame) return { frame: null };
  const all = listedIn(frame);
  const others = all.filter((box) => !isDragged(box));
  const axis = axisOf(frame, all);
  const placeOf = (at: Point) =>
    axis
      ? others.filter((box) => centre(box)[axis] < at[axis]).length
      : besideNearest(at, others, all);

  const [place, held] = [placeOf(point), dragged[0]];
  if (held?.parent === frame) {
    const own = all.slice(0, all.indexOf(held)).filter((box) => !isDragged(box)).length;
    const isAimed = axis || others.some((box) => distance(box, point) < NEAR);
    if (held.listedAt === undefined || place === own || !isAimed)
      return { frame, keepsOrder: true };
  }
  const before = others[place];
  const { x, y, width, height } =
    before ?? around(axis ? frame.members.filter((box) => !isDragged(box)) : others.slice(-1));
  const last = { x, y, width, height };
  const mark =
    axis === "x"
      ? { ...last, x: before ? x - 14 : right(last) + 10, width: 4 }
      : { ...last, y: before ? y - 14 : bottom(last) + 10, height: 4 };
  return { frame, before, mark: others.length ? mark : undefined };
}

export function slotAfter(box: Box): Slot {
  const siblings = box.parent ? listedIn(box.parent) : [];
  return { frame: box.parent, before: siblings[siblings.indexOf(box) + 1] };
}

/** Along which the children stand in their order. Those placed by hand may have none. */
function axisOf(frame: Box, children: Box[]): "x" | "y" | undefined {
  const usual = frame.node.order === "unordered" ? (["x", "y"] as const) : (["y", "x"] as const);
  if (!isPinned(frame.members)) return usual[0];
  const steps = children
    .slice(1)
    .map((box, index) => minus(centre(box), centre(children[index] as Box)));
  return usual.find((axis) => steps.every((step) => step[axis] > 2 * NEAR));
}

/** Before the nearest child or after it, by the way that the order runs there. */
function besideNearest(point: Point, others: Box[], all: Box[]): number {
  const nearest = others.toSorted((a, b) => distance(a, point) - distance(b, point))[0];
  if (!nearest) return 0;
  const [before, after] = [-1, 1].map((step) =>
    centre(all[all.indexOf(nearest) + step] ?? nearest),
  );
  const [way, offset] = [minus(after as Point, before as Point), minus(point, centre(nearest))];
  return others.indexOf(nearest) + Number(way.x * offset.x + way.y * offset.y > 0);
}
