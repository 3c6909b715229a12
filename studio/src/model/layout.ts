/**
 * Where each box goes. A frame fits itself around its members. Those stay where the file has
 * them, moved only as far as not to overlap; if it has no positions for them, dagre lays them out.
 */
import dagre from "@dagrejs/dagre";
import { type Box, commonFrame, groupBy, memberHolding } from "./boxes";
import type { Canvas, CanvasNode } from "./canvas";
import { around, bottom, minus, ORIGIN, overlaps, type Point, plus, right } from "./geometry";
import type { Link } from "./links";
import { CARD_WIDTH, HEADER, headerWidth, PADDING, sizeCard, widthOf } from "./sizes";

/** A link as a frame sees it: between the two members that hold its ends. */
interface Arrow {
  from: Box;
  to: Box;
  link: Link;
}

const [GAP, ROW_GAP, FAN_ROW_GAP, LABELLED_ROW_GAP] = [32, 44, 56, 72];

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

export function layOut(top: Box[], links: Link[], canvas: Canvas, afresh: boolean): void {
  const lifted = links.flatMap((link) => {
    const frame = commonFrame(link.source.parent, link.target.parent);
    const [from, to] = [memberHolding(link.source, frame), memberHolding(link.target, frame)];
    return from && to && (from !== to || link.source === link.target) ? [{ from, to, link }] : [];
  });
  const arrowsIn = groupBy(lifted, (arrow) => arrow.from.parent);

  const arrange = (frame: Box | null, members: Box[]) => {
    for (const box of members) {
      if (box.isFrame) arrange(box, box.members);
      else sizeCard(box);
    }
    const arrows = arrowsIn.get(frame) ?? [];
    if (!afresh && isPinned(members)) asStored(members, arrows, canvas);
    else automatically(members, arrows);
    if (frame) fitAround(frame, arrows);
  };
  arrange(null, top);
  const waiting = [...top];
  for (const frame of waiting) {
    for (const box of frame.members) waiting.push(Object.assign(box, plus(box, frame)));
  }
}

/** Leaves the members' positions counted from the frame's corner. */
function fitAround(frame: Box, arrows: Arrow[]): void {
  const inside = frame.members.length
    ? around(frame.members)
    : { x: 0, y: 0, width: CARD_WIDTH, height: 64 };
  const back = arrows.filter(({ from, to }) => to.y <= from.y);
  const room = Math.max(
    0,
    ...back.map(({ link }) => 16 + Math.min(widthOf(link.label, 11), 200) / 2),
  );
  frame.width = Math.max(inside.width + 2 * (PADDING + room), headerWidth(frame));
  frame.height = HEADER + inside.height + 2 * PADDING - 8 + (back.length ? 24 : 0);
  const corner = {
    x: (frame.width - inside.width) / 2,
    y: HEADER + PADDING - 8 + (back.length ? 8 : 0),
  };
  for (const box of frame.members) Object.assign(box, plus(minus(box, inside), corner));
}

function asStored(members: Box[], arrows: Arrow[], canvas: Canvas): void {
  const placed = new Set<Box>();
  for (const box of members.filter((one) => !one.isEcho)) {
    const position = storedPosition(box.node, canvas);
    if (position) placed.add(Object.assign(box, position));
  }
  for (const box of members.filter((one) => !placed.has(one))) {
    const before = arrows.find(({ from, to }) => to === box && placed.has(from))?.from;
    const all = around([...placed]);
    const beside = arrows.filter(({ from, to }) => from === before && placed.has(to));
    box.x = Math.max(before?.x ?? right(all) + GAP, ...beside.map(({ to }) => right(to) + GAP));
    box.y = before ? bottom(before) + ROW_GAP : all.y;
    placed.add(box);
  }
  const settled: Box[] = [];
  for (const box of members.toSorted((a, b) => a.y - b.y || a.x - b.x)) {
    for (;;) {
      const other = settled.find((one) => overlaps(one, box, 8));
      if (!other) break;
      const [across, down] = [right(other) + GAP - box.x, bottom(other) + ROW_GAP - box.y];
      if (across < down || (box.y === other.y && box.x > other.x)) box.x += across;
      else box.y += down;
    }
    settled.push(box);
  }
}

