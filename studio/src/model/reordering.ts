/**
 * Some edges take their meaning from a container's order: they restate it, or stand for an edge of
 * the container itself. When that order changes, they are repaired so that they mean nothing new.
 */
import { freeName, get, put } from "../text/fields";
import type { JsonObject } from "../text/json";
import { configPath } from "./canvas";
import { groupBy } from "./collections";
import type { Draft } from "./draft";
import { betweenSiblings, type GraphEdge } from "./edges";
import { type Structure, structureOf } from "./graph";
import { childrenOf, type GraphNode, isWithin } from "./nodes";

/** This maps each member of a container to the child in whose place it runs. */
type OwningChildren = Map<GraphNode, GraphNode>;

/** An edge may only repeat one of these facts, which its container states already. */
type Restatement = "containsTarget" | "nextChild" | "leavesChild" | "laterChild" | "nextRound";

export function repairEdges(draft: Draft): void {
  const affected = draft.baseline.edges.filter(
    (edge) => edge.entry && (edge.source.parent || edge.target.parent),
  );
  if (!affected.length) return;
  const withCounterparts = ({ edges }: Structure) => {
    const byRaw = new Map(edges.map((edge) => [edge.entry?.raw, edge]));
    return affected.flatMap((before) => {
      const after = byRaw.get(draft.rawEdgeOf(before));
      return after ? [{ before, after, raw: draft.rawEdgeOf(before) as JsonObject }] : [];
    });
  };

  for (const { before, after, raw } of withCounterparts(structureOf(draft.read()))) {
    keepEndsOnContainers(draft, raw, before, after);
  }

  const structure = structureOf(draft.read());
  const { repeating } = draft.facts;
  const ownersBefore = owningChildren(draft.baseline);
  const ownersAfter = owningChildren(structure);
  for (const { before, after, raw } of withCounterparts(structure)) {
    const restatement = restatementOf(before, ownersBefore, repeating);
    if (!restatement || restatement === restatementOf(after, ownersAfter, repeating)) continue;
    if (restatement === "leavesChild") {
      const left = structure.nodes.get(betweenSiblings(before)?.from.key ?? "");
      if (!left || !isWithin(after.source, left)) continue;
      const isLoop = repeating.includes(left.entry.type);
      pointAtNextChild(draft, raw, ownersAfter.get(left), isLoop ? "exit" : "noop");
    } else if (after.isBranch && !["true", "false"].includes(after.handle)) {
      pointAtNextChild(draft, raw, ownersAfter.get(after.source), "noop");
    } else {
      moveOutputKeyToNode(raw, after.source.entry.raw);
      draft.list("edges").splice(draft.list("edges").indexOf(raw), 1);
      draft.notice = "Edges that only drew the old order have been removed.";
    }
  }
}

/** An edge's `outputKey` is its source's, so the node must keep it when it loses the edge. */
export function moveOutputKeyToNode(rawEdge: JsonObject, rawNode: JsonObject): void {
  const key = get(rawEdge, "data", "outputKey");
  if (!key) return;
  put(rawNode, configPath("outputKey"), key);
  put(rawEdge, ["data", "outputKey"], undefined);
}

function owningChildren({ nodes, edges }: Structure): OwningChildren {
  const outgoing = groupBy(edges, (edge) => edge.source);
  const children = [...nodes.values()].filter((node) => node.childIndex !== undefined);
  const owners: OwningChildren = new Map(children.map((child) => [child, child]));
  for (const [node, child] of owners) {
    for (const { target } of outgoing.get(node) ?? []) {
      if (target.parent === node.parent && !owners.has(target)) owners.set(target, child);
    }
  }
  return owners;
}

/** Returns what each edge repeats of its container, if that is all that it says. */
export function restatementsIn(structure: Structure): Map<GraphEdge, Restatement | undefined> {
  const owners = owningChildren(structure);
  const { repeating } = structure.canvas.facts;
  return new Map(structure.edges.map((edge) => [edge, restatementOf(edge, owners, repeating)]));
}

/** Returns nothing for an edge that says more than its container does. */
function restatementOf(
  edge: GraphEdge,
  owners: OwningChildren,
  repeating: string[],
): Restatement | undefined {
  const { source, target, entry, isBranch, isLoop } = edge;
  if (!entry || (entry.condition && !isBranch)) return undefined;
  if (isWithin(target.parent, source)) {
    return target.childIndex === undefined || isBranch ? undefined : "containsTarget";
  }
  const { from, to } = betweenSiblings(edge) ?? {};
  const container = from?.parent?.entry;
  const start = from && owners.get(from)?.childIndex;
  const end = to?.childIndex;
  if (container?.order !== "ordered" || start === undefined || end === undefined) return undefined;
  if (end === start + 1 && !isLoop && (!isBranch || from === source)) return "nextChild";
  if (isBranch) return end === start + 1 ? "leavesChild" : undefined;
  if (end > start && !isLoop) return "laterChild";
  const closesRound = end === 0 && start === container.children.length - 1;
  return closesRound && repeating.includes(container.type) ? "nextRound" : undefined;
}

/**
 * An edge out of a container's last child, or into its first, is an edge of that container.
 * Returns the outermost container that one end of the edge stands for, or else the end itself.
 */
function effectiveEnd(edge: GraphEdge, end: "source" | "target"): GraphNode {
  let node = edge[end];
  if (end === "source" && edge.isBranch) return node;
  const otherEnd = end === "source" ? edge.target : edge.source;
  while (node.parent && node.childIndex !== undefined && !isWithin(otherEnd, node.parent)) {
    const boundaryChild = childrenOf(node.parent).at(end === "source" ? -1 : 0);
    const isParallel = node.parent.entry.order === "unordered";
    const standsForParent = isParallel ? !edge.isBranch : node === boundaryChild;
    if (!standsForParent) break;
    node = node.parent;
  }
  return node;
}

/** Moves an end of the edge onto the container that it stood for, if it no longer would. */
function keepEndsOnContainers(draft: Draft, raw: JsonObject, before: GraphEdge, after: GraphEdge) {
  for (const end of ["source", "target"] as const) {
    const container = effectiveEnd(before, end);
    if (container === before[end] || container.key === effectiveEnd(after, end).key) continue;
    // A child that is taken out of a parallel container takes its edges along.
    const { parent } = before[end];
    if (parent?.entry.order === "unordered" && after[end].parent?.key !== parent.key) continue;
    if (!draft.list("nodes").includes(draft.entryOf(container).raw)) continue;
    if (end === "source") moveOutputKeyToNode(raw, after.source.entry.raw);
    raw[end] = container.entry.id;
  }
}

/**
 * A case or a guard that only led on to the next child cannot be removed, as another branch would
 * then be taken. It leads to the new next child, or to a new node of this type if there is none.
 */
function pointAtNextChild(
  draft: Draft,
  raw: JsonObject,
  child: GraphNode | undefined,
  type: string,
): void {
  const siblings = child?.parent ? childrenOf(child.parent) : [];
  const next = child && siblings[siblings.indexOf(child) + 1];
  raw.target = next?.entry.id ?? freeName(type, draft.read().byKey);
  if (!next) draft.list("nodes").push({ id: raw.target, type });
}
