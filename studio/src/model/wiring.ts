/**
 * Edits what runs after what, among the members of one container or at the top level.
 *
 * The file says that in two ways: by the order of a container's children, and by edges. A wiring
 * has only links, one for each line that the board draws, pale or not. An edit changes the links
 * that it is about, and `write` then works out which members the container must list, and which
 * links need an edge, for the file to mean exactly those links.
 */
import { freeName, put } from "../text/fields";
import type { JsonObject } from "../text/json";
import { type ChildOrder, childrenFor } from "./childOrder";
import { groupBy } from "./collections";
import { type Draft, EditRefused } from "./draft";
import {
  CASE_PREFIX,
  fallThroughHandles,
  type GraphEdge,
  LOOP_HANDLE,
  NEW_CASE_HANDLE,
  OUT_HANDLE,
} from "./edges";
import type { Structure } from "./graph";
import { moveInto } from "./membership";
import { ancestorsOf, childrenOf, type GraphNode, isWithin, liftedSource } from "./nodes";
import { moveOutputKeyToNode, restatementsIn } from "./reordering";

export interface Link {
  from: GraphNode;
  handle: string;
  /** Without a target, the path ends. A target may be outside the container. */
  to: GraphNode | undefined;
  /** This is the line that it was read from, if the board draws one. */
  edge?: GraphEdge;
  /** This is its object in the file's `edges`, if it has one. */
  raw?: JsonObject;
  isBranch?: boolean;
  isLoop?: boolean;
  /** A guarded link is followed only if its own condition holds, or a model hands off by it. */
  isGuarded?: boolean;
}

/** These edges add no path to those that the container has without them. */
const PICTURES = ["containsTarget", "nextRound", "laterChild"];

export class Wiring {
  readonly container: GraphNode | null;
  links: Link[] = [];
  /** The paths start at these members. Only a container with no order has several. */
  entries: GraphNode[];
  /** These are the members that have been deleted, or are on their way elsewhere. */
  readonly removed = new Set<GraphNode>();
  /** These links lead from inside a member to the one after it, such as out of a loop. */
  readonly shortcuts: Link[] = [];
  /** These members come from outside the container. */
  readonly arrivals: Set<GraphNode>;
  readonly structure: Structure;
  /** Each link out of these nodes is a branch, a pale one too. */
  private readonly choosers: Set<GraphNode>;
  private readonly members: Set<GraphNode>;
  private readonly children: GraphNode[];
  private readonly linksBefore: Link[];
  /** These edges of the container itself are drawn to or from one of its children. */
  private readonly borrowed: { raw: JsonObject; end: "source" | "target"; child: GraphNode }[] = [];
  /** These edges only picture the container: it leads to a child or a later one, or goes round. */
  private readonly pictures: GraphEdge[] = [];
  private readonly joins: Map<GraphNode, GraphNode | undefined>;

  /**
   * Reads the draft as it is now. `container` may be a node of an earlier reading. If the node with
   * the key `arriving` is no member, it becomes one, with all that only it leads to.
   */
  constructor(
    private readonly draft: Draft,
    container: GraphNode | null,
    arriving?: string,
  ) {
    this.structure = draft.settle();
    const { canvas, nodes, topLevel, edges } = this.structure;
    this.container = container && this.node(container.key);
    this.members = new Set(this.container?.members ?? topLevel);
    const first = nodes.get(arriving ?? "");
    this.arrivals = first && !this.members.has(first) ? looseFlowFrom(first, edges) : new Set();
    for (const node of this.arrivals) this.members.add(node);
    this.children = this.container ? childrenOf(this.container) : [];
    const root = nodes.get(canvas.rootId);
    if (!this.container) this.entries = root ? [root] : [];
    else this.entries = this.isOrdered ? this.children.slice(0, 1) : this.children;

    const chooses = (edge: GraphEdge) => edge.kind === "explicit" && edge.isBranch;
    this.choosers = new Set([
      ...edges.filter(chooses).map((edge) => edge.source),
      ...[...this.members].filter((node) => node.entry.type === "condition"),
    ]);
    const restatements = restatementsIn(this.structure);
    for (const edge of edges) {
      if (edge.kind === "tool" || edge.kind === "layoutOnly") continue;
      const restated = restatements.get(edge);
      if (!restated || !PICTURES.includes(restated)) this.read(edge);
      else if (this.memberFor(edge.target)) this.pictures.push(edge);
    }
    this.joins = this.joinsFor(this.children);
    this.addOpenEnds();
    this.linksBefore = this.links.map((link) => ({ ...link }));
  }

