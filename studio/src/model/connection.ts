/** Draws an edge. It adds one path, and takes away none but a line that only said "go on". */
import { groupBy } from "./collections";
import type { Draft } from "./draft";
import {
  CASE_PREFIX,
  edgeKey,
  type GraphEdge,
  LOOP_HANDLE,
  NEW_CASE_HANDLE,
  OUT_HANDLE,
} from "./edges";
import { ancestorsOf, type GraphNode, isWithin, liftedSource, memberHolding } from "./nodes";
import { type Link, newEdge, Wiring } from "./wiring";

/** Adds an edge unless it is there, and returns its key. One that closes a cycle is a loop edge. */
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
  const closesCycle = leadsTo(target, source, edges);
  const isLoop = handle === LOOP_HANDLE || (closesCycle && source.entry.type !== "condition");
  const raw = newEdge(source, handle, target.entry.id);
  if (isLoop) raw.type = "loop";

  const outermost = ancestorsOf(target).at(-1) ?? target;
  const isLoose = !isEntered(outermost, draft) && !isWithin(source, outermost);
  const staysInside = source.childIndex === undefined || hasNextStep(source, handle, edges);
  const to = isLoose && staysInside ? outermost : memberHolding(target, source.parent);
  if (!to || to === source) {
    draft.list("edges").push(raw);
    return edgeKey(draft.list("edges").length - 1);
  }
  const wiring = new Wiring(draft, source.parent, to.key);
  draft.list("edges").push(raw);
  if (closesCycle) {
    const from = wiring.node(source.key);
    const pale = wiring.onwardFrom(from).filter((link) => !link.raw && link.handle === handle);
    if (!isLoop) wiring.unlink(...pale);
    wiring.links.push({ from, handle, to: wiring.node(to.key), raw, isLoop, isBranch: !isLoop });
    wiring.write();
  } else {
    addLink(draft, wiring, source.key, handle, to.key, raw);
  }
  return edgeKey(draft.list("edges").indexOf(raw));
}

function isEntered(node: GraphNode, { graph }: Draft): boolean {
  const leadsThere = (edge: GraphEdge) =>
    isWithin(edge.target, node) && !isWithin(edge.source, node);
  return node.key === graph.canvas.rootId || graph.edges.some(leadsThere);
}

/** A plain edge from a child that nothing follows in its container leads out of that container. */
function hasNextStep(source: GraphNode, handle: string, edges: GraphEdge[]): boolean {
  const goesOn = (edge: GraphEdge) =>
    edge.source === source && !edge.isLoop && edge.target.parent === source.parent;
  return handle !== OUT_HANDLE || edges.some((edge) => edge.kind !== "tool" && goesOn(edge));
}

/** Links two members by their keys, and writes the wiring. `raw` is the edge, if one is wanted. */
export function addLink(
  draft: Draft,
  wiring: Wiring,
  sourceKey: string,
  handle: string,
  targetKey: string,
  raw?: Link["raw"],
): void {
  const [from, to] = [wiring.node(sourceKey), wiring.node(targetKey)];
  const isCondition = from.entry.type === "condition";
  const onward = wiring.onwardFrom(from);
  const isBranch = isCondition || onward.some((link) => link.isGuarded && link.raw);
  const sameHandle = onward.filter(
    (link) => link.handle === handle && handle !== NEW_CASE_HANDLE && !link.isGuarded,
  );
  // A child's line to the next child is a path, but a branch's only shows where that branch ends.
  const join = wiring.joinAfter(from);
  const isStep = from.childIndex !== undefined && !isBranch;
  const endsBranch = (link: Link) =>
    !link.to || (!isStep && link.to === join && (!link.raw || isCondition)) || link.to === to;
  wiring.unlink(...sameHandle.filter(endsBranch));
  const beside = sameHandle.filter((link) => !endsBranch(link));

  if (wiring.arrivals.has(to)) {
    // The new path ends where the one beside it does.
    const child = beside.find((link) => link.to?.childIndex !== undefined)?.to;
    let end = isStep && child ? wiring.joinAfter(child) : join;
    // It cannot come in halfway round a cycle.
    while (end && beside.some((link) => isMidCycle(wiring, end as GraphNode, link))) {
      end = wiring.joinAfter(end);
    }
    for (const link of wiring.links) {
      if (wiring.arrivals.has(link.from) && !link.to) link.to = end;
    }
  } else if (!wiring.isOrdered && wiring.container) {
    wiring.entries = wiring.entries.filter((entry) => entry !== to);
  }

  const [taken] = beside;
  if (!taken || !handle.startsWith(CASE_PREFIX)) {
    wiring.links.push({ from, handle, to, raw, isBranch });
    wiring.write();
    return;
  }
  // A case leads to one node, so its parallel paths start at a placeholder.
  const node = wiring.addNode("noop", "fork");
  if (raw) {
    for (const field of ["type", "label"]) delete raw[field];
    raw.source = node.key;
  }
  wiring.links.push(
    { from: node, handle: OUT_HANDLE, to: taken.to },
    { from: node, handle: OUT_HANDLE, to, raw },
  );
  taken.to = node;
  draft.notice = "A case leads to one node, so its parallel steps start at a placeholder.";
  wiring.write();
}

/** Tells whether a node is in a cycle that starts at or after the link's target, and before it. */
function isMidCycle(wiring: Wiring, node: GraphNode, { from, to }: Link): boolean {
  if (!wiring.has(to)) return false;
  const [later, round] = [wiring.reachedFrom(node), wiring.reachedFrom(node, () => true)];
  const earlier = [...wiring.reachedFrom(to)].filter((other) => !later.has(other));
  return !round.has(from) && earlier.some((other) => round.has(other));
}

export function leadsTo(from: GraphNode, to: GraphNode, edges: GraphEdge[]): boolean {
  const outgoing = groupBy(edges, liftedSource);
  // What follows a container follows all that is in it.
  const reached = new Set([from]);
  const leave = (node: GraphNode) => {
    for (const edge of outgoing.get(node) ?? []) {
      if (!edge.isLoop && !isWithin(edge.target, node)) reached.add(edge.target);
    }
  };
  for (const node of reached) {
    const left = ancestorsOf(node).filter((outer) => !isWithin(to, outer));
    for (const outer of [node, ...left]) leave(outer);
    for (const member of node.members) reached.add(member);
  }
  return reached.has(to);
}

/**
 * Replaces a condition's `children` by explicit edges. The first child is its "then" and the
 * second its "else", so that list has no way to gain a branch or to lose the first.
 */
export function childrenToEdges(draft: Draft, source: GraphNode, except: GraphEdge[] = []): void {
  const entry = draft.entryOf(source);
  const edges = draft.graph.edges.filter((edge) => edge.source === source && edge.kind === "child");
  if (!edges.length || !entry.children.length) return;
  draft.setChildren(entry, []);
  for (const edge of edges) {
    if (except.includes(edge)) continue;
    draft.list("edges").push(newEdge(source, edge.handle, edge.target.entry.id));
  }
}
