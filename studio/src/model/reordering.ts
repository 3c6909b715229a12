/**
 * Some edges take their meaning from a container's order: they restate it, or stand for an edge of
 * the container itself. When that order changes, they are changed so as to mean nothing new.
 */
import { freeName, get, put } from "../text/fields";
import type { JsonObject } from "../text/json";
import { config } from "./canvas";
import type { Draft } from "./draft";
import { type Link, lifted } from "./edges";
import { type Structure, structureOf } from "./graph";
import { type Box, groupBy, isWithin, listedIn } from "./nodes";

/** For each node in a container, the child in whose place it runs. */
type Places = Map<Box, Box>;

function placesIn({ boxes, links }: Structure): Places {
  const leaving = groupBy(links, (link) => link.source);
  const listed = [...boxes.values()].filter((box) => box.listedAt !== undefined);
  const places: Places = new Map(listed.map((box) => [box, box]));
  for (const [box, child] of places) {
    for (const { target } of leaving.get(box) ?? []) {
      if (target.parent === box.parent && !places.has(target)) places.set(target, child);
    }
  }
  return places;
}

/** What an edge says that a container says already, if that is all that it does. */
function restated(link: Link, places: Places): "holds" | "next" | "later" | "again" | undefined {
  const { source, target, edge, isBranch, isLoop } = link;
  if (!edge || (edge.condition && !isBranch)) return undefined;
  if (isWithin(target.parent, source))
    return target.listedAt === undefined || isBranch ? undefined : "holds";
  const { from, to } = lifted(link) ?? {};
  const [frame, start, end] = [
    from?.parent?.node,
    from && places.get(from)?.listedAt,
    to?.listedAt,
  ];
  if (frame?.order !== "ordered" || start === undefined || end === undefined) return undefined;
  if (end === start + 1 && !isLoop && (!isBranch || from === source)) return "next";
  if (isBranch) return undefined;
  if (end > start && !isLoop) return "later";
  const closesRound = !end && start === frame.children.length - 1;
  return closesRound && ["loop", "hub"].includes(frame.type) ? "again" : undefined;
}

/** The outermost container that this end of an edge stands for, as its last child or its first. */
function standsFor(link: Link, end: "source" | "target"): Box {
  const other = end === "source" ? link.target : link.source;
  let box = link[end];
  while (box.parent && box.listedAt !== undefined && !isWithin(other, box.parent)) {
    const isAtEdge =
      box.parent.node.order === "unordered"
        ? !link.isBranch
        : listedIn(box.parent).at(end === "source" ? -1 : 0) === box;
    if (!isAtEdge || (end === "source" && link.isBranch)) break;
    box = box.parent;
  }
  return box;
}

/** An edge's `outputKey` is its source's, so it stays there when the edge does not. */
export function leaveKeyAt(source: JsonObject, edge: JsonObject): void {
  const key = get(edge, "data", "outputKey");
  if (!key) return;
  put(source, config("outputKey"), key);
  put(edge, ["data", "outputKey"], undefined);
}

export function rewire(draft: Draft): void {
  const old = draft.scene.links.filter(
    (link) => link.edge && (link.source.parent || link.target.parent),
  );
  if (!old.length) return;
  const placesBefore = placesIn(draft.scene);
  const withTheirNew = (): [Structure, [Link, Link][]] => {
    const now = structureOf(draft.read());
    const byRaw = new Map(now.links.map((link) => [link.edge?.raw, link]));
    const pairs = old.map((was) => [was, byRaw.get(draft.edgeOf(was))]);
    return [now, pairs.filter((pair): pair is [Link, Link] => Boolean(pair[1]))];
  };

  for (const [was, link] of withTheirNew()[1]) keepEnds(draft, was, link);
  const [now, pairs] = withTheirNew();
  const places = placesIn(now);
  for (const [was, link] of pairs) {
    const said = restated(was, placesBefore);
    if (!said || restated(link, places) === said) continue;
    const edge = draft.edgeOf(was) as JsonObject;
    if (link.isBranch && !["true", "false"].includes(link.port))
      goOn(draft, edge, places.get(link.source));
    else {
      leaveKeyAt(link.source.node.raw, edge);
      draft.list("edges").splice(draft.list("edges").indexOf(edge), 1);
      draft.remark = "Edges that only drew the old order have been removed.";
    }
  }
}

function keepEnds(draft: Draft, was: Link, link: Link): void {
  const edge = draft.edgeOf(was) as JsonObject;
  for (const end of ["source", "target"] as const) {
    const [before, after] = [standsFor(was, end), standsFor(link, end)];
    // A child that is taken out of a fan-out takes its edges along.
    const hasLeft =
      was[end].parent?.node.order === "unordered" && link[end].parent?.key !== was[end].parent.key;
    const isThere = draft.list("nodes").includes(draft.nodeOf(before).raw);
    if (before === was[end] || before.key === after.key || hasLeft || !isThere) continue;
    if (end === "source") leaveKeyAt(link.source.node.raw, edge);
    edge[end] = before.node.id;
  }
}

/** A case or a guard that only went on cannot be left out, as another branch would take it. */
function goOn(draft: Draft, edge: JsonObject, child: Box | undefined): void {
  const siblings = child?.parent ? listedIn(child.parent) : [];
  const next = child && siblings[siblings.indexOf(child) + 1];
  edge.target = next?.node.id ?? freeName("noop", draft.read().byKey);
  if (!next) draft.list("nodes").push({ id: edge.target, type: "noop" });
}
