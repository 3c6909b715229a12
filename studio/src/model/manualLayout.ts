/** Boxes stay where the file has them, and are moved only as far as not to overlap. */

import type { Canvas, CanvasNode } from "./canvas";
import type { Arrow } from "./edges";
import { around, bottom, minus, ORIGIN, overlaps, type Point, plus, right } from "./geometry";
import type { Box } from "./nodes";
import { CARD_WIDTH, GAP, HEADER, labelWidth, ROW_GAP } from "./sizes";

const COLUMN_GAP = 64;
const MOST_SPREAD = 3;

export function storedPosition(node: CanvasNode, canvas: Canvas): Point | undefined {
  let sum = node.position;
  const seen = new Set([node]);
  for (const inner of seen) {
    const outer = canvas.byKey.get(inner.parentId);
    if (sum && outer && !seen.has(outer)) sum = plus(sum, outer.position ?? ORIGIN);
    if (outer) seen.add(outer);
  }
  return sum;
}

/** Whether these members are placed by hand. Programs that place nothing write one point for all. */
export function isPinned(members: Box[]): boolean {
  const points = members.flatMap((box) => (box.isEcho ? [] : (box.node.position ?? [])));
  const isOnePoint = points.length > 1 && new Set(points.map((p) => `${p.x} ${p.y}`)).size === 1;
  return points.length > 0 && points.length * 2 >= members.length && !isOnePoint;
}

/** Whether more of the arrows go to the right than go down. */
export function runsAcross(arrows: Arrow[], canvas: Canvas): boolean {
  const ways = arrows.flatMap(({ from, to }) => {
    const [start, end] = [from, to].map((box) => storedPosition(box.node, canvas));
    return start && end ? minus(end, start) : [];
  });
  const count = (goes: (way: Point) => boolean) => ways.filter(goes).length;
  return count(({ x }) => x > CARD_WIDTH / 2) > count(({ y }) => y > HEADER);
}

export function asStored(members: Box[], arrows: Arrow[], canvas: Canvas): void {
  const placed = new Set<Box>();
  for (const box of members.filter((one) => !one.isEcho)) {
    const position = storedPosition(box.node, canvas);
    if (position) placed.add(Object.assign(box, position));
  }
  spreadIfCrowded([...placed]);
  for (const box of members.filter((one) => !placed.has(one))) {
    placed.add(Object.assign(box, afterItsSource(box, placed, arrows)));
  }
  pushApart(members, arrows);
}

/** Other editors have smaller nodes. Spreading keeps the shape that was drawn there. */
function spreadIfCrowded(boxes: Box[]): void {
  const crowded = new Set<Box>();
  const factor = { x: 1, y: 1 };
  for (const [index, a] of boxes.entries()) {
    for (const b of boxes.slice(0, index).filter((other) => overlaps(a, other, GAP - 2))) {
      const x = ((a.x < b.x ? a : b).width + (a.isAcross ? COLUMN_GAP : GAP)) / Math.abs(a.x - b.x);
      const y = ((a.y < b.y ? a : b).height + ROW_GAP) / Math.abs(a.y - b.y);
      const axis = x < y ? "x" : "y";
      if (Math.min(x, y) <= MOST_SPREAD) factor[axis] = Math.max(factor[axis], Math.min(x, y));
      crowded.add(a).add(b);
    }
  }
  if (crowded.size < Math.max(3, boxes.length * 0.75)) return;
  const corner = around(boxes);
  for (const box of boxes) {
    box.x = Math.round(corner.x + (box.x - corner.x) * factor.x);
    box.y = Math.round(corner.y + (box.y - corner.y) * factor.y);
  }
}

function afterItsSource(box: Box, placed: Set<Box>, arrows: Arrow[]): Point {
  const source = arrows.find(({ from, to }) => to === box && placed.has(from))?.from;
  if (!source) {
    const all = around([...placed]);
    return { x: right(all) + GAP, y: all.y };
  }
  const beside = arrows.flatMap(({ from, to }) => (from === source && placed.has(to) ? to : []));
  return box.isAcross
    ? {
        x: right(source) + COLUMN_GAP,
        y: Math.max(source.y, ...beside.map((one) => bottom(one) + GAP)),
      }
    : {
        x: Math.max(source.x, ...beside.map((one) => right(one) + GAP)),
        y: bottom(source) + ROW_GAP,
      };
}

function pushApart(members: Box[], arrows: Arrow[]): void {
  const isAcross = members[0]?.isAcross;
  const settled: Box[] = [];
  const inReadingOrder = (a: Box, b: Box) =>
    isAcross ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x;
  for (const box of members.toSorted(inReadingOrder)) {
    for (const { from, to, link } of isAcross ? arrows : []) {
      const needsRoom = to === box && link.label && !link.isLoop && settled.includes(from);
      if (needsRoom) box.x = Math.max(box.x, right(from) + labelWidth(link.label) + GAP);
    }
    const inTheWay = () => settled.find((one) => overlaps(one, box, 8));
    for (let other = inTheWay(); other; other = inTheWay()) {
      const across = right(other) + (isAcross ? COLUMN_GAP : GAP) - box.x;
      const down = bottom(other) + ROW_GAP - box.y;
      const isBeside = box.x - other.x > 2 * Math.abs(box.y - other.y);
      if (across < down || isBeside) box.x += across;
      else box.y += down;
    }
    settled.push(box);
  }
}
