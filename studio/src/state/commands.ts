/** These are the commands of the toolbar and the keyboard. */

import { Draft } from "../model/draft";
import { duplicate } from "../model/duplication";
import { storeAutoLayout } from "../model/moves";
import { remove } from "../model/removal";
import { boardHasKeyboard } from "./boardFocus";
import { edit, redo, undo, useEditor } from "./editor";
import { build, saveAndNotify } from "./file";
import { sendOrShowChat } from "./runs";

const IS_MAC = navigator.userAgent.includes("Mac");

export function deleteSelection(): void {
  const { selection } = useEditor.getState();
  edit((draft) => {
    remove(draft, selection);
    return [];
  });
}

export function duplicateSelection(): void {
  edit((draft) => duplicate(draft, useEditor.getState().selection));
}

let clipboard: { keys: string[]; from: Draft } | undefined;

function copySelection(): void {
  const { selection, text, graph } = useEditor.getState();
  clipboard = { keys: selection, from: new Draft(text, graph) };
}

function paste(): void {
  edit((draft) => clipboard && duplicate(draft, clipboard.keys, clipboard.from));
}

export function layOutAll(): void {
  edit(storeAutoLayout);
  useEditor.setState({ revealRequest: {} });
}

/** Returns the command for a key, unless the key is left to the browser. */
function commandFor(event: KeyboardEvent): (() => unknown) | undefined {
  const target = event.target as HTMLElement;
  const isForBoard = boardHasKeyboard();
  // A field that is not part of the canvas keeps the browser's own undo.
  const hasOwnUndo = target.matches("[data-own-undo]");
  const key = event.key.toLowerCase();
  // On a Mac, Ctrl and a letter edit the text of a field.
  if (!event.metaKey && (!event.ctrlKey || (IS_MAC && !isForBoard))) {
    return isForBoard && (key === "delete" || key === "backspace") ? deleteSelection : undefined;
  }
  if (key !== "s" && target.closest("dialog")) return undefined;
  switch (key) {
    case "s":
      return saveAndNotify;
    case "b":
      return build;
    case "enter":
      return sendOrShowChat;
    case "d":
      return duplicateSelection;
    case "c":
      return !isForBoard || getSelection()?.toString() ? undefined : copySelection;
    case "v":
      return isForBoard ? paste : undefined;
    case "z":
      if (hasOwnUndo) return undefined;
      return event.shiftKey ? redo : undo;
    case "y":
      return hasOwnUndo ? undefined : redo;
    default:
      return undefined;
  }
}

export function onKeyDown(event: KeyboardEvent): void {
  const command = commandFor(event);
  if (!command || event.altKey || event.isComposing || event.defaultPrevented) return;
  event.preventDefault();
  // Some fields take effect only when they lose the focus, and the command must see their text.
  const target = event.target as HTMLElement;
  if (target.matches("[data-commits-on-blur]")) {
    target.blur();
    target.focus();
  }
  command();
}
