/** What the toolbar and the keyboard do. */

import { Draft } from "../model/draft";
import { duplicate } from "../model/duplication";
import { remove } from "../model/edits";
import { tidy } from "../model/moves";
import { edit, redo, undo, useEditor } from "./editor";
import { build, save, useFile } from "./file";
import { tell } from "./notices";
import { startRun } from "./runs";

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

let copied: { keys: string[]; from: Draft } | undefined;

function copySelection(): void {
  const { selection, text, scene } = useEditor.getState();
  copied = { keys: selection, from: new Draft(text, scene) };
}

function paste(): void {
  edit((draft) => copied && duplicate(draft, copied.keys, copied.from));
}

export function layOutAll(): void {
  edit(tidy);
  useEditor.setState({ sought: {} });
}

export async function saveAndTell(): Promise<void> {
  if (await save()) tell(`Saved ${useFile.getState().file}`);
}

export function onKeyDown(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const isTyping = Boolean(target.closest("aside, dialog"));
  // What is not in the canvas has the browser's own undo.
  const canUndo = !target.matches("[data-own-undo]");
  const key = event.key.toLowerCase();
  const commands: Record<string, (() => unknown) | false> =
    event.ctrlKey || event.metaKey
      ? {
          s: saveAndTell,
          b: build,
          enter: startRun,
          d: duplicateSelection,
          c: !isTyping && !getSelection()?.toString() && copySelection,
          v: !isTyping && paste,
          z: canUndo && (event.shiftKey ? redo : undo),
          y: canUndo && redo,
        }
      : { delete: !isTyping && deleteSelection, backspace: !isTyping && deleteSelection };
  const command = Object.hasOwn(commands, key) && commands[key];
  if (!command || event.altKey || event.defaultPrevented) return;
  event.preventDefault();
  // Some of what is typed takes effect only when its field is left.
  if (target.matches("[data-on-leaving]")) {
    target.blur();
    target.focus();
  }
  command();
}
