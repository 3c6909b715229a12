/** Ties a node to a container that does not list it, by the field that React Flow has for that. */
import { put } from "../text/fields";
import type { Draft } from "./draft";
import { minus, ORIGIN } from "./geometry";
import { storedPosition } from "./manualLayout";
import type { GraphNode } from "./nodes";
import { clearParentId } from "./references";

/** Sets or clears a node's `parentId`. Its position is relative to that, and so changes with it. */
export function moveInto(draft: Draft, node: GraphNode, container: GraphNode | null): void {
  const canvas = draft.read();
  const entry = canvas.byKey.get(node.key);
  const parent = container ? canvas.byKey.get(container.key) : undefined;
  if (!entry || entry.parentId === (parent?.id ?? "")) return;
  const position = storedPosition(entry, canvas);
  const corner = (parent && storedPosition(parent, canvas)) ?? ORIGIN;
  clearParentId(entry.raw);
  put(entry.raw, ["parentId"], parent?.id);
  if (position) entry.raw.position = { ...minus(position, corner) };
}
