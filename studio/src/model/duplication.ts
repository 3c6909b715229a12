/** Duplicating, and pasting what was copied from the canvas as it was then. */
import { freeName, get, put } from "../text/fields";
import { copy, type JsonObject } from "../text/json";
import type { Draft } from "./draft";
import { around, plus } from "./geometry";
import { pin } from "./moves";
import { type Box, outermost, withAllInside } from "./nodes";
import { leaveParent, repoint, repointFields } from "./references";
import { GAP } from "./sizes";

/** Gives the keys of the copies. */
export function duplicate(draft: Draft, keys: string[], from = draft): string[] {
  const picked = keys
    .flatMap((key) => from.scene.boxes.get(key) ?? [])
    .filter((box) => !box.isEcho);
  const chosen = outermost(picked);
  const originals = withTheirChildren(chosen, from);
  const [taken, ids] = [new Set(draft.scene.canvas.byKey.keys()), new Map<string, string>()];
  for (const { key, node } of originals) {
    const isFree = node.id && !taken.has(node.id);
    ids.set(key, isFree ? node.id : freeName(node.id.replace(/_\d+$/, "") || node.type, taken));
    taken.add(ids.get(key) as string);
  }
  const newId = (id: string) => ids.get(id) ?? id;
  const edges = from.read().edges.filter((edge) => ids.has(edge.source) && ids.has(edge.target));
  const frameFor = (box: Box) => {
    const frame =
      box.listedAt === undefined ? undefined : draft.scene.boxes.get(box.parent?.key ?? "");
    return frame?.isFrame ? draft.nodeOf(frame) : undefined;
  };
  if (!chosen.every(frameFor)) pin(draft, null);

  for (const box of originals) {
    const twin = copyOf(draft, from, box, newId);
    if (!chosen.includes(box)) continue;
    leaveParent(twin);
    delete twin.position;
    const frame = frameFor(box);
    draft.placed.add(twin);
    if (frame) {
      const at = frame.children.indexOf(box.node.id) + 1 || (box.listedAt as number);
      draft.setChildren(frame, frame.children.toSpliced(at, 0, newId(box.key)));
    } else twin.position = { ...plus(box, { x: around(chosen).width + GAP, y: 0 }) };
  }
  for (const edge of edges) {
    const twin = copy(edge.raw);
    delete twin.id;
    repointFields(twin, ["source", "target"], newId);
    draft.list("edges").push(twin);
  }
  return chosen.map((box) => newId(box.key));
}

/** A container's, and a condition's. */
function withTheirChildren(chosen: Box[], { scene }: Draft): Box[] {
  const all = new Set(chosen.flatMap(withAllInside));
  for (const box of all) {
    for (const { source, target, kind } of scene.links) {
      if (source === box && kind === "child")
        for (const inner of withAllInside(target)) all.add(inner);
    }
  }
  return [...all].filter((box) => !box.isEcho);
}

function copyOf(draft: Draft, from: Draft, box: Box, newId: (id: string) => string): JsonObject {
  const twin = copy(from.nodeOf(box).raw);
  twin.id = newId(box.key);
  if (get(twin, "data", "label") && twin.id !== box.key)
    put(twin, ["data", "label"], `${box.node.label} copy`);
  repoint(twin, newId);
  draft.list("nodes").push(twin);
  if (box.listedAt !== undefined || !box.parent) draft.placed.add(twin);
  return twin;
}
