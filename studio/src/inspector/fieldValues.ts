/** Lets a control read and write the value at one path of the canvas. */
import type { ComponentType } from "react";
import type { Schema } from "../model/schema";
import { edit, type Problem, useEditor } from "../state/editor";
import { asText, get, type Path, plain, put, sourceAt, textAt } from "../text/fields";
import type { Json } from "../text/json";

export interface ControlProps {
  path: Path;
  label: string;
  /** In a list, or under one of the user's keys, an empty value is still a value. */
  keepsEmpty?: boolean;
  placeholder?: string;
}

export type FieldProps = ControlProps & {
  schema: Schema;
  isMain?: boolean;
  /** This field of the same object takes the parameters of what is chosen here. */
  argumentsField?: string;
};

/** A list or an object is given the component for its members, which may hold lists in turn. */
export type HolderProps = FieldProps & { Member: ComponentType<FieldProps> };

export function useValue(path: Path): Json | undefined {
  return useEditor((editor) => get(editor.graph.canvas.raw, ...path));
}

export function write(path: Path, value: Json | undefined): void {
  edit((draft) => put(draft.raw, path, value), JSON.stringify(path));
}

/** Returns the value as text. A text area turns CRLF into LF, and `writeText` turns it back. */
export function useText(path: Path): string {
  return useEditor((editor) => textAt(editor.graph.canvas.raw, ...path)).replaceAll("\r\n", "\n");
}

// A field that is emptied stays until it is left, so that retyping keeps its place and spelling.
let emptied: Path | undefined;

export function writeText({ path, keepsEmpty }: ControlProps, text: string): void {
  const usesCrlf = asText(valueAt(path)).includes("\r\n");
  emptied = text || keepsEmpty ? undefined : path;
  write(path, usesCrlf ? text.replaceAll("\n", "\r\n") : text);
}

/** Removes the field that was last emptied, once it has lost the focus. */
export function dropEmptied(): void {
  if (emptied && valueAt(emptied) === "") write(emptied, undefined);
  emptied = undefined;
}

export function valueAt(path: Path): Json | undefined {
  return get(useEditor.getState().graph.canvas.raw, ...path);
}

/** Tells whether a problem's path is `path`, or leads to something inside it. */
export function isUnder(found: Problem["path"] | undefined, path: Path): boolean {
  return plain(path).every((step, index) => found?.[index] === step);
}

/** Returns a string as itself, and any other value as the file spells it. */
export function shownAt(path: Path): string {
  const value = valueAt(path);
  return typeof value === "string" ? value : sourceAt(useEditor.getState().graph.canvas.raw, path);
}
