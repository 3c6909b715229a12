/** Edits a list, with a row for each item. */
import { ArrowUp, X } from "lucide-react";
import type { KeyboardEvent } from "react";
import { resolved, type Schema } from "../model/schema";
import { edit, useSchema } from "../state/editor";
import { get, isEmpty, put } from "../text/fields";
import { isObject, type Json, keepingDigits, newObject } from "../text/json";
import { IconButton } from "../widgets";
import { AddButton, Checkbox } from "./fieldParts";
import { type FieldProps, type HolderProps, useValue, write } from "./fieldValues";

export function List({ path, label, schema, Member }: HolderProps) {
  const value = useValue(path);
  // What the list's annotations say of its values holds for each item.
  const { format, "x-picker": picker, "x-role": role, "x-labels": labels } = schema;
  const inherited: Schema = { format, "x-picker": picker, "x-role": role, "x-labels": labels };
  const inner = { ...inherited, ...resolved(schema.items ?? {}, useSchema()) };
  const isWords = schema["x-control"] === "words";
  const isOneText = typeof value === "string" && value !== "";
  const listed = Array.isArray(value) ? value : [];
  const items = isOneText ? [value] : listed;

  const blank = () => {
    if (schema["x-control"] === "messages") return Object.assign(newObject(), { role: "user" });
    return inner.properties ? newObject() : "";
  };
  const add = () =>
    edit((draft) => {
      if (isOneText) put(draft.raw, path, [value, blank()]);
      else put(draft.raw, [...path, items.length], blank());
    });
  const pathTo = (index: number) => (isOneText ? path : [...path, index]);
  const moveUp = (index: number) =>
    edit((draft) => {
      const list = keepingDigits(get(draft.raw, ...path) as Json[]);
      list.splice(index - 1, 0, ...list.splice(index, 1));
    });
  // Enter in the last word begins another.
  const onKeyDown = (event: KeyboardEvent) => {
    const field = event.target as HTMLInputElement;
    const next = field.closest(".row")?.nextElementSibling;
    if (event.key !== "Enter" || event.nativeEvent.isComposing || !field.value) return;
    event.preventDefault();
    if (next instanceof HTMLButtonElement) next.click();
  };

  return (
    <div className={isWords ? "words" : "list"} onKeyDownCapture={isWords ? onKeyDown : undefined}>
      {[...items.keys()].map((index) => {
        const name = `${label} ${index + 1}`;
        const member = (
          <Member path={pathTo(index)} label={name} schema={inner} keepsEmpty={!isOneText} />
        );
        const buttons = (
          <>
            {!isWords && index > 0 && (
              <IconButton icon={ArrowUp} label={`Move ${name} up`} onClick={() => moveUp(index)} />
            )}
            <IconButton
              icon={X}
              label={`Remove ${name}`}
              onClick={() => edit((draft) => put(draft.raw, pathTo(index), undefined))}
            />
          </>
        );
        if (inner.properties && isObject(items[index])) {
          return (
            <fieldset className="entry item" aria-label={name} key={index}>
              {member}
              <div className="corner">{buttons}</div>
            </fieldset>
          );
        }
        return (
          <div className="row" key={index}>
            <div className="wide">{member}</div>
            {buttons}
          </div>
        );
      })}
      <AddButton to={label} onClick={add} />
      <WhenEmpty path={path} label={label} schema={schema} />
    </div>
  );
}

/** Offers an empty list or object, for a field in which that means something. */
export function WhenEmpty({ path, schema }: FieldProps) {
  const value = useValue(path);
  const meaning = schema["x-when-empty"];
  if (!meaning || !isEmpty(value)) return null;
  const empty = schema.type === "array" ? [] : newObject();
  return (
    <Checkbox
      label={meaning}
      isChecked={Boolean(value)}
      onChange={(isChecked) => write(path, isChecked ? empty : undefined)}
    />
  );
}