  get isOrdered(): boolean {
    return this.container?.entry.order === "ordered";
  }

  node(key: string): GraphNode {
    return this.structure.nodes.get(key) as GraphNode;
  }

  /** Takes in a node that nothing leads to yet. */
  adopt(node: GraphNode): GraphNode {
    this.members.add(node);
    return node;
  }

  /** Adds a member that does no work, but is needed for the others to keep their paths. */
  addNode(type: "start" | "noop" | "exit", idStem: string): GraphNode {
    const id = freeName(idStem, this.draft.read().byKey);
    this.draft.list("nodes").push({ id, type });
    return this.adopt(this.draft.settle().nodes.get(id) as GraphNode);
  }

  get isEmpty(): boolean {
    return [...this.members].every((member) => this.removed.has(member));
  }

  has(node: GraphNode | undefined): node is GraphNode {
    return node !== undefined && this.members.has(node);
  }

  /** Returns the links that lead on from a member, which a loop edge does not. */
  onwardFrom(node: GraphNode): Link[] {
    return this.links.filter((link) => link.from === node && !link.isLoop);
  }

  /** Returns the child at which the paths from a member meet the others again, if there is one. */
  joinAfter(node: GraphNode): GraphNode | undefined {
    let join = this.joins.get(node);
    while (join && this.removed.has(join)) join = this.joins.get(join);
    return join;
  }

  /** Adds the link by which a new member goes on, unless that member ends its path. */
  leadOn(node: GraphNode, to: GraphNode | undefined): void {
    const [handle] = fallThroughHandles(node, []);
    if (handle) this.links.push({ from: node, handle, to, isBranch: handle !== OUT_HANDLE });
  }

  unlink(...links: Link[]): void {
    this.links = this.links.filter((link) => !links.includes(link));
  }

  /** Returns the members that paths lead to from a member, that member included. */
  reachedFrom(start: GraphNode, follows = (link: Link) => !link.isLoop): Set<GraphNode> {
    const outgoing = groupBy(this.links.filter(follows), (link) => link.from);
    const reached = new Set([start]);
    for (const node of reached) {
      for (const { to } of outgoing.get(node) ?? []) {
        if (this.has(to)) reached.add(to);
      }
    }
    return reached;
  }

  /** Returns a member, and those before `stop` that no path reaches without passing it. */
  reachedOnlyThrough(node: GraphNode, stop?: GraphNode): Set<GraphNode> {
    const avoids = ({ to }: Link) => to !== node;
    const others = this.entries.filter((entry) => entry !== node);
    const without = new Set(others.flatMap((entry) => [...this.reachedFrom(entry, avoids)]));
    const isOwn = ({ to }: Link) =>
      to !== stop && !without.has(to as GraphNode) && to?.childIndex === undefined;
    return this.reachedFrom(node, isOwn);
  }

  /** Writes the links to the draft. */
  write(): void {
    const children = this.container ? childrenFor(this.childOrder()) : [];
    const joins = this.joinsFor(children);
    const outgoing = groupBy(this.links, (link) => link.from);
    for (const link of this.links) {
      const others = (outgoing.get(link.from) ?? []).filter((other) => other !== link);
      const needsEdge = link.to && !isImplied(link, joins.get(link.from), others);
      // An edge that only repeats the order stays if it was drawn so, and not if it has come to.
      const before = link.raw && this.linksBefore.find((other) => other.raw === link.raw);
      const becomesChild =
        children.includes(link.to as GraphNode) && link.to?.childIndex === undefined;
      if (before && !needsEdge && (before.to !== link.to || becomesChild)) link.raw = undefined;
      if (link.raw) this.updateEdge(link, link.raw);
      else if (needsEdge) this.addEdge(link);
    }
    const kept = new Set(this.links.map((link) => link.raw));
    for (const { raw, from } of this.linksBefore) {
      if (raw && !kept.has(raw)) this.dropEdge(raw, from);
    }
    this.redirectShortcuts();
    if (this.container) this.writeChildren(this.container, children, outgoing);
    else this.writeRoot();
    this.draft.settle();
  }

  private memberFor(node: GraphNode): GraphNode | undefined {
    return [node, ...ancestorsOf(node)].find((holder) => this.members.has(holder));
  }

