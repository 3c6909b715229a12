/** A canvas as it is drawn. */

import type { Canvas } from "./canvas";
import { type Route, routesOf } from "./edgeRouting";
import { type Link, linksOf, nextLinks } from "./edges";
import { centre } from "./geometry";
import { layOut } from "./layout";
import { type Box, type Boxes, boxesOf, drawBranchesInside, groupBy, withAllInside } from "./nodes";
import { spreadPorts } from "./sizes";

export interface Structure {
  canvas: Canvas;
  boxes: Boxes;
  /** The boxes that are in no frame, the root first. */
  top: Box[];
  links: Link[];
}

export interface Scene extends Structure {
  /** Each frame before what is in it. */
  inOrder: Box[];
  routes: Map<Link, Route>;
}

export function structureOf(canvas: Canvas): Structure {
  const boxes = boxesOf(canvas);
  const links = linksOf(canvas, boxes);
  // Where an edge leads to a condition's child, that stands for it.
  const entered = new Set(links.map((link) => link.target));
  for (const box of boxes.values())
    if (box.isEcho && !box.parent && !entered.has(box)) boxes.delete(box.key);
  drawBranchesInside(boxes, links, canvas.rootId);
  const leaving = groupBy(links, (link) => link.source);
  const all = [...boxes.values()];
  const isRoot = (box: Box) => Number(box.key === canvas.rootId);
  return {
    canvas,
    boxes,
    top: all.filter((box) => !box.parent).sort((a, b) => isRoot(b) - isRoot(a)),
    links: [...links, ...all.flatMap((frame) => nextLinks(frame, leaving))],
  };
}

/** `afresh` pays no heed to the positions in the file. */
export function sceneOf(canvas: Canvas, afresh = false): Scene {
  const structure = structureOf(canvas);
  layOut(structure.top, structure.links, canvas, afresh);
  const links = structure.links.filter((link) => link.kind !== "above");
  const inOrder = structure.top.flatMap(withAllInside);
  const leaving = groupBy(links, (link) => link.source);
  for (const box of inOrder) orderPorts(box, leaving.get(box) ?? []);
  return { ...structure, links, inOrder, routes: routesOf(links, inOrder) };
}

/** As their targets stand from left to right, so that branches do not cross. */
function orderPorts(box: Box, links: Link[]): void {
  const aim = (id: string) => {
    const link = links.find((one) => one.port === id);
    if (!link) return Number.MAX_VALUE;
    // One that goes back, or round the others, does so on the right if it is a tie.
    const [side, way] = box.isAcross ? (["y", "x"] as const) : (["x", "y"] as const);
    return centre(link.target)[side] + Number(link.kind === "next" || link.target[way] <= box[way]);
  };
  box.ports.sort((a, b) => aim(a.id) - aim(b.id));
  spreadPorts(box);
}
