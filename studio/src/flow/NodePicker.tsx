/** Shows the palette at a point of the board, to choose the node that goes there. */
import { useLayoutEffect, useRef } from "react";
import type { Point } from "../model/geometry";
import type { PaletteEntry } from "../model/palette";
import { Palette } from "./Palette";

/** This has to agree with the style sheet. */
const SIZE = { width: 340, height: 440 };
const MARGIN = 8;

export interface NodeRequest {
  onScreen: Point;
  onPick: (entry: PaletteEntry) => void;
}

export function NodePicker({ onScreen, onPick, onClose }: NodeRequest & { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const pick = (entry: PaletteEntry) => {
    // While the dialog is open, the new node's field could not take the focus.
    dialog.current?.close();
    onClose();
    onPick(entry);
  };
  return (
    <dialog
      className="node-picker"
      aria-label="Add a node"
      ref={dialog}
      style={{
        left: Math.max(Math.min(onScreen.x, innerWidth - SIZE.width - MARGIN), 0),
        top: Math.max(Math.min(onScreen.y, innerHeight - SIZE.height - MARGIN), 0),
      }}
      onClose={onClose}
      onPointerDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <Palette label="Add a node" onPick={pick} />
    </dialog>
  );
}
