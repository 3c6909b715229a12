/** Estimates sizes from the text, so that laying out needs no browser and no second pass. */
import { textAt, textsAt } from "../text/fields";
import { OUT_HANDLE } from "./edges";
import { ORIGIN, type Point, type Rect } from "./geometry";
import type { GraphNode, SourceHandle } from "./nodes";
import { summaryOf } from "./summary";

export const CARD_WIDTH = 224;
export const HEADER_HEIGHT = 44;
export const PADDING = 24;
export const GAP = 32;
export const ROW_GAP = 44;
export const COLUMN_GAP = 64;
const MAX_CARD_WIDTH = 360;
const MAX_LABEL_WIDTH = 190;
const LABEL_LINE_LENGTH = 28;
const MIN_LABEL_LINE_LENGTH = 3;
const MAX_CONTAINER_HEADER_WIDTH = 560;
const SUMMARY_HEIGHT = 40;
const MODEL_HEIGHT = 20;
const TOOL_ROW_HEIGHT = 22;
const TOOLS_PER_ROW = 2;
export const MAX_TOOLS_SHOWN = 2 * TOOLS_PER_ROW;
const CARDS_WITH_A_MODEL = ["llm", "roleplay"];
const HANDLE_ROW_HEIGHT = 28;
const HANDLE_GAP = 4;
/** Beside its label, a header has an icon, the root's flag and a badge or two. */
const HEADER_EXTRAS_WIDTH = 104;

/** The estimate errs on the wide side. Capitals and the letters of wide scripts count for more. */
function textWidth(text: string, fontSize: number): number {
  const start = text.slice(0, 80);
  const capitals = start.replace(/[^A-Zmw]/g, "").length;
  const wide = start.replace(/[ -\u2dff]/g, "").length;
  return Math.ceil((start.length * 0.58 + capitals * 0.2 + wide * 0.5) * fontSize);
}

function handleWidth({ label }: SourceHandle): number {
  return Math.min(textWidth(label, 11) + 16, 160);
}

/**
 * Returns the one or two lines of an edge's label. A long condition is broken before its first
 * operator, since what follows that is what tells the branches apart.
 */
export function labelLines(label: string): string[] {
  const lines = label.split("\n", 2);
  if (lines.length > 1 || textWidth(label, 11) + 16 <= MAX_LABEL_WIDTH) return lines;
  const operator = label.search(/ ([=!<>]=|[<>]|in|not in|and|or) /);
  const at = operator > 0 ? operator : label.lastIndexOf(" ", LABEL_LINE_LENGTH);
  return at > MIN_LABEL_LINE_LENGTH ? [label.slice(0, at), label.slice(at + 1)] : lines;
}

/** Returns the bounds of an edge's label around its centre. */
export function labelBounds(label: string, { x, y }: Point = ORIGIN): Rect {
  if (!label) return { x, y, width: 0, height: 0 };
  const lineWidths = labelLines(label).map((line) => textWidth(line, 11));
  const width = Math.min(Math.max(...lineWidths) + 16, MAX_LABEL_WIDTH);
  const height = 6 + 15 * lineWidths.length;
  return { x: x - width / 2, y: y - height / 2, width, height };
}

function hasNamedHandles(node: GraphNode): boolean {
  return node.handles.some((handle) => handle.id !== OUT_HANDLE);
}

export function headerWidth(node: GraphNode): number {
  const width = textWidth(node.entry.label, 13) + HEADER_EXTRAS_WIDTH;
  if (!node.isContainer) return Math.min(width, MAX_CARD_WIDTH);
  // A container has its summary in the header.
  return Math.min(width + textWidth(summaryOf(node), 11.5) + 8, MAX_CONTAINER_HEADER_WIDTH);
}

export function sizeCard(node: GraphNode): void {
  const handlesWidth = node.isHorizontal
    ? 0
    : node.handles.reduce((sum, handle) => sum + handleWidth(handle) + HANDLE_GAP, 16);
  // The output key stands to the right of the handle, so it has only half of the card.
  const outputKeyWidth = textWidth(textAt(node.entry.config, "outputKey"), 10.5) + 32;
  const keyRoom = node.isHorizontal ? 0 : Math.min(2 * outputKeyWidth, MAX_CARD_WIDTH);
  const footWidth = Math.max(handlesWidth, keyRoom);
  node.width = Math.ceil(Math.max(CARD_WIDTH, headerWidth(node), footWidth) / 8) * 8;

  node.height = HEADER_HEIGHT;
  if (!node.isAlias) node.height += bodyHeight(node);
  if (hasNamedHandles(node)) {
    node.height += HANDLE_ROW_HEIGHT * (node.isHorizontal ? node.handles.length : 1);
  }
}

/** This leaves room for what the compiler will say of the node, so that its answer moves nothing. */
function bodyHeight(node: GraphNode): number {
  const { type, config } = node.entry;
  let height = summaryOf(node) ? SUMMARY_HEIGHT : 0;
  if (CARDS_WITH_A_MODEL.includes(type)) height += MODEL_HEIGHT;
  if (type === "llm") {
    const shown = Math.min(new Set(textsAt(config, "tools")).size, MAX_TOOLS_SHOWN);
    height += TOOL_ROW_HEIGHT * Math.ceil(shown / TOOLS_PER_ROW);
  }
  return height;
}

/** Spreads the handles along the bottom of a node, or gives each a row if it is horizontal. */
export function placeHandles(node: GraphNode): void {
  const { handles } = node;
  if (node.isHorizontal) {
    for (const [index, handle] of handles.entries()) {
      const row = node.height - (handles.length - index - 0.5) * HANDLE_ROW_HEIGHT - HANDLE_GAP;
      const y = hasNamedHandles(node) ? row : targetHandleOffset(node).y;
      handle.offset = { x: node.width, y };
    }
    return;
  }
  const total = handles.reduce((sum, handle) => sum + handleWidth(handle), 0);
  const spare = (node.width - 16 - total) / handles.length;
  let left = 8;
  for (const handle of handles) {
    const width = handleWidth(handle) + spare;
    handle.offset = { x: left + width / 2, y: node.height };
    left += width;
  }
}

/** Returns the point at which edges enter a node, measured from its top left corner. */
export function targetHandleOffset({ isHorizontal, isContainer, width, height }: GraphNode): Point {
  if (!isHorizontal) return { x: width / 2, y: 0 };
  return { x: 0, y: isContainer ? height / 2 : HEADER_HEIGHT / 2 };
}
