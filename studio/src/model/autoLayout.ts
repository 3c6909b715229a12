/** Laying out boxes that have no positions, from top to bottom, with dagre. */
import dagre from "@dagrejs/dagre";
import type { Arrow } from "./edges";
import { around, minus, ORIGIN, type Point, right } from "./geometry";
import { type Box, groupBy } from "./nodes";
import { GAP, ROW_GAP } from "./sizes";

const [FAN_ROW_GAP, LABELLED_ROW_GAP] = [56, 72];

/** Members that no arrow joins stand side by side, in their order. */
export function automatically(members: Box[], arrows: Arrow[]): void {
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
