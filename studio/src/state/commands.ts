/** What the toolbar and the keyboard do. */
import { duplicate, remove } from "../model/edits";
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

export function layOutAll(): void {
  edit(tidy);
  useEditor.setState({ sought: {} });
}

export async function saveAndTell(): Promise<void> {
  if (await save()) tell(`Saved ${useFile.getState().file}`);
}

export function onKeyDown(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const isTyping = target.matches("input, textarea, select");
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
          z: canUndo && (event.shiftKey ? redo : undo),
          y: canUndo && redo,
        }
      : { delete: !isTyping && deleteSelection, backspace: !isTyping && deleteSelection };
  const command = Object.hasOwn(commands, key) && commands[key];
  if (!command || event.altKey) return;
  event.preventDefault();
  // A name that is being typed takes effect when its field is left.
  if (target.matches("[data-on-leaving]")) target.blur();
  command();
}
