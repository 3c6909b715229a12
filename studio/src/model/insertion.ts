/** These edits add a node. Each returns the new node's key. */
import { freeName, put } from "../text/fields";
import { copy, type JsonObject } from "../text/json";
import { addLink, childrenToEdges } from "./connection";
import { type Draft, EditRefused } from "./draft";
import type { DropTarget } from "./dropTargets";
import { type GraphEdge, NEW_CASE_HANDLE, OUT_HANDLE } from "./edges";
import { bottom, centre, contains, type Point, plus, right } from "./geometry";
import { hasManualLayout } from "./manualLayout";
import { moveInto } from "./membership";
import { insertChildren, storeLayout } from "./moves";
import { endsContainer, type GraphNode, isWithin, liftedSource, memberHolding } from "./nodes";
import type { NodeKind } from "./palette";
import { takeOut } from "./removal";
import { restatementsIn } from "./reordering";
import { CARD_WIDTH, HEADER_HEIGHT } from "./sizes";
import { Wiring } from "./wiring";

/** A new card and the edge after it take this much room, across and down. */
const ROOM = { x: CARD_WIDTH + 80, y: 160 };

const membersOf = (draft: Draft, container: GraphNode | null) =>
  container?.members ?? draft.graph.topLevel;

/** Adds a node that nothing leads to. It keeps `position` only where nodes are placed by hand. */
export function createNode(
  draft: Draft,
  { type, idStem, config }: NodeKind,
  container: GraphNode | null,
  position?: Point,
  moved = new Map<GraphNode, Point>(),
): string {
  const id = freeName(idStem ?? type, draft.read().byKey);
  const raw: JsonObject = { id, type };
  if (config) raw.data = { config: copy(config) };
  if (position && (!container || hasManualLayout(container.members))) {
    const bounds = { ...position, width: CARD_WIDTH, height: HEADER_HEIGHT };
    storeLayout(draft, container, moved, [bounds]);
    raw.position = { x: Math.round(position.x), y: Math.round(position.y) };
    draft.positioned.add(raw);
  }
  draft.list("nodes").push(raw);
  return id;
}

/** Adds a node among a container's children, or else to the top level with no edge. */
export function addNode(
  draft: Draft,
  kind: NodeKind,
  target: DropTarget,
  position?: Point,
): string {
  const id = createNode(draft, kind, target.container, position);
  insertChildren(draft, [id], target);
  if (!draft.graph.canvas.nodes.length) put(draft.raw, ["rootAgentId"], id);
  return id;
}

/** Adds a node at the end of a new edge, which was dropped at `position` if that is given. */
export function addAfter(
  draft: Draft,
  kind: NodeKind,
  drawnFrom: GraphNode,
  handle: string,
  position?: Point,
): string {
  // An edge that is drawn out of a container from its last step leads to what runs after it.
  const dropped = position && centre({ ...position, width: CARD_WIDTH, height: HEADER_HEIGHT });
  const leaves = (node: GraphNode) => dropped && node.parent && !contains(node.parent, dropped);
  let source = drawnFrom;
  while (handle === OUT_HANDLE && leaves(source) && isLastStep(source, draft.graph.edges)) {
    source = source.parent as GraphNode;
  }
  if (source.parent && leaves(source)) {
    draft.notice = `The new step is in ${source.parent.entry.label}, as its branch runs there.`;
  }
  const id = createNode(draft, kind, source.parent, position);
  childrenToEdges(draft, source);
  const wiring = new Wiring(draft, source.parent, id);
  addLink(draft, wiring, source.key, handle, id);
  return id;
}

/** Tells whether a node's container has ended once that node has. */
function isLastStep(node: GraphNode, edges: GraphEdge[]): boolean {
  const goesOn = (edge: GraphEdge) =>
    edge.source === node &&
    !edge.isLoop &&
    edge.kind !== "tool" &&
    (edge.isBranch || edge.target.parent === node.parent);
  return node.entry.type !== "condition" && endsContainer(node) && !edges.some(goesOn);
}

