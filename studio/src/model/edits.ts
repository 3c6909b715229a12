/** These edits add, connect and delete nodes. Those that add something return its key. */
import { freeName, put, textsAt } from "../text/fields";
import type { JsonObject } from "../text/json";
import { configPath } from "./canvas";
import { groupBy } from "./collections";
import { type Draft, EditRefused, setTexts } from "./draft";
import { type DropTarget, dropTargetAfter } from "./dropTargets";
import {
  AGENT_TOOL_PREFIX,
  CASE_PREFIX,
  edgeKey,
  type GraphEdge,
  LOOP_HANDLE,
  NEW_CASE_HANDLE,
  OUT_HANDLE,
} from "./edges";
import type { Point } from "./geometry";
import { hasManualLayout } from "./manualLayout";
import { insertChildren, removeFromParents, storeLayout } from "./moves";
import { type GraphNode, isWithin, withDescendants } from "./nodes";
import { replaceReferences } from "./references";
import { moveOutputKeyToNode } from "./reordering";
import { CARD_WIDTH, HEADER_HEIGHT } from "./sizes";

/** Without a position, the new node is laid out after whatever leads to it. */
export function addNode(draft: Draft, type: string, target: DropTarget, position?: Point): string {
  const { canvas } = draft.graph;
  const { container } = target;
  const id = freeName(type, canvas.byKey);
  const raw: JsonObject = { id, type };
  if (position && (!container || hasManualLayout(container.members))) {
    const bounds = { ...position, width: CARD_WIDTH, height: HEADER_HEIGHT };
    storeLayout(draft, container, new Map(), [bounds]);
    raw.position = { x: Math.round(position.x), y: Math.round(position.y) };
    draft.positioned.add(raw);
  }
  draft.list("nodes").push(raw);
  insertChildren(draft, [id], target);
  if (!canvas.nodes.length) put(draft.raw, ["rootAgentId"], id);
  return id;
}

/** Adds a node that runs after `source`: as its next sibling, or else as the target of an edge. */
export function addAfter(
  draft: Draft,
  type: string,
  source: GraphNode,
  handle: string,
  position?: Point,
): string {
  const isOrderedChild =
    source.childIndex !== undefined && source.parent?.entry.order === "ordered";
  if (isOrderedChild && handle === OUT_HANDLE && source.entry.type !== "condition") {
    return addNode(draft, type, dropTargetAfter(source), position);
  }
  const id = addNode(draft, type, { container: null }, source.parent ? undefined : position);
  childrenToEdges(draft, source);
  draft.list("edges").push(newEdge(source, handle, id));
  return id;
}

/** Adds a node between `source` and what followed it, or on a branch that has nothing yet. */
export function insertAfter(draft: Draft, type: string, source: GraphNode): string {
  const isCondition = source.entry.type === "condition";
  const free = source.handles.find(({ id, isConnected }) => !isConnected && id !== NEW_CASE_HANDLE);
  if (isCondition && free) return addAfter(draft, type, source, free.id);
  if (source.childIndex !== undefined) return addNode(draft, type, dropTargetAfter(source));
  if (isCondition) throw new EditRefused("Drag from one of its handles to add a branch.");
  const id = addAfter(draft, type, source, OUT_HANDLE);
  for (const edge of draft.graph.edges) {
    const raw = draft.rawEdgeOf(edge);
    if (!raw || edge.source !== source) continue;
    moveOutputKeyToNode(raw, draft.entryOf(source).raw);
    raw.source = id;
  }
  return id;
}

/** Adds an edge, unless it is there already. One that closes a cycle becomes a loop edge. */
export function connect(
  draft: Draft,
  source: GraphNode,
  handle: string,
  target: GraphNode,
): string {
  const { edges } = draft.graph;
  const existing = edges
    .filter((edge) => edge.kind !== "next")
    .find((edge) => edge.source === source && edge.target === target && edge.handle === handle);
  if (existing) return existing.key;
  childrenToEdges(draft, source);
  const raw = newEdge(source, handle, target.entry.id);
  if (source.entry.type === "condition") {
    // A later child that a branch is drawn to stops being a child, and becomes that branch.
    if (isLaterSibling(target, source)) removeFromParents(draft, [target]);
  } else if (leadsTo(target, source, edges)) {
    raw.type = "loop";
  }
  draft.list("edges").push(raw);
  return edgeKey(draft.list("edges").length - 1);
}

function isLaterSibling(node: GraphNode, other: GraphNode): boolean {
  if (node.childIndex === undefined || other.childIndex === undefined) return false;
  return node.parent === other.parent && node.childIndex > other.childIndex;
}

