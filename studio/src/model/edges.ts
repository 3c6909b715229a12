/** Makes the edges that are drawn: those in the file, and those that its other fields imply. */
import { textAt, textsAt } from "../text/fields";
import type { Canvas, EdgeEntry, NodeEntry } from "./canvas";
import { groupBy, own } from "./collections";
import { ORIGIN } from "./geometry";
import { asTruthValue, caseOf, truthValueOf } from "./marks";
import {
  aliasKey,
  childrenOf,
  commonContainer,
  type GraphNode,
  isWithin,
  memberHolding,
  type NodesByKey,
} from "./nodes";

export type EdgeKind =
  // The edge is one of the file's `edges`.
  | "explicit"
  // It leads to one of a condition's `children`.
  | "child"
  // It leads to one of a model's `subAgents`.
  | "handoff"
  // It leads to an agent that is one of a model's `tools`.
  | "tool"
  // It shows the order of a container's children.
  | "next"
  // It is not drawn, and only keeps a container's children in order in the layout.
  | "layoutOnly";

/** A graph edge is an edge as it is drawn. */
export interface GraphEdge {
  key: string;
  kind: EdgeKind;
  source: GraphNode;
  /** This is the id of the source's handle that it leaves by. */
  handle: string;
  target: GraphNode;
  label: string;
  isBranch: boolean;
  isLoop: boolean;
  /** Only an explicit edge has an entry. */
  entry?: EdgeEntry;
}

/** A sibling edge joins the two members of one container that hold the ends of an edge. */
export interface SiblingEdge {
  from: GraphNode;
  to: GraphNode;
  edge: GraphEdge;
}

/** This is the only handle of a node that is neither an if/else nor a switch. */
export const OUT_HANDLE = "out";
/** A condition's loop edge leaves by this handle if it does not depend on the condition. */
export const LOOP_HANDLE = "loop";
/** An edge that is drawn from this handle adds a case to a switch. */
export const NEW_CASE_HANDLE = "new";
export const CASE_PREFIX = "case:";
const DEFAULT_HANDLE = `${CASE_PREFIX}default`;
/** An entry of `tools` that starts with this names a node. */
export const AGENT_TOOL_PREFIX = "agent:";

/** The branch form is how a condition decides. Other nodes have none. */
type BranchForm = "condition" | "switch" | "router" | "guards" | undefined;

export const edgeKey = (index: number) => `edge #${index}`;

/** Returns nothing for an edge between a container and a node inside it. */
export function betweenSiblings(edge: GraphEdge): SiblingEdge | undefined {
  const container = commonContainer(edge.source.parent, edge.target.parent);
  const from = memberHolding(edge.source, container);
  const to = memberHolding(edge.target, container);
  if (!from || !to || (from === to && edge.source !== edge.target)) return undefined;
  return { from, to, edge };
}

/** Returns all edges except those for a container's order, and gives each node its handles. */
export function edgesOf(canvas: Canvas, nodes: NodesByKey): GraphEdge[] {
  const entriesBySource = groupBy(canvas.edges, (entry) => entry.source);
  return [...nodes.values()].flatMap((node) => {
    if (node.isAlias) {
      setHandles(node, [OUT_HANDLE], []);
      return [];
    }
    const entries = entriesBySource.get(node.key) ?? [];
    const form = branchFormOf(node.entry, entries);
    const edges = entries.flatMap((entry) => explicitEdge(entry, entries, node, form, nodes) ?? []);
    for (const implied of impliedEdges(node, form, nodes)) {
      // An explicit edge to a node that a field names too only restates that field.
      const same = edges.find(
        (edge) => edge.target.entry === implied.target.entry && !edge.entry?.condition,
      );
      if (!same) edges.push(implied);
      else if (same.entry && !truthValueOf(same.entry) && form !== "switch") {
        Object.assign(same, { handle: implied.handle, label: implied.label, isBranch: true });
      }
    }
    setHandles(node, offeredHandles(node, form, canvas), edges);
    return edges;
  });
}

