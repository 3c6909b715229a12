/** Dropping boxes: into a frame, out of one, into another order, or just elsewhere. */
import { put } from "../text/fields";
import type { CanvasNode } from "./canvas";
import type { Draft } from "./draft";
import type { Slot } from "./dropTargets";
import { around, minus, ORIGIN, type Point, plus, type Rect } from "./geometry";
import { sceneOf } from "./graph";
import { isPinned, storedPosition } from "./manualLayout";
import { ancestorsOf, type Box, withAllInside } from "./nodes";
import { leaveParent } from "./references";

export function unlist(draft: Draft, boxes: Box[]): void {
  const frames = new Set(boxes.flatMap((box) => box.parent ?? []));
  for (const frame of frames) {
    const gone = boxes.filter((box) => box.parent === frame).map((box) => box.listedAt);
    const node = draft.nodeOf(frame);
    draft.setChildren(
      node,
      frame.node.children.filter((_, index) => !gone.includes(index)),
    );
  }
}

/** `leaving` are the boxes that this edit has taken out of their lists. */
export function enlist(draft: Draft, ids: string[], { frame, before }: Slot, leaving: Box[] = []) {
  if (!frame) return;
  const node = draft.nodeOf(frame);
  const at = before?.listedAt ?? frame.node.children.length;
  const gone = leaving.filter((box) => box.parent === frame && (box.listedAt ?? at) < at);
  draft.setChildren(node, node.children.toSpliced(at - gone.length, 0, ...ids));
  if (ids.includes(draft.scene.canvas.rootId)) {
    put(draft.raw, ["rootAgentId"], (ancestorsOf(frame).at(-1) ?? frame).node.id);
  }
}

export function drop(draft: Draft, corners: Map<Box, Point>, slot: Slot): void {
  const boxes = draft.scene.inOrder.filter((box) => corners.has(box));
  const staysPut = (box: Box) => box.parent === slot.frame && (!slot.frame || slot.keepsOrder);
  const changing = boxes.filter((box) => !staysPut(box));
  unlist(draft, changing);
  enlist(
    draft,
    changing.map((box) => box.node.id),
    slot,
    changing,
  );
  for (const box of changing.filter((one) => !one.isEcho && one.parent !== slot.frame)) {
    leaveParent(draft.nodeOf(box).raw);
  }
  if (changing.length && slot.frame && !isPinned(slot.frame.members)) {
    for (const box of changing.filter((one) => !one.isEcho)) delete draft.nodeOf(box).raw.position;
  } else pin(draft, slot.frame, corners);
}

/** Writes where the frame's members are, after which it no longer lays them out. */
export function pin(
  draft: Draft,
  frame: Box | null,
  moved = new Map<Box, Point>(),
  added: Rect[] = [],
) {
  const corners = new Map<Box, Point>();
  for (const [box, corner] of moved) {
    for (const inner of withAllInside(box).filter((one) => one === box || one.node.position)) {
      corners.set(inner, plus(inner, minus(corner, box)));
    }
  }
  // What is inside a frame is drawn from its corner, so that has to follow.
  let [scope, arrivals] = [frame, [...moved.keys()]];
  for (let extra = added; ; extra = []) {
    const members = scope ? scope.members : draft.scene.top;
    const now = [...new Set([...members, ...arrivals])].map((box) => {
      corners.set(box, corners.get(box) ?? box);
      return { ...box, ...corners.get(box) };
    });
    const shift = minus(around([...now, ...extra]), around(members));
    if (!scope || !members.length || !(shift.x || shift.y)) break;
    if (scope.parent && !isPinned(scope.parent.members)) break;
    corners.set(scope, plus(scope, shift));
    [scope, arrivals] = [scope.parent, []];
  }
  writePositions(draft, corners);
}

/** Lays everything out, and writes that. */
export function tidy(draft: Draft): void {
  const { inOrder } = sceneOf(draft.scene.canvas, true);
  writePositions(draft, new Map(inOrder.map((box) => [box, box])));
}

function writePositions(draft: Draft, corners: Map<Box, Point>): void {
  const canvas = draft.read();
  const outermostFirst = [...corners].sort(
    ([a], [b]) => ancestorsOf(a).length - ancestorsOf(b).length,
  );
  for (const [box, corner] of outermostFirst.filter(([one]) => !one.isEcho)) {
    const node = canvas.byKey.get(box.node.key) as CanvasNode;
    const parent = canvas.byKey.get(node.parentId);
    const { x, y } = minus(corner, (parent && storedPosition(parent, canvas)) ?? ORIGIN);
    node.position = { x: Math.round(x), y: Math.round(y) };
    put(node.raw, ["position", "x"], node.position.x);
    put(node.raw, ["position", "y"], node.position.y);
    draft.placed.add(node.raw);
  }
}
