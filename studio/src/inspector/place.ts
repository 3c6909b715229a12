/** A control's hold on one place in the canvas. */
import { edit, type Problem, useEditor } from "../state/editor";
import { get, type Path, plain, put } from "../text/fields";
import type { Json } from "../text/json";

export interface ControlProps {
  path: Path;
  label: string;
  /** In a list, or under one of the user's keys, an empty value is still a value. */
  keepsEmpty?: boolean;
  placeholder?: string;
}

export function useValue(path: Path): Json | undefined {
  return useEditor((editor) => get(editor.scene.canvas.raw, ...path));
}

export function write(path: Path, value: Json | undefined): void {
  edit((draft) => put(draft.raw, path, value), JSON.stringify(path));
}

export function writeText({ path, keepsEmpty }: ControlProps, text: string): void {
  write(path, text || keepsEmpty ? text : undefined);
}

export function isUnder(found: Problem["path"] | undefined, path: Path): boolean {
  return plain(path).every((step, index) => found?.[index] === step);
}