function newEdge(source: GraphNode, handle: string, target: string): JsonObject {
  const edge = { source: source.entry.id, target };
  if (source.entry.type !== "condition") return edge;
  if (handle === LOOP_HANDLE) return { ...edge, type: "loop" };
  const branch = { ...edge, type: "conditional" };
  if (handle === OUT_HANDLE) return branch;
  if (handle.startsWith(CASE_PREFIX)) return { ...branch, label: handle.slice(CASE_PREFIX.length) };
  if (handle === NEW_CASE_HANDLE) {
    const taken = new Set(source.handles.map(({ label }) => label));
    return { ...branch, label: freeName("case", taken) };
  }
  return { ...branch, sourceHandle: handle };
}

function leadsTo(from: GraphNode, to: GraphNode, edges: GraphEdge[]): boolean {
  const outgoing = groupBy(edges, (edge) => edge.source);
  const reached = new Set([from]);
  for (const node of reached) {
    for (const edge of outgoing.get(node) ?? []) {
      if (!edge.isLoop) reached.add(edge.target);
    }
    for (const member of node.members) reached.add(member);
  }
  return reached.has(to);
}

/** Deletes the nodes and edges with these keys, and every reference to those nodes. */
export function remove(draft: Draft, keys: string[]): void {
  const { nodes, edges, canvas } = draft.graph;
  const selected = keys.flatMap((key) => nodes.get(key) ?? []);
  const selectedAliases = selected.filter((node) => node.isAlias);
  const deleted = nodesDeletedWith(selected, draft);
  // References never mean a second node with the same id.
  const ids = new Set(deleted.filter((node) => node.key === node.entry.id).map(({ key }) => key));
  const deletedEntries = draft
    .read()
    .edges.filter(
      ({ index, source, target }) =>
        keys.includes(edgeKey(index)) || ids.has(source) || ids.has(target),
    );

  removeFromParents(draft, selectedAliases);
  const lostEdges = edges.filter(
    ({ key, target }) =>
      keys.includes(key) || ids.has(target.entry.key) || selectedAliases.includes(target),
  );
  for (const [source, lost] of groupBy(lostEdges, (edge) => edge.source)) {
    removeImpliedEdges(draft, source, lost);
  }
  const deletedRaw = new Set<unknown>([
    ...deleted.map((node) => draft.entryOf(node).raw),
    ...deletedEntries.map((entry) => entry.raw),
  ]);
  for (const list of [draft.raw.nodes, draft.raw.edges]) {
    if (!Array.isArray(list)) continue;
    list.splice(0, list.length, ...list.filter((item) => !deletedRaw.has(item)));
  }
  for (const { raw } of draft.read().nodes) {
    replaceReferences(raw, (id) => (ids.has(id) ? undefined : id));
  }
  if (ids.has(canvas.rootId)) put(draft.raw, ["rootAgentId"], "");
}

/** A container is deleted with what is in it, except for nodes that another container has too. */
function nodesDeletedWith(selected: GraphNode[], { graph }: Draft): GraphNode[] {
  const inside = new Set(selected.flatMap(withDescendants));
  const shared = graph.inOrder
    .filter((node) => node.isAlias && !inside.has(node))
    .map((alias) => graph.nodes.get(alias.entry.key) as GraphNode)
    .filter((node) => !selected.includes(node) && inside.has(node));
  return [...inside].filter(
    (node) => !node.isAlias && !shared.some((outer) => isWithin(node, outer)),
  );
}

/** Takes the targets of these edges out of the source's `tools`, `subAgents` or `children`. */
function removeImpliedEdges(draft: Draft, source: GraphNode, edges: GraphEdge[]): void {
  const { raw } = draft.entryOf(source);
  const removeFrom = (field: string, text: string) => {
    const others = textsAt(raw, ...configPath(field)).filter((other) => other !== text);
    setTexts(raw, configPath(field), others);
  };
  for (const { kind, target } of edges) {
    if (kind === "tool") removeFrom("tools", AGENT_TOOL_PREFIX + target.key);
    if (kind === "handoff") removeFrom("subAgents", target.key);
  }
  if (edges.some((edge) => edge.kind === "child")) childrenToEdges(draft, source, edges);
}

/**
 * Replaces a condition's `children` by explicit edges. The first child is its "then" and the
 * second its "else", so that list has no way to gain a branch or to lose the first.
 */
function childrenToEdges(draft: Draft, source: GraphNode, except: GraphEdge[] = []): void {
  const edges = draft.graph.edges.filter((edge) => edge.source === source && edge.kind === "child");
  if (edges.length) draft.setChildren(draft.entryOf(source), []);
  for (const edge of edges) {
    if (except.includes(edge)) continue;
    draft.list("edges").push(newEdge(source, edge.handle, edge.target.entry.id));
  }
}
