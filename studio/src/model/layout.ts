/**
 * Gives each node its size and position. The members of a container are laid out either
 * automatically or as the file says, and the container then fits itself around them.
 */
import { layOutInRows } from "./autoLayout";
import type { Canvas } from "./canvas";
import { groupBy } from "./collections";
import { betweenSiblings, type GraphEdge, type SiblingEdge } from "./edges";
import { boundsOf, minus, plus } from "./geometry";
import { flowsHorizontally, hasManualLayout, layOutAsStored } from "./manualLayout";
import { type GraphNode, withDescendants } from "./nodes";
import { CARD_WIDTH, HEADER_HEIGHT, headerWidth, labelWidth, PADDING, sizeCard } from "./sizes";

const EMPTY_CONTENTS = { x: 0, y: 0, width: CARD_WIDTH, height: 64 };
/** The header has a margin of its own, so less padding is needed below it. */
const TOP_PADDING = PADDING - 8;

export function layOut(
  topLevel: GraphNode[],
  edges: GraphEdge[],
  canvas: Canvas,
  ignorePositions: boolean,
): void {
  const edgesByContainer = groupBy(
    edges.flatMap((edge) => betweenSiblings(edge) ?? []),
    ({ from }) => from.parent,
  );
  const arrange = (container: GraphNode | null, members: GraphNode[]) => {
    const innerEdges = edgesByContainer.get(container) ?? [];
    const isManual = !ignorePositions && hasManualLayout(members);
    const isHorizontal = isManual && flowsHorizontally(innerEdges, canvas);
    for (const node of members) {
      node.isHorizontal = isHorizontal;
      if (node.isContainer) arrange(node, node.members);
      else sizeCard(node);
    }
    if (isManual) layOutAsStored(members, innerEdges, canvas);
    else layOutInRows(members, innerEdges);
    if (container) fitAroundMembers(container, innerEdges);
  };
  arrange(null, topLevel);

  // So far, each position is relative to the node's container.
  for (const node of topLevel.flatMap(withDescendants)) {
    if (node.parent) Object.assign(node, plus(node, node.parent));
  }
}

/** Sizes a container, and makes its members' positions relative to its corner. */
function fitAroundMembers(container: GraphNode, edges: SiblingEdge[]): void {
  const contents = container.members.length ? boundsOf(container.members) : EMPTY_CONTENTS;
  // An edge that goes back runs round the members, and needs room for its line and its label.
  const backEdges = edges.filter(({ from, to }) =>
    from.isHorizontal ? to.x <= from.x : to.y <= from.y,
  );
  const roomBeside = Math.max(0, ...backEdges.map(({ edge }) => 16 + labelWidth(edge.label) / 2));
  const roomAbove = backEdges.length ? 16 : 0;
  const roomBelow = backEdges.length ? 24 : 0;
  const top = HEADER_HEIGHT + TOP_PADDING + roomAbove;
  container.width = Math.max(contents.width + 2 * (PADDING + roomBeside), headerWidth(container));
  container.height = top + contents.height + roomBelow + PADDING;
  const corner = { x: (container.width - contents.width) / 2, y: top };
  for (const node of container.members) Object.assign(node, plus(minus(node, contents), corner));
}
