/** Deletes nodes and edges, and joins what led to a node to what followed it. */
import { textsAt } from "../text/fields";
import { configPath } from "./canvas";
import { groupBy } from "./collections";
import { childrenToEdges } from "./connection";
import { type Draft, setTexts } from "./draft";
import { AGENT_TOOL_PREFIX, edgeKey, type GraphEdge, OUT_HANDLE } from "./edges";
import { type GraphNode, isWithin, outermost, withDescendants } from "./nodes";
import { replaceReferences } from "./references";
import { type Link, Wiring } from "./wiring";

/** Deletes the nodes and edges with these keys, and every reference to those nodes. */
export function remove(draft: Draft, keys: string[]): void {
  const { nodes, edges } = draft.graph;
  const selected = keys.flatMap((key) => nodes.get(key) ?? []);
  const deleted = nodesDeletedWith(selected, draft);
  const deletedRaw = new Set<unknown>(deleted.map((node) => draft.entryOf(node).raw));
  // References never mean a second node with the same id.
  const ids = new Set(deleted.filter((node) => node.key === node.entry.id).map(({ key }) => key));

  // A box that is drawn round a node selects its edges too, and those are reconnected all the same.
  const touchesSelected = ({ source, target }: GraphEdge) =>
    selected.some((node) => isWithin(source, node) || isWithin(target, node));
  const spared = new Set(edges.filter(touchesSelected).map((edge) => edge.key));
  const cut = new Set(keys.filter((key) => !spared.has(key)));
  const cutEntries = draft.read().edges.filter(({ index }) => cut.has(edgeKey(index)));
  removeEntries(draft, new Set(cutEntries.map((entry) => entry.raw)));
  const lost = edges.filter(
    ({ key, target }) => cut.has(key) || ids.has(target.entry.key) || selected.includes(target),
  );
  for (const [source, fromSource] of groupBy(lost, (edge) => edge.source)) {
    removeImpliedEdges(draft, source, fromSource, cut);
  }
  if (!selected.length && edges.some((edge) => edge.kind === "next" && cut.has(edge.key))) {
    draft.notice = "A pale edge shows its container's order. Drag a step to change that order.";
  }

  takeOut(draft, outermost(selected));
  for (const { source, target, raw } of draft.read().edges) {
    if (ids.has(source) || ids.has(target)) deletedRaw.add(raw);
  }
  removeEntries(draft, deletedRaw);
  for (const { raw } of draft.read().nodes) {
    replaceReferences(raw, (id) => (ids.has(id) ? undefined : id));
  }
}

