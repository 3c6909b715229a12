/** Sizes are worked out from the text, so that laying out needs no browser and no second pass. */
import { textAt } from "../text/fields";
import { OUT } from "./edges";
import type { Point } from "./geometry";
import type { Box } from "./nodes";
import { summaryOf } from "./summary";

export const CARD_WIDTH = 224;
export const HEADER = 44;
export const PADDING = 24;
export const [GAP, ROW_GAP] = [32, 44];
const WIDEST = 360;
const [SUMMARY, PORTS, PORT_GAP] = [40, 28, 4];

/** On the wide side for the interface's font. A letter of a wide script counts twice. */
function widthOf(text: string, fontSize: number): number {
  const start = text.slice(0, 80);
  const capitals = start.replace(/[^A-Zmw]/g, "").length;
  const wide = start.replace(/[ -\u2dff]/g, "").length;
  return Math.ceil((start.length * 0.58 + capitals * 0.2 + wide * 0.5) * fontSize);
}

function portWidth(label: string): number {
  return Math.min(widthOf(label, 11) + 16, 160);
}

export function labelWidth(label: string): number {
  return label
    ? Math.min(Math.max(...label.split("\n", 2).map((line) => widthOf(line, 11))) + 16, 220)
    : 0;
}

function hasNamedPorts(box: Box): boolean {
  return box.ports.some((port) => port.id !== OUT);
}

/** The icon, the label, and room for a number, the root's flag and a badge. */
export function headerWidth(box: Box): number {
  const summary = box.isFrame ? widthOf(summaryOf(box), 11.5) + 8 : 0;
  return Math.min(widthOf(box.node.label, 13) + summary + 104, box.isFrame ? 560 : WIDEST);
}

export function sizeCard(box: Box): void {
  const ports = box.isAcross
    ? 0
    : box.ports.reduce((sum, port) => sum + portWidth(port.label) + PORT_GAP, 16);
  // The key that it writes stands to the right of the handle.
  const writes = Math.min(2 * (textAt(box.node.config, "outputKey").length * 6.1 + 32), WIDEST);
  const hasSummary = !box.isEcho && Boolean(summaryOf(box));
  box.width = Math.ceil(Math.max(CARD_WIDTH, headerWidth(box), ports, writes) / 8) * 8;
  box.height =
    HEADER +
    (hasSummary ? SUMMARY : 0) +
    (hasNamedPorts(box) ? PORTS * (box.isAcross ? box.ports.length : 1) : 0);
}

/** Named ports share out the card's width in their order, or have a line each at its foot. */
export function spreadPorts(box: Box): void {
  const widths = box.ports.map((port) => portWidth(port.label));
  const spare = (box.width - 16 - widths.reduce((a, b) => a + b, 0)) / widths.length;
  let left = 8;
  for (const [index, port] of box.ports.entries()) {
    const width = (widths[index] as number) + spare;
    const line = box.height - (box.ports.length - index - 0.5) * PORTS - PORT_GAP;
    port.at = box.isAcross
      ? { x: box.width, y: hasNamedPorts(box) ? line : entryOf(box).y }
      : { x: left + width / 2, y: box.height };
    left += width;
  }
}

/** Where links come in, from the box's corner. */
export function entryOf({ isAcross, isFrame, width, height }: Box): Point {
  return isAcross ? { x: 0, y: isFrame ? height / 2 : HEADER / 2 } : { x: width / 2, y: 0 };
}
