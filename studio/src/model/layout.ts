/** Where each box goes. A frame fits itself around its members, which are pinned or in rows. */

import { automatically } from "./autoLayout";
import type { Canvas } from "./canvas";
import { type Arrow, type Link, lifted } from "./edges";
import { around, minus, plus } from "./geometry";
import { asStored, isPinned, runsAcross } from "./manualLayout";
import { type Box, groupBy } from "./nodes";
import { CARD_WIDTH, HEADER, headerWidth, labelWidth, PADDING, sizeCard } from "./sizes";

export function layOut(top: Box[], links: Link[], canvas: Canvas, afresh: boolean): void {
  const arrowsIn = groupBy(
    links.flatMap((link) => lifted(link) ?? []),
    (arrow) => arrow.from.parent,
  );

  const arrange = (frame: Box | null, members: Box[]) => {
    const [arrows, isByHand] = [arrowsIn.get(frame) ?? [], !afresh && isPinned(members)];
    const isAcross = isByHand && runsAcross(arrows, canvas);
    for (const box of members) {
      box.isAcross = isAcross;
      if (box.isFrame) arrange(box, box.members);
      else sizeCard(box);
    }
    if (isByHand) asStored(members, arrows, canvas);
    else automatically(members, arrows);
    if (frame) fitAround(frame, arrows);
  };
  arrange(null, top);
  const waiting = [...top];
  for (const frame of waiting) {
    for (const box of frame.members) waiting.push(Object.assign(box, plus(box, frame)));
  }
}

/** Leaves the members' positions counted from the frame's corner. */
function fitAround(frame: Box, arrows: Arrow[]): void {
  const inside = frame.members.length
    ? around(frame.members)
    : { x: 0, y: 0, width: CARD_WIDTH, height: 64 };
  const back = arrows.filter(({ from, to }) => (from.isAcross ? to.x <= from.x : to.y <= from.y));
  const room = Math.max(0, ...back.map(({ link }) => 16 + labelWidth(link.label) / 2));
  frame.width = Math.max(inside.width + 2 * (PADDING + room), headerWidth(frame));
  frame.height = HEADER + inside.height + 2 * PADDING - 8 + (back.length ? 40 : 0);
  const corner = {
    x: (frame.width - inside.width) / 2,
    y: HEADER + PADDING - 8 + (back.length ? 16 : 0),
  };
  for (const box of frame.members) Object.assign(box, plus(minus(box, inside), corner));
}