function removeEntries(draft: Draft, entries: Set<unknown>): void {
  for (const list of [draft.raw.nodes, draft.raw.edges]) {
    if (!Array.isArray(list)) continue;
    list.splice(0, list.length, ...list.filter((item) => !entries.has(item)));
  }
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
function removeImpliedEdges(
  draft: Draft,
  source: GraphNode,
  edges: GraphEdge[],
  cut: Set<string>,
): void {
  const { raw } = draft.entryOf(source);
  const removeFrom = (field: string, text: string) => {
    const others = textsAt(raw, ...configPath(field)).filter((other) => other !== text);
    setTexts(raw, configPath(field), others);
  };
  for (const { kind, target } of edges) {
    if (kind === "tool") removeFrom("tools", AGENT_TOOL_PREFIX + target.key);
    if (kind === "handoff") removeFrom("subAgents", target.key);
  }
  const children = edges.filter((edge) => edge.kind === "child");
  const gone = children.filter((edge) => cut.has(edge.key) || edge.target.isAlias);
  if (children.length) childrenToEdges(draft, source, gone);
}

/**
 * Takes nodes out of their paths, and says in a notice which paths it has joined up or cut. Those
 * in `keepingBranches` take along all that runs before their branches meet again.
 */
export function takeOut(draft: Draft, nodes: GraphNode[], keepingBranches: GraphNode[] = []): void {
  const notes: string[] = [];
  for (const [container, members] of groupBy(nodes, (node) => node.parent)) {
    const wiring = new Wiring(draft, container);
    const [startsBefore, linksBefore] = [wiring.entries, new Map(wiring.links.map(withEnds))];
    const cutOff = members.flatMap(({ key }) => {
      const node = wiring.structure.nodes.get(key);
      if (!node || wiring.removed.has(node)) return [];
      return keepingBranches.some((other) => other.key === key)
        ? detach(wiring, node)
        : bypass(wiring, node);
    });
    wiring.write();
    const isNew = (link: Link) => link.raw && linksBefore.get(link) !== withEnds(link)[1];
    const joined = wiring.links.filter((link) => link.to && isNew(link)).map(describe);
    const loose = [...new Set(cutOff)].filter((node) => !wiring.removed.has(node));
    const [start] = wiring.entries;
    if (joined.length) notes.push(`Reconnected ${listed(joined)}.`);
    if (!container && start && start !== startsBefore[0]) {
      notes.push(`The workflow now starts at ${start.entry.label}.`);
    } else if (!container && !start && startsBefore.length && !wiring.isEmpty) {
      notes.push("The workflow has no start now. Select a node, and click the flag in its form.");
    }
    if (loose.length) {
      const labels = listed(loose.map((node) => node.entry.label));
      notes.push(`Could not reconnect ${labels}. Check the edges there.`);
    }
  }
  if (notes.length) draft.notice = notes.join(" ");
}

const withEnds = (link: Link) => [link, `${link.from.key} > ${link.to?.key}`] as const;

function describe({ from, handle, to }: Link): string {
  const branch = from.handles.find(({ id }) => id === handle)?.label;
  return `${from.entry.label}${branch ? ` (${branch})` : ""} → ${to?.entry.label}`;
}

function listed(texts: string[]): string {
  const shown = texts.length > 4 ? [...texts.slice(0, 3), `${texts.length - 3} more`] : texts;
  return new Intl.ListFormat("en-GB").format(shown);
}

const isPlain = (link: Link) => !link.isBranch && !link.isLoop && !link.isGuarded;

/** Removes a member from the wiring, and returns the members whose links could not be kept. */
function bypass(wiring: Wiring, node: GraphNode): GraphNode[] {
  const incoming = wiring.links.filter((link) => link.to === node && link.from !== node);
  const own = wiring.links.filter((link) => link.from === node);
  const outgoing = own.filter((link) => link.to !== node && link.edge?.kind !== "handoff");
  wiring.removed.add(node);
  wiring.unlink(...own);
  const cutOff: GraphNode[] = [];

  // Guards and loop edges pass to the step before, if that always led here and nowhere else.
  const [only] = incoming;
  const canInherit =
    only &&
    incoming.length === 1 &&
    isPlain(only) &&
    node.entry.type !== "condition" &&
    wiring.links.every((link) => link.from !== only.from || link === only);
  if (canInherit && !outgoing.every(isPlain)) {
    wiring.unlink(only);
    wiring.links.push(...outgoing.map((link) => Object.assign(link, { from: only.from })));
    return [];
  }
  const loops = outgoing.filter((link) => link.isLoop);
  cutOff.push(...loops.flatMap(({ to }) => to ?? []));

  // Branches have a clear sequel only if they all lead to one node. Otherwise they meet at the join.
  const onward = outgoing.filter((link) => !link.isLoop);
  const join = wiring.joinAfter(node);
  const leadsBack = (to: GraphNode) =>
    incoming.some(({ from }) => wiring.reachedFrom(to).has(from));
  let targets = [...new Set(onward.flatMap(({ to }) => to ?? []))];
  if (!onward.every(isPlain) && (targets.length > 1 || targets.some(leadsBack))) {
    cutOff.push(...targets.filter((to) => to !== join));
    targets = [];
  }
  if (!targets.length && join) targets = [join];

  for (const link of incoming) {
    const canFork = isPlain(link) || link.handle === "true" || link.handle === "false";
    if (targets.length > 1 && !canFork) {
      cutOff.push(...targets);
      redirect(wiring, link, link.isLoop || !join ? [] : [join]);
    } else {
      const kept = redirect(wiring, link, targets);
      if (!kept) cutOff.push(link.from);
    }
  }
  if (wiring.entries.includes(node)) cutOff.push(...replaceEntry(wiring, node, targets, join));
  return cutOff;
}

/** Removes a member with its branches, which keep their edges. The paths go on at their join. */
function detach(wiring: Wiring, node: GraphNode): GraphNode[] {
  const join = wiring.joinAfter(node);
  const carried = wiring.reachedOnlyThrough(node, join);
  for (const member of carried) wiring.removed.add(member);
  const leaving = wiring.links.filter(
    ({ from, to }) => carried.has(from) && !carried.has(to as GraphNode),
  );
  wiring.unlink(...leaving);
  const entering = wiring.links.filter(({ from, to }) => to === node && !carried.has(from));
  const ends = new Set(leaving.flatMap(({ to, isLoop }) => (to && !isLoop ? [to] : [])));
  const sequel = ends.size === 1 ? [...ends] : [join ?? []].flat();
  const cutOff = entering.filter((link) => !redirect(wiring, link, sequel)).map(({ from }) => from);
  if (wiring.entries.includes(node)) replaceEntry(wiring, node, sequel, join);
  return [...cutOff, ...[...ends].filter((end) => !sequel.includes(end))];
}

/** Makes a link lead to these targets instead. Returns false if a choice or a loop is lost. */
function redirect(wiring: Wiring, link: Link, targets: GraphNode[]): boolean {
  wiring.unlink(link);
  const siblings = wiring.onwardFrom(link.from).filter((other) => other.handle === link.handle);
  if (link.isLoop) targets = targets.filter((to) => wiring.reachedFrom(to).has(link.from));
  if (!targets.length) {
    const isOnlyPath = !link.isLoop && !link.isGuarded && siblings.every((s) => s.isGuarded);
    if (isOnlyPath) wiring.links.push({ ...link, to: undefined, raw: undefined });
    return !link.isLoop && !link.isGuarded && [OUT_HANDLE, "true", "false"].includes(link.handle);
  }
  // No link is needed to a node that waits for this one anyway.
  const reached = isPlain(link) ? wiring.reachedFrom(link.from, isPlain) : new Set();
  const isThere = (to: GraphNode) =>
    reached.has(to) ||
    (!link.isLoop && !link.isGuarded && siblings.some((s) => s.to === to && !s.isGuarded));
  const [first, ...others] = targets.filter((to) => !isThere(to));
  if (first) wiring.links.push(Object.assign(link, { to: first }));
  wiring.links.push(...others.map((to) => ({ ...link, to, raw: undefined, edge: undefined })));
  return true;
}

/** Gives the place of an entry to what followed it, and returns those that cannot have it. */
function replaceEntry(
  wiring: Wiring,
  entry: GraphNode,
  targets: GraphNode[],
  join: GraphNode | undefined,
): GraphNode[] {
  const inside = targets.filter((to) => wiring.has(to));
  const starts = inside.filter(
    (to) => !inside.some((other) => other !== to && wiring.reachedFrom(other).has(to)),
  );
  const canHaveSeveral = wiring.container && !wiring.isOrdered;
  // Parallel paths need one node to start from, unless that is just what the user is removing.
  if (starts.length > 1 && !canHaveSeveral && !["start", "noop"].includes(entry.entry.type)) {
    const from = wiring.container
      ? wiring.addNode("noop", "fork")
      : wiring.addNode("start", "start");
    wiring.links.push(
      ...starts.splice(0, starts.length, from).map((to) => ({ from, handle: OUT_HANDLE, to })),
    );
  }
  const isClear = starts.length <= 1 || canHaveSeveral;
  const replacements = isClear ? starts : [join ?? []].flat();
  wiring.entries = wiring.entries.flatMap((other) => (other === entry ? replacements : [other]));
  return isClear ? [] : starts;
}