  private read(edge: GraphEdge): void {
    const { source, target, handle, entry, isLoop } = edge;
    const isBranch = edge.isBranch || (edge.kind === "next" && this.choosers.has(source));
    const [from, to] = [this.memberFor(source), this.memberFor(target)];
    const raw = entry?.raw;
    const isGuarded = edge.kind === "handoff" || (handle === OUT_HANDLE && !!entry?.condition);
    const lifted = liftedSource(edge);
    if (!from) {
      if (raw && to && this.children.includes(to)) {
        this.borrowed.push({ raw, end: "target", child: to });
      }
    } else if (!isWithin(lifted.parent, from)) {
      const link = { from, handle, to: to ?? target, edge, raw, isBranch, isLoop, isGuarded };
      if (lifted !== from)
        this.borrowed.push({ raw: raw as JsonObject, end: "source", child: from });
      else if (!isWithin(target.parent, from)) this.links.push(link);
    } else if (raw && to && to !== from) {
      this.shortcuts.push({ from, handle, to, edge, raw });
    }
  }

  /** The board draws no line for a path that ends, though it counts for the order. */
  private addOpenEnds(): void {
    const outgoing = groupBy(this.links, (link) => link.from);
    for (const from of this.members) {
      const edges = (outgoing.get(from) ?? []).flatMap(({ edge, isLoop }) =>
        edge && !isLoop ? [edge] : [],
      );
      if (edges.some((edge) => edge.kind === "next") || this.joins.get(from)) continue;
      for (const handle of fallThroughHandles(from, edges)) {
        this.links.push({ from, handle, to: undefined, isBranch: this.choosers.has(from) });
      }
    }
  }

  /** Maps each member to the child that follows the child in whose place it runs. */
  private joinsFor(children: GraphNode[]): Map<GraphNode, GraphNode | undefined> {
    const joins = new Map<GraphNode, GraphNode | undefined>();
    if (!this.isOrdered) return joins;
    for (const [index, child] of children.entries()) joins.set(child, children[index + 1]);
    const outgoing = groupBy(this.links, (link) => link.from);
    for (const [node, join] of joins) {
      for (const { to } of outgoing.get(node) ?? []) {
        if (this.has(to) && !joins.has(to)) joins.set(to, join);
      }
    }
    return joins;
  }

  private repeats(node: GraphNode): boolean {
    return this.draft.facts.repeating.includes(node.entry.type);
  }

  private childOrder(): ChildOrder {
    const repeats = this.container && this.repeats(this.container);
    // A branch out of a loop leaves it, and so skips nothing in it.
    const links = this.links.filter(({ to }) => !repeats || !to || this.has(to));
    return {
      isOrdered: this.isOrdered,
      entries: this.entries,
      listed: this.children.filter((child) => !this.removed.has(child)),
      links: links.map((link) => (this.has(link.to) ? link : { ...link, to: undefined })),
    };
  }

  private updateEdge(link: Link, raw: JsonObject): void {
    const before = this.linksBefore.find((other) => other.raw === raw);
    if (!link.to) {
      this.dropEdge(raw, link.from);
      return;
    }
    if (before?.to !== link.to) raw.target = idOf(link.to);
    if (before && before.from !== link.from) {
      moveOutputKeyToNode(raw, (before.edge?.source ?? before.from).entry.raw);
      raw.source = idOf(link.from);
    }
  }

  private addEdge(link: Link): void {
    if (link.edge?.kind === "handoff" || link.edge?.kind === "child") return;
    link.raw = newEdge(link.from, link.handle, idOf(link.to as GraphNode));
    idOf(link.from);
    if (link.isLoop) link.raw.type = "loop";
    this.draft.list("edges").push(link.raw);
  }

  private dropEdge(raw: JsonObject, source: GraphNode): void {
    moveOutputKeyToNode(raw, (this.structure.nodes.get(String(raw.source)) ?? source).entry.raw);
    const edges = this.draft.list("edges");
    if (edges.includes(raw)) edges.splice(edges.indexOf(raw), 1);
  }

  /** A shortcut goes on leading to whatever follows the member that it leaves, or to an Exit. */
  private redirectShortcuts(): void {
    for (const { from, to, raw } of this.shortcuts) {
      const leadsThere = (link: Link) => link.from === from && link.to === to;
      const hasMoved = this.linksBefore.some(leadsThere) && !this.links.some(leadsThere);
      if (!raw || !(hasMoved || this.removed.has(to as GraphNode))) continue;
      const next = hasMoved && this.onwardFrom(from)[0]?.to;
      if (next) raw.target = idOf(next);
      else if (this.repeats(from) && !this.removed.has(from))
        raw.target = this.addNode("exit", "exit").key;
      else this.dropEdge(raw, from);
    }
  }