/** Adds a node between `source` and what followed it, or on a branch that has nothing yet. */
export function insertAfter(draft: Draft, kind: NodeKind, source: GraphNode): string {
  if (source.entry.type === "condition") {
    const free = source.handles.find(
      ({ id, isConnected }) => !isConnected && id !== NEW_CASE_HANDLE,
    );
    if (free) return addAfter(draft, kind, source, free.id);
    throw new EditRefused("Drag from one of its handles to add a branch, or click + on an edge.");
  }
  const next = draft.graph.edges.find((edge) => edge.source === source && canInsertOn(edge));
  const id = createBetween(draft, kind, source, next?.target);
  const wiring = new Wiring(draft, source.parent);
  const [from, added] = [wiring.node(source.key), wiring.adopt(wiring.node(id))];
  const onward = wiring.links.filter((link) => link.from === from && link.edge?.kind !== "handoff");
  if (added.entry.type === "condition" || !onward.length) {
    if (onward.length > 1) throw new EditRefused("Click + on the edge that it is to be on.");
    wiring.unlink(...onward);
    wiring.leadOn(added, onward[0] ? onward[0].to : wiring.joinAfter(from));
  } else {
    for (const link of onward) link.from = added;
  }
  wiring.links.push({ from, handle: OUT_HANDLE, to: added });
  wiring.write();
  return id;
}

/** An edge to a tool, a sub-agent or a container's own child is no path that a step could be on. */
export function canInsertOn({ kind, source, target }: GraphEdge): boolean {
  return ["explicit", "child", "next"].includes(kind) && !isWithin(target.parent, source);
}

/** Adds a node that runs whenever the edge is followed. The edge keeps its handle and condition. */
export function insertOn(draft: Draft, kind: NodeKind, edge: GraphEdge): string {
  const source = liftedSource(edge);
  if (restatementsIn(draft.graph).get(edge) === "nextRound") {
    return addNode(draft, kind, { container: source.parent });
  }
  const id = createBetween(draft, kind, source, edge.target);
  childrenToEdges(draft, source);
  const wiring = new Wiring(draft, source.parent);
  const link = wiring.links.find(
    (other) =>
      other.edge?.source.key === edge.source.key &&
      other.handle === edge.handle &&
      other.edge.target.entry.key === edge.target.entry.key &&
      (!edge.entry || other.edge.key === edge.key),
  );
  if (!link) throw new EditRefused("This edge leads nowhere that a step could be added.");
  const added = wiring.adopt(wiring.node(id));
  wiring.leadOn(added, link.to);
  link.to = added;
  wiring.write();
  return id;
}

/** Where nodes are placed by hand, those from `target` on move along to make room for the new one. */
function createBetween(
  draft: Draft,
  kind: NodeKind,
  source: GraphNode,
  target?: GraphNode,
): string {
  const members = membersOf(draft, source.parent);
  const next = target && memberHolding(target, source.parent);
  const [along, across] = source.isHorizontal ? (["x", "y"] as const) : (["y", "x"] as const);
  const start = source.isHorizontal ? right(source) + 80 : bottom(source) + 56;
  if (!next || !hasManualLayout(members) || next[along] <= source[along]) {
    return createNode(draft, kind, source.parent);
  }
  // The new node goes in line with the target, unless other edges come in there too.
  const isJoin = draft.graph.edges.filter((edge) => edge.target === target).length > 1;
  const position = { x: 0, y: 0, [along]: start, [across]: (isJoin ? source : next)[across] };
  const shift = { x: 0, y: 0, [along]: Math.max(0, start + ROOM[along] - next[along]) };
  const later = members.filter((node) => node !== source && node[along] >= next[along] - 40);
  const moved = new Map(later.map((node) => [node, plus(node, shift)]));
  return createNode(draft, kind, source.parent, position, moved);
}

/** Tells whether a branch leads to a plain step that other paths lead to as well. */
export function leadsToJoin(edge: GraphEdge, edges: GraphEdge[]): boolean {
  const { source, target } = edge;
  const isStep = !edges.some((other) => other.source === target && other.kind !== "next");
  const isShared = edges.some((other) => other.target === target && other !== edge);
  return edge.isBranch && target.parent === source.parent && !!source.parent && isStep && isShared;
}

/** Takes a step out of its place, and makes it a branch of its own. The others then go past it. */
export function moveOntoBranch(draft: Draft, source: GraphNode, handle: string, step: GraphNode) {
  takeOut(draft, [step]);
  draft.notice = "";
  moveInto(draft, step, null);
  childrenToEdges(draft, source);
  addLink(draft, new Wiring(draft, source.parent, step.key), source.key, handle, step.key);
  return step.key;
}
