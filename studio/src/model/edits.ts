/** The edits that change what a canvas has in it. Each gives the keys to select afterwards. */
import { freeName, get, type Path, put, textAt, textsAt } from "../text/fields";
import { copy, type JsonObject } from "../text/json";
import { type Box, groupBy, isWithin, withAllInside } from "./boxes";
import type { CanvasNode } from "./canvas";
import { type Draft, Refusal, setTexts } from "./draft";
import { type Point, plus, right } from "./geometry";
import { CASE, edgeKey, type Link, LOOP, NEW_CASE, OUT, TOOL } from "./links";
import { enlist, pin, unlist } from "./moves";
import { isPinned } from "./pinned";
import { CARD_WIDTH, HEADER } from "./sizes";
import { type Slot, slotAfter } from "./slots";

const config = (name: string) => ["data", "config", name];
/** Where a node names others, and with what before each id. */
const MENTIONS: [Path, string][] = [
  [["data", "children"], ""],
  ...["subAgents", "add", "remove"].map((name): [Path, string] => [config(name), ""]),
  [config("tools"), TOOL],
];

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

  const cut = links.filter((link) => keys.includes(link.key) || ids.has(link.target.key));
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
    draft.list("edges").push(newEdge(source, link.port, link.target.key));
  }
}

/** Changes the ids by which a node names others. `undefined` drops the mention. */
function repoint(node: JsonObject, newId: (id: string) => string | undefined): void {
  for (const [path, prefix] of MENTIONS) {
    const before = textsAt(node, ...path);
    const after = before.flatMap((text) => {
      const id = text.startsWith(prefix) ? newId(text.slice(prefix.length)) : null;
      return id === null ? [text] : id === undefined ? [] : [prefix + id];
    });
    if (after.join("\n") !== before.join("\n")) setTexts(node, path, after);
  }
  repointFields(node, ["parentId", "parentNode"], newId);
}

function repointFields(
  holder: JsonObject,
  fields: string[],
  newId: (id: string) => string | undefined,
) {
  for (const field of fields) {
    const id = textAt(holder, field);
    if (id && newId(id) !== id) put(holder, [field], newId(id));
  }
}

export function renameNode(draft: Draft, box: Box, id: string): string {
  if (!id || draft.scene.canvas.byKey.has(id)) {
    throw new Refusal(id ? `Another node has the id \`${id}\`.` : "A node needs an id.");
  }
  const { nodes, edges } = draft.read();
  put(draft.nodeOf(box).raw, ["id"], id);
  // A second node with the same id is not the one that others mean.
  const newId = (old: string) => (old === box.node.key ? id : old);
  for (const node of nodes) repoint(node.raw, newId);
  for (const edge of edges) repointFields(edge.raw, ["source", "target"], newId);
  repointFields(draft.raw, ["rootAgentId"], newId);
  return id;
}

export function duplicate(draft: Draft, keys: string[]): string[] {
  const picked = keys
    .flatMap((key) => draft.scene.boxes.get(key) ?? [])
    .filter((box) => !box.isEcho);
  const chosen = picked.filter((box) => !picked.some((outer) => isWithin(box.parent, outer)));
  const originals = chosen.flatMap(withAllInside).filter((box) => !box.isEcho);
  const [taken, ids] = [new Set(draft.scene.canvas.byKey.keys()), new Map<string, string>()];
  for (const { key, node } of originals) {
    ids.set(key, freeName(node.id.replace(/_\d+$/, "") || node.type, taken));
    taken.add(ids.get(key) as string);
  }
  const newId = (id: string) => ids.get(id) ?? id;
  const isLoose = (box: Box) => box.listedAt === undefined;
  if (chosen.some(isLoose)) pin(draft, null);
  const edges = draft.read().edges.filter((edge) => ids.has(edge.source) && ids.has(edge.target));
  const shift = {
    x: Math.max(...chosen.map(right)) + 32 - Math.min(...chosen.map((box) => box.x)),
    y: 0,
  };
  for (const box of originals) {
    const twin = copyOf(draft, draft.nodeOf(box), newId);
    if (!chosen.includes(box)) continue;
    for (const field of ["parentId", "parentNode", "extent", "position"])
      put(twin, [field], undefined);
    if (isLoose(box)) twin.position = { ...plus(box, shift) };
    else {
      const frame = draft.nodeOf(box.parent as Box);
      const at = frame.children.indexOf(box.node.id) + 1;
      draft.setChildren(frame, frame.children.toSpliced(at, 0, newId(box.key)));
    }
  }
  for (const edge of edges) {
    const twin = copy(edge.raw);
    delete twin.id;
    repointFields(twin, ["source", "target"], newId);
    draft.list("edges").push(twin);
  }
  return chosen.map((box) => newId(box.key));
}

function copyOf(draft: Draft, node: CanvasNode, newId: (id: string) => string): JsonObject {
  const twin = copy(node.raw);
  twin.id = newId(node.key);
  if (get(twin, "data", "label")) put(twin, ["data", "label"], `${node.label} copy`);
  repoint(twin, newId);
  draft.list("nodes").push(twin);
  draft.placed.add(twin);
  return twin;
}
