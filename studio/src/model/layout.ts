/**
 * Gives each node its size and position. The members of a container are laid out either
 * automatically or as the file says, and the container then fits itself around them.
 */
import { layOutInRows } from "./autoLayout";
import type { Canvas } from "./canvas";
import { groupBy } from "./collections";
import { betweenSiblings, type GraphEdge, type SiblingEdge } from "./edges";
import { boundsOf, minus, plus } from "./geometry";
import {
  flowsHorizontally,
  hasManualLayout,
  isTangled,
  lacksPosition,
  layOutAsStored,
} from "./manualLayout";
import { type GraphNode, withDescendants } from "./nodes";
import { CARD_WIDTH, HEADER_HEIGHT, headerWidth, labelBounds, PADDING, sizeCard } from "./sizes";

const EMPTY_CONTENTS = { x: 0, y: 0, width: CARD_WIDTH, height: 64 };
/** The header has a margin of its own, so less padding is needed below it. */
const TOP_PADDING = PADDING - 8;

/**
 * Placement says how far the file's positions count. With `tidy` they do unless some are missing
 * and the picture is tangled once those nodes are fitted in, as in an app that was imported.
 */
export type Placement = "tidy" | "stored" | "automatic";

/** Returns the containers whose positions were too tangled to keep. Null is the top level. */
export function layOut(
  topLevel: GraphNode[],
  edges: GraphEdge[],
  canvas: Canvas,
  placement: Placement,
): Set<GraphNode | null> {
  const redrawn = new Set<GraphNode | null>();
  const edgesByContainer = groupBy(
    edges.flatMap((edge) => betweenSiblings(edge) ?? []),
    ({ from }) => from.parent,
  );
  const isMostlyHorizontal = flowsHorizontally([...edgesByContainer.values()].flat(), canvas);
  const arrange = (container: GraphNode | null, members: GraphNode[]) => {
    const innerEdges = edgesByContainer.get(container) ?? [];
    for (const node of members) {
      if (node.isContainer) arrange(node, node.members);
    }
    const isManual = hasManualLayout(members);
    const isHorizontal = isManual && (flowsHorizontally(innerEdges, canvas) ?? isMostlyHorizontal);
    for (const node of members) {
      node.isHorizontal = Boolean(isHorizontal);
      if (!node.isContainer) sizeCard(node);
    }
    const usesPositions = isManual && placement !== "automatic";
    if (usesPositions) {
      layOutAsStored(members, innerEdges, canvas);
      const mayRedraw = placement === "tidy" && members.some(lacksPosition);
      if (mayRedraw && isTangled(innerEdges)) redrawn.add(container);
    }
    if (!usesPositions || redrawn.has(container)) layOutInRows(members, innerEdges);
    if (container) fitAroundMembers(container, innerEdges);
  };
  arrange(null, topLevel);

  // So far, each position is relative to the node's container.
  for (const node of topLevel.flatMap(withDescendants)) {
    if (node.parent) Object.assign(node, plus(node, node.parent));
  }
  return redrawn;
}

/** Sizes a container, and makes its members' positions relative to its corner. */
function fitAroundMembers(container: GraphNode, edges: SiblingEdge[]): void {
  const contents = container.members.length ? boundsOf(container.members) : EMPTY_CONTENTS;
  // An edge that goes back runs round the members, and needs room for its line and its label.
  const backEdges = edges.filter(({ from, to }) =>
    from.isHorizontal ? to.x <= from.x : to.y <= from.y,
  );
  const labels = backEdges.map(({ edge }) => labelBounds(edge.label));
  let roomBeside = Math.max(0, ...labels.map(({ width }) => 16 + width / 2));
  let roomAbove = backEdges.length ? 16 : 0;
  let roomBelow = backEdges.length ? 24 : 0;
  if (backEdges[0]?.from.isHorizontal) [roomBeside, roomAbove, roomBelow] = [12, 40, 32];
  const top = HEADER_HEIGHT + TOP_PADDING + roomAbove;
  container.width = Math.max(contents.width + 2 * (PADDING + roomBeside), headerWidth(container));
  container.height = top + contents.height + roomBelow + PADDING;
  const corner = { x: (container.width - contents.width) / 2, y: top };
  for (const node of container.members) Object.assign(node, plus(minus(node, contents), corner));
}
