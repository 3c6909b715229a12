/** Edits a list, with a row for each item. */

import { ArrowUp, Plus, X } from "lucide-react";
import type { MouseEvent } from "react";
import { flushSync } from "react-dom";
import { resolved } from "../model/schema";
import { edit, useSchema } from "../state/editor";
import { get, put } from "../text/fields";
import { isObject, type Json, newObject } from "../text/json";
import { IconButton } from "../widgets";
import type { HolderProps } from "./fieldValues";
import { useValue, write } from "./fieldValues";

/** After a click, this button focuses the new row, which comes right before it. */
export function AddButton({ to, onClick }: { to: string; onClick: () => void }) {
  const add = ({ currentTarget }: MouseEvent) => {
    flushSync(onClick);
    const field =
      currentTarget.previousElementSibling?.querySelector<HTMLElement>("input, textarea, select");
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  };
  return (
    <button type="button" className="add" aria-label={`Add to ${to}`} onClick={add}>
      <Plus size={13} /> Add
    </button>
  );
}

export function List({ path, label, schema, Member }: HolderProps) {
  const value = useValue(path);
  const inner = resolved(schema, useSchema());
  const blank = () => (inner.properties ? newObject() : "");
  const change = (index: number, item: Json | undefined) =>
    edit((draft) => put(draft.raw, [...path, index], item));
  const moveUp = (index: number) =>
    edit((draft) => {
      const list = get(draft.raw, ...path) as Json[];
      list.splice(index - 1, 0, ...list.splice(index, 1));
    });
  if (typeof value === "string") {
    return (
      <>
        <Member path={path} label={`${label} 1`} schema={inner} />
        <AddButton to={label} onClick={() => write(path, value ? [value, blank()] : [blank()])} />
      </>
    );
  }
  const items = Array.isArray(value) ? value : [];
  return (
    <>
      {[...items.keys()].map((index) => (
        <div className="row" key={index}>
          {inner.properties && isObject(items[index]) ? (
            <fieldset className="wide entry" aria-label={`${label} ${index + 1}`}>
              <Member path={[...path, index]} label={label} schema={inner} />
            </fieldset>
          ) : (
            <div className="wide">
              <Member
                path={[...path, index]}
                label={`${label} ${index + 1}`}
                schema={inner}
                keepsEmpty
              />
            </div>
          )}
          <IconButton
            icon={ArrowUp}
            label="Move up"
            disabled={!index}
            onClick={() => moveUp(index)}
          />
          <IconButton icon={X} label="Remove" onClick={() => change(index, undefined)} />
        </div>
      ))}
      <AddButton to={label} onClick={() => change(items.length, blank())} />
    </>
  );
}