/** A condition that says nothing yet is offered as an if/else. */
export function branchFormOf({ type, config }: NodeEntry, outgoing: EdgeEntry[]): BranchForm {
  if (type !== "condition") return undefined;
  for (const form of ["condition", "switch", "router"] as const) {
    if (textAt(config, form)) return form;
  }
  return outgoing.every((entry) => truthValueOf(entry)) ? "condition" : "guards";
}

/** Returns the handles that a node has even while no edge leaves by them. */
function offeredHandles(node: GraphNode, form: BranchForm, canvas: Canvas): string[] {
  if (form === "condition") return ["true", "false"];
  if (form !== "switch") return [OUT_HANDLE];
  const cases = own(canvas.facts.cases, node.key) ?? [];
  return [...cases.map((name) => CASE_PREFIX + name), DEFAULT_HANDLE, NEW_CASE_HANDLE];
}

function setHandles(node: GraphNode, offered: string[], outgoing: GraphEdge[]): void {
  const connected = new Set(outgoing.map((edge) => edge.handle));
  node.handles = [...new Set([...connected, ...offered])].map((id) => ({
    id,
    label: handleLabel(id),
    isConnected: connected.has(id),
    offset: ORIGIN,
  }));
}

function handleLabel(id: string): string {
  if (id === OUT_HANDLE) return "";
  if (id === NEW_CASE_HANDLE) return "+";
  return id.replace(CASE_PREFIX, "");
}

/** `outgoing` holds all the entries out of the same source, this one included. */
function explicitEdge(
  entry: EdgeEntry,
  outgoing: EdgeEntry[],
  source: GraphNode,
  form: BranchForm,
  nodes: NodesByKey,
): GraphEdge | undefined {
  const target = nodes.get(entry.target);
  if (!target) return undefined;
  const isLoop = entry.type === "loop";
  const guards = outgoing.filter((other) => other.condition && other.type !== "loop");
  return {
    key: edgeKey(entry.index),
    kind: "explicit",
    source,
    handle: handleOf(entry, form),
    target,
    label: isLoop ? loopLabel(entry, form) : forwardLabel(entry, form, guards),
    isBranch: !isLoop && Boolean(form || guards.length),
    isLoop,
    entry,
  };
}

const hasNamedHandles = (form: BranchForm) => form === "condition" || form === "switch";

/** A `condition` of `true` or `false` only marks the edge as a branch of an if/else. */
const hasOwnCondition = ({ condition }: EdgeEntry) => condition !== "" && !asTruthValue(condition);

function handleOf(entry: EdgeEntry, form: BranchForm): string {
  if (!hasNamedHandles(form)) return OUT_HANDLE;
  const branch = form === "switch" ? entry.label : truthValueOf(entry);
  if (entry.type === "loop" && (hasOwnCondition(entry) || !branch)) return LOOP_HANDLE;
  return form === "switch" ? CASE_PREFIX + caseOf(entry) : (branch ?? "false");
}

function forwardLabel(entry: EdgeEntry, form: BranchForm, guards: EdgeEntry[]): string {
  // The handle already says which branch it is.
  if (hasNamedHandles(form)) return "";
  if (!guards.length) return entry.label;
  if (!entry.condition) return "else";
  // Guards are tried in the file's order, which the drawing would not show otherwise.
  return guards.length > 1 ? `${guards.indexOf(entry) + 1}. ${entry.condition}` : entry.condition;
}

function loopLabel(entry: EdgeEntry, form: BranchForm): string {
  const lines = [];
  const showsCondition = form === "condition" ? hasOwnCondition(entry) : entry.condition;
  if (showsCondition) lines.push(`while ${entry.condition}`);
  if (entry.maxIterations) lines.push(`at most ${entry.maxIterations} rounds`);
  if (lines.length) return lines.join("\n");
  return entry.label && !hasNamedHandles(form) ? entry.label : "loop";
}