  private writeRoot(): void {
    const { rootId } = this.structure.canvas;
    const [root] = this.entries;
    if (root ? root.key !== rootId : this.structure.nodes.has(rootId)) {
      put(this.draft.raw, ["rootAgentId"], root?.entry.id ?? "");
    }
  }

  private writeChildren(
    container: GraphNode,
    children: GraphNode[],
    outgoing: Map<GraphNode, Link[]>,
  ): void {
    const isSame =
      children.length === this.children.length &&
      children.every((child, index) => child === this.children[index]);
    // Edges could reorder children that only name their parent, so the container lists them.
    if (!isSame || !container.entry.listsChildren) {
      const ids = children.map((child) => child.entry.id);
      this.draft.setChildren(this.draft.entryOf(container), ids);
    }
    const [firsts, lasts] = [children.slice(0, 1), children.slice(-1)].map((ends) =>
      this.isOrdered ? ends : children,
    ) as [GraphNode[], GraphNode[]];
    const goesOn = (child: GraphNode) => outgoing.get(child)?.some(({ to }) => this.has(to));
    for (const { raw, end, child } of this.borrowed) {
      const wasAtEnd = !this.isOrdered || child === this.children.at(end === "source" ? -1 : 0);
      const isAtEnd =
        end === "source" ? lasts.includes(child) && !goesOn(child) : firsts.includes(child);
      if (isAtEnd || !wasAtEnd) continue;
      if (end === "source") moveOutputKeyToNode(raw, this.node(String(raw.source)).entry.raw);
      raw[end] = container.entry.id;
    }
    for (const { source, target, entry } of this.pictures) {
      const [from, to] = [this.memberFor(source), this.memberFor(target) as GraphNode];
      if (from === to && source !== target) continue;
      const goesRound = from && this.children.indexOf(to) <= this.children.indexOf(from);
      const holds = goesRound
        ? firsts.includes(to) && lasts.includes(from)
        : children.includes(to) && (!from || children.includes(from));
      if (entry && !holds && !isSame) this.dropEdge(entry.raw, source);
    }
    if (!children.length) {
      // The members that name the container as their parent would become its children.
      for (const member of container.members) moveInto(this.draft, member, null);
    }
    // An edge from a last child would otherwise lead out of the container.
    for (const { to, isBranch } of lasts.flatMap((child) => outgoing.get(child) ?? [])) {
      if (this.has(to) && !isBranch && !children.includes(to)) moveInto(this.draft, to, container);
    }
  }
}

/** Returns a node that nothing leads to, and the top-level nodes that nothing else leads to. */
function looseFlowFrom(start: GraphNode, edges: GraphEdge[]): Set<GraphNode> {
  const top = (node: GraphNode) => ancestorsOf(node).at(-1) ?? node;
  const pairs = edges.filter((edge) => !edge.isLoop).map((e) => [top(e.source), top(e.target)]);
  const flow = new Set([start]);
  for (const node of flow) {
    for (const [source, target] of pairs) {
      if (source !== node || !target) continue;
      const isOwn = ([from, to]: GraphNode[]) =>
        to !== target || from === to || flow.has(from as GraphNode);
      if (pairs.every(isOwn)) flow.add(target);
    }
  }
  return flow;
}

/** Tells whether a run follows the link though the file has no edge for it. */
function isImplied(link: Link, join: GraphNode | undefined, others: Link[]): boolean {
  if (link.to !== join || link.isLoop || link.isGuarded) return false;
  const onward = others.filter((other) => other.to && !other.isLoop);
  if (link.handle === OUT_HANDLE) return true;
  if (link.handle === "true" || link.handle === "false") return true;
  return link.edge?.kind === "next" && !onward.length;
}

/** An edge names a node by its id, which for an alias would mean the original. */
function idOf(node: GraphNode): string {
  if (!node.isAlias) return node.entry.id;
  throw new EditRefused(
    `${node.entry.label} runs in several places, so an edge cannot tell which one is meant. ` +
      "Put it in a Sequential of its own here, and draw the edge to that.",
  );
}

export function newEdge(source: GraphNode, handle: string, target: string): JsonObject {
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
