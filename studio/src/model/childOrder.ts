/**
 * Works out which members a container lists as its children, given the links between them.
 *
 * In an ordered container, every path from one child goes on to the next. So a member can be a
 * child only if no path goes round it. The others run in the place of the child before them.
 */
import { groupBy } from "./collections";
import type { GraphNode } from "./nodes";

interface Step {
  from: GraphNode;
  /** Without a target, the path goes to the end of the container. */
  to: GraphNode | undefined;
  isBranch?: boolean;
  isLoop?: boolean;
  isGuarded?: boolean;
}

export interface ChildOrder {
  isOrdered: boolean;
  entries: GraphNode[];
  /** These were the children before. They stay so if they can, and few others become so. */
  listed: GraphNode[];
  links: Step[];
}

type Outgoing = Map<GraphNode, Step[]>;

const isPlain = ({ isBranch, isLoop, isGuarded }: Step) => !isBranch && !isLoop && !isGuarded;

export function childrenFor({ isOrdered, entries, listed, links }: ChildOrder): GraphNode[] {
  if (!isOrdered) return entries;
  const entry = entries[0] ?? listed[0];
  if (!entry) return [];
  const outgoing = groupBy(links, (link) => link.from);
  // A child that no path reaches, such as one after an End, keeps its place.
  const reached = reachedFrom([entry], outgoing);
  for (const [index, child] of listed.entries()) {
    if (reached.has(child)) continue;
    const from = listed[index - 1] ?? entry;
    outgoing.set(from, [...(outgoing.get(from) ?? []), { from, to: child, isBranch: true }]);
    for (const node of reachedFrom([child], outgoing)) reached.add(node);
  }

  const { order, goingBack } = searchFrom(entry, outgoing);
  const forward = [...outgoing.values()].flat().filter((link) => !goingBack.has(link));
  const onward = groupBy(forward, (link) => link.from);
  const wasListed = new Set(listed);
  const joinsChildren = ({ from, to }: Step) => wasListed.has(from) && (!to || wasListed.has(to));
  const needed = groupBy(
    forward.filter((link) => !(joinsChildren(link) && isRedundant(link, onward))),
    (link) => link.from,
  );

  const children = [entry];
  for (const node of order.slice(1)) {
    const fromLast = needed.get(children.at(-1) as GraphNode) ?? [];
    const followsLast = fromLast.length === 1 && fromLast.every((l) => isPlain(l) && l.to === node);
    if (!wasListed.has(node) && !followsLast) continue;
    const before = reachedFrom([entry], needed, node);
    const after = reachedFrom([node], needed);
    const isPassedBy = (link: Step) => link.to !== node && (!link.to || after.has(link.to));
    if ([...before].some((other) => needed.get(other)?.some(isPassedBy))) continue;
    // Only a child can be gone back to from the place of a later one.
    const reachesBackPast = ({ from, to }: Step) =>
      after.has(from) && to && before.has(to) && !children.includes(to);
    if (![...goingBack].some(reachesBackPast)) children.push(node);
  }
  return children;
}

/** Returns the members that paths lead to from these, without passing `avoided`. */
function reachedFrom(starts: GraphNode[], outgoing: Outgoing, avoided?: GraphNode): Set<GraphNode> {
  const reached = new Set(starts);
  for (const node of reached) {
    for (const { to } of outgoing.get(node) ?? []) {
      if (to && to !== avoided) reached.add(to);
    }
  }
  return reached;
}

/** A plain link is redundant if another one from its source leads there too, in more steps. */
function isRedundant(link: Step, outgoing: Outgoing): boolean {
  const others = (outgoing.get(link.from) ?? []).filter((other) => other.to !== link.to);
  const starts = others.filter(isPlain).flatMap(({ to }) => to ?? []);
  if (!isPlain(link) || !starts.length) return false;
  return !link.to || reachedFrom(starts, outgoing).has(link.to);
}

/** Sorts the members so that each comes after those that lead to it, but for the links back. */
function searchFrom(entry: GraphNode, outgoing: Outgoing) {
  const finished = new Set<GraphNode>();
  const onPath = new Set<GraphNode>();
  // A loop edge goes back, unless it leads to a step that only runs on the way back.
  const links = [...outgoing.values()].flat();
  const onTheWay = reachedFrom(
    [entry],
    groupBy(
      links.filter((link) => !link.isLoop),
      (link) => link.from,
    ),
  );
  const goingBack = new Set(links.filter(({ isLoop, to }) => isLoop && to && onTheWay.has(to)));
  const visit = (node: GraphNode) => {
    onPath.add(node);
    for (const link of outgoing.get(node) ?? []) {
      if (!link.to || finished.has(link.to) || goingBack.has(link)) continue;
      if (onPath.has(link.to)) goingBack.add(link);
      else visit(link.to);
    }
    onPath.delete(node);
    finished.add(node);
  };
  visit(entry);
  return { order: [...finished].reverse(), goingBack };
}