/** Members that no arrow joins stand side by side, in their order. */
function automatically(members: Box[], arrows: Arrow[]): void {
  const leaving = groupBy(arrows, (arrow) => arrow.from);
  const touching = groupBy(
    arrows.flatMap(({ from, to }) => [[from, to] as const, [to, from] as const]),
    ([one]) => one,
  );
  const done = new Set<Box>();
  let left = 0;
  for (const first of members) {
    if (done.has(first)) continue;
    const joined = new Set([first]);
    for (const box of joined) for (const [, other] of touching.get(box) ?? []) joined.add(other);
    const group = members.filter((box) => joined.has(box));
    const downwards = forward(group, leaving);
    inRows(group, downwards);
    if (isMirrored(downwards)) for (const box of group) box.x = -right(box);
    const { x, y, width } = around(group);
    for (const box of group) done.add(Object.assign(box, minus(box, { x: x - left, y })));
    left += width + GAP;
  }
}

/** The arrows that are left when each cycle is cut where it goes back. */
function forward(group: Box[], leaving: Map<Box, Arrow[]>): Arrow[] {
  const [kept, seen, open] = [[] as Arrow[], new Set<Box>(), new Set<Box>()];
  const visit = (box: Box) => {
    if (seen.has(box)) return;
    seen.add(box);
    open.add(box);
    for (const arrow of leaving.get(box) ?? []) {
      if (arrow.link.isLoop || open.has(arrow.to)) continue;
      kept.push(arrow);
      visit(arrow.to);
    }
    open.delete(box);
  };
  group.forEach(visit);
  return kept;
}

/** dagre as often puts the first of several branches on the right as on the left. */
function isMirrored(arrows: Arrow[]): boolean {
  const turns = [...groupBy(arrows, (arrow) => arrow.from).values()].flatMap((fan) =>
    fan.slice(1).map(({ to }, index) => Math.sign(to.x - (fan[index] as Arrow).to.x)),
  );
  return turns.reduce((a, b) => a + b, 0) < 0;
}

// Most edits change no size and no arrow.
const remembered = new Map<string, Point[]>();

function inRows(group: Box[], arrows: Arrow[]): void {
  const numbers = new Map(group.map((box, index) => [box, String(index)]));
  const pairs = arrows.map(
    ({ from, to }) => [numbers.get(from), numbers.get(to)] as [string, string],
  );
  const fans = new Set(pairs.map(([from]) => from)).size < new Set(pairs.map(String)).size;
  const ranksep = arrows.some(({ link }) => link.label)
    ? LABELLED_ROW_GAP
    : fans
      ? FAN_ROW_GAP
      : ROW_GAP;
  const question = JSON.stringify([group.map((box) => [box.width, box.height]), pairs, ranksep]);
  let corners = group.length === 1 ? [ORIGIN] : remembered.get(question);
  if (!corners) {
    const graph = new dagre.graphlib.Graph();
    graph.setGraph({ ranksep, nodesep: GAP, edgesep: GAP, rankalign: "top" });
    for (const [{ width, height }, name] of numbers) graph.setNode(name, { width, height });
    for (const [from, to] of pairs) graph.setEdge(from, to, {});
    dagre.layout(graph);
    corners = [...numbers].map(([box, name]) => ({
      x: Math.round(graph.node(name).x - box.width / 2),
      y: Math.round(graph.node(name).y - box.height / 2),
    }));
    if (remembered.size > 500) remembered.clear();
    remembered.set(question, corners);
  }
  group.forEach((box, index) => {
    Object.assign(box, corners[index]);
  });
}