/** Returns the edges to a condition's children, or to a model's sub-agents and agent tools. */
function impliedEdges(source: GraphNode, form: BranchForm, nodes: NodesByKey): GraphEdge[] {
  const { type, children, config } = source.entry;
  const edges: GraphEdge[] = [];
  const add = (
    kind: EdgeKind,
    index: number,
    handle: string,
    label: string,
    target?: GraphNode,
  ) => {
    const key = `${kind} #${index} of ${source.key}`;
    if (!target) return;
    edges.push({ key, kind, source, handle, target, label, isBranch: true, isLoop: false });
  };
  if (form) {
    for (const [index, id] of children.entries()) {
      const target = nodes.get(aliasKey(source, index)) ?? nodes.get(id);
      add("child", index, handleForChild(index, form), "", target);
    }
  } else if (type === "llm") {
    for (const [index, id] of textsAt(config, "subAgents").entries()) {
      add("handoff", index, OUT_HANDLE, "hands off", nodes.get(id));
    }
    for (const [index, tool] of textsAt(config, "tools").entries()) {
      if (!tool.startsWith(AGENT_TOOL_PREFIX)) continue;
      add(
        "tool",
        index,
        OUT_HANDLE,
        "tool",
        nodes.get(tool.slice(AGENT_TOOL_PREFIX.length).trim()),
      );
    }
  }
  return edges;
}

function handleForChild(index: number, form: BranchForm): string {
  if (form === "condition") return index === 0 ? "true" : "false";
  return form === "switch" ? DEFAULT_HANDLE : OUT_HANDLE;
}

/** Returns the edges from wherever each child of a container may end to the child after it. */
export function orderEdges(
  container: GraphNode,
  outgoing: Map<GraphNode, GraphEdge[]>,
): GraphEdge[] {
  if (container.entry.order !== "ordered") return [];
  const children = childrenOf(container);
  const result: GraphEdge[] = [];
  for (const [index, target] of children.slice(1).entries()) {
    // This set grows to hold the child before `target`, and the branches that run in its place.
    const sources = new Set([children[index] as GraphNode]);
    for (const source of sources) {
      const edges = (outgoing.get(source) ?? []).filter(
        (edge) => edge.kind !== "tool" && !edge.isLoop && !isWithin(edge.target, source),
      );
      for (const edge of edges) {
        const next = memberHolding(edge.target, container);
        if (next && next.childIndex === undefined) sources.add(next);
      }
      const isDrawnAlready = edges.some((edge) => isWithin(edge.target, target) && !edge.isBranch);
      const handles = isDrawnAlready ? [] : fallThroughHandles(source, edges);
      const common = { source, target, label: "", isBranch: false, isLoop: false };
      for (const handle of handles) {
        const key = `${handle} of ${source.key} to ${target.key}`;
        result.push({ ...common, kind: "next", handle, key });
      }
      if (!handles.length && !edges.length) {
        result.push({ ...common, kind: "layoutOnly", handle: OUT_HANDLE, key: "" });
      }
    }
  }
  return result;
}

/** Returns the handles by which a run goes on to the next child, though no edge says so. */
export function fallThroughHandles(node: GraphNode, outgoing: GraphEdge[]): string[] {
  const { type, config } = node.entry;
  if (type === "end" || (type === "exit" && !textAt(config, "when"))) return [];
  const hasHandle = (id: string) => node.handles.some((handle) => handle.id === id);
  if (!hasHandle(OUT_HANDLE)) {
    if (!outgoing.length && textAt(config, "switch")) return [DEFAULT_HANDLE];
    const isUnused = (id: string) => !outgoing.some((edge) => edge.handle === id);
    return ["true", "false"].filter((id) => hasHandle(id) && isUnused(id));
  }
  const isAlwaysTaken = (edge: GraphEdge) => edge.kind !== "handoff" && !edge.entry?.condition;
  const isChild = (member?: GraphNode) => member?.childIndex !== undefined;
  const restatesOrder = ({ isBranch, target }: GraphEdge) =>
    !isBranch && isChild(node) && isChild(memberHolding(target, node.parent));
  return outgoing.some((edge) => isAlwaysTaken(edge) && !restatesOrder(edge)) ? [] : [OUT_HANDLE];
}
