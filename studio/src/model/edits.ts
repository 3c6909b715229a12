/** The edits that change what a canvas has in it. Each gives the keys to select afterwards. */
import { freeName, put, textsAt } from "../text/fields";
import type { JsonObject } from "../text/json";
import { config } from "./canvas";
import { type Draft, Refusal, setTexts } from "./draft";
import { type Slot, slotAfter } from "./dropTargets";
import { CASE, edgeKey, type Link, LOOP, NEW_CASE, OUT, TOOL } from "./edges";
import type { Point } from "./geometry";
import { isPinned } from "./manualLayout";
import { enlist, pin, unlist } from "./moves";
import { type Box, groupBy, isWithin, withAllInside } from "./nodes";
import { repoint } from "./references";
import { leaveKeyAt } from "./reordering";
import { CARD_WIDTH, HEADER } from "./sizes";

/** Without a corner, it is placed by what leads to it. */
export function addNode(draft: Draft, type: string, slot: Slot, corner?: Point): string {
  const { canvas } = draft.scene;
  const node: JsonObject = { id: freeName(type, canvas.byKey), type };
  const id = node.id as string;
  if (corner && (!slot.frame || isPinned(slot.frame.members))) {
    pin(draft, slot.frame, new Map(), [{ ...corner, width: CARD_WIDTH, height: HEADER }]);
    node.position = { x: Math.round(corner.x), y: Math.round(corner.y) };
    draft.placed.add(node);
  }
  draft.list("nodes").push(node);
  enlist(draft, [id], slot);
  if (!canvas.nodes.length) put(draft.raw, ["rootAgentId"], id);
  return id;
}

/** A new node that runs after `source`: its next sibling, or else the target of an edge. */
export function addAfter(draft: Draft, type: string, source: Box, port: string, corner?: Point) {
  if (port === OUT && source.node.type !== "condition" && source.listedAt !== undefined) {
    if (source.parent?.node.order === "ordered")
      return addNode(draft, type, slotAfter(source), corner);
  }
  const id = addNode(draft, type, { frame: null }, source.parent ? undefined : corner);
  childrenToEdges(draft, source);
  draft.list("edges").push(newEdge(source, port, id));
  return id;
}

/** Between `source` and what has come after it so far, or else on a branch that has nothing yet. */
export function insertAfter(draft: Draft, type: string, source: Box): string {
  const isCondition = source.node.type === "condition";
  const free = isCondition && source.ports.find((port) => !port.isUsed && port.id !== NEW_CASE);
  if (free) return addAfter(draft, type, source, free.id);
  if (source.listedAt !== undefined) return addNode(draft, type, slotAfter(source));
  if (isCondition) throw new Refusal("Drag from one of its handles to add a branch.");
  const id = addAfter(draft, type, source, OUT);
  for (const link of draft.scene.links.filter((one) => one.source === source && one.edge)) {
    const edge = draft.edgeOf(link) as JsonObject;
    leaveKeyAt(draft.nodeOf(source).raw, edge);
    edge.source = id;
  }
  return id;
}

export function connect(draft: Draft, source: Box, port: string, target: Box): string {
  const { links } = draft.scene;
  const same = links.find(
    (l) => l.kind !== "next" && l.source === source && l.target === target && l.port === port,
  );
  if (same) return same.key;
  childrenToEdges(draft, source);
  const edge = newEdge(source, port, target.node.id);
  if (source.node.type !== "condition") {
    if (leadsTo(target, source, links)) edge.type = "loop";
  } else if (
    target.parent === source.parent &&
    (target.listedAt ?? -1) > (source.listedAt ?? Infinity)
  ) {
    // A later step that a branch is drawn to becomes that branch.
    unlist(draft, [target]);
  }
  return edgeKey(draft.list("edges").push(edge) - 1);
}

function newEdge(source: Box, port: string, target: string): JsonObject {
  const edge = { source: source.node.id, target };
  if (source.node.type !== "condition") return edge;
  const branch = { ...edge, type: "conditional" };
  if (port === OUT) return branch;
  if (port === LOOP) return { ...edge, type: "loop" };
  if (port.startsWith(CASE)) return { ...branch, label: port.slice(CASE.length) };
  if (port !== NEW_CASE) return { ...branch, sourceHandle: port };
  return { ...branch, label: freeName("case", new Set(source.ports.map((one) => one.label))) };
}

function leadsTo(from: Box, to: Box, links: Link[]): boolean {
  const leaving = groupBy(links, (link) => link.source);
  const reached = new Set([from]);
  for (const box of reached) {
    for (const link of leaving.get(box) ?? []) if (!link.isLoop) reached.add(link.target);
    for (const member of box.members) reached.add(member);
  }
  return reached.has(to);
}

/** A container goes with what is in it, but for nodes that another container has too. */
export function remove(draft: Draft, keys: string[]): void {
  const { boxes, links, canvas, inOrder } = draft.scene;
  const chosen = keys.flatMap((key) => boxes.get(key) ?? []);
  const inside = new Set(chosen.flatMap(withAllInside));
  const shared = inOrder
    .filter((box) => box.isEcho && !inside.has(box))
    .map((echo) => boxes.get(echo.node.key) as Box)
    .filter((box) => !chosen.includes(box) && chosen.some((outer) => isWithin(box, outer)));
  const gone = [...inside].filter(
    (box) => !box.isEcho && !shared.some((one) => isWithin(box, one)),
  );
  const ids = new Set(gone.filter((box) => box.key === box.node.id).map((box) => box.key));

  const cut = links.filter(
    (link) =>
      keys.includes(link.key) ||
      ids.has(link.target.node.key) ||
      (link.target.isEcho && chosen.includes(link.target)),
  );
  const edges = draft.read().edges;
  unlist(
    draft,
    chosen.filter((box) => box.isEcho),
  );
  for (const [source, some] of groupBy(cut, (link) => link.source)) cutImplied(draft, source, some);
  const entries = new Set<unknown>([
    ...gone.map((box) => draft.nodeOf(box).raw),
    ...edges
      .filter(
        (edge) =>
          keys.includes(edgeKey(edge.index)) || ids.has(edge.source) || ids.has(edge.target),
      )
      .map((edge) => edge.raw),
  ]);
  for (const list of [draft.raw.nodes, draft.raw.edges]) {
    if (Array.isArray(list))
      list.splice(0, list.length, ...list.filter((one) => !entries.has(one)));
  }
  for (const node of draft.read().nodes) repoint(node.raw, (id) => (ids.has(id) ? undefined : id));
  if (ids.has(canvas.rootId)) put(draft.raw, ["rootAgentId"], "");
}

function cutImplied(draft: Draft, source: Box, cut: Link[]): void {
  const node = draft.nodeOf(source);
  for (const { kind, target } of cut.filter((link) => ["tool", "handOver"].includes(link.kind))) {
    const [path, name] =
      kind === "tool" ? [config("tools"), TOOL + target.key] : [config("subAgents"), target.key];
    setTexts(
      node.raw,
      path,
      textsAt(node.raw, ...path).filter((text) => text !== name),
    );
  }
  if (cut.some((link) => link.kind === "child")) childrenToEdges(draft, source, cut);
}

/** A condition's `children` are its "then" and its "else", which cannot be fewer or more. */
function childrenToEdges(draft: Draft, source: Box, but: Link[] = []): void {
  const links = draft.scene.links.filter((link) => link.source === source && link.kind === "child");
  if (links.length) draft.setChildren(draft.nodeOf(source), []);
  for (const link of links.filter((one) => !but.includes(one))) {
    draft.list("edges").push(newEdge(source, link.port, link.target.node.id));
  }
}
