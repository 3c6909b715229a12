/** Decides from the schema's annotations which fields of an object apply. */
import type { Schema } from "../model/schema";
import { asText, get, isEmpty, spelling } from "../text/fields";
import { isObject, type Json, newObject } from "../text/json";

export type Fields = [name: string, schema: Schema][];

/** Editors save empty and default values for the fields that nobody has set. */
export function isSet(value: Json | undefined, schema: Schema): boolean {
  if (schema["x-when-empty"] && value && typeof value === "object") return true;
  return !isEmpty(value) && value !== schema.default;
}

/** A form's state is all that decides which of its fields apply. */
export interface FormState {
  object: Json | undefined;
  fields: Fields;
  /** A condition may ask for these, beside the object's own fields. */
  facts: Record<string, boolean>;
  /** These alternatives are chosen, though they may still be empty. */
  chosen: string[];
}

export function meetsConditions(schema: Schema, form: FormState): boolean {
  return Object.entries(schema["x-only-if"] ?? {}).every(([name, wanted]) => {
    const other = form.fields.find(([known]) => known === name)?.[1] ?? {};
    const value = get(form.object, name);
    if (wanted === true) return form.facts[name] || isSet(value, other);
    if (wanted === false) return !isSet(value, other) && !form.chosen.includes(name);
    const text = asText(isEmpty(value) ? other.default : value).trim();
    return wanted.some((option) => option.toLowerCase() === text.toLowerCase());
  });
}

export function applies([name, schema]: Fields[0], form: FormState): boolean {
  if (schema.doNotSuggest || (schema["x-one-of"] && !form.chosen.includes(name))) return false;
  return meetsConditions(schema, form);
}

/** Returns the fields that would no longer apply if this one of a group were chosen. */
export function fieldsLostWith(chosen: string, group: Fields, form: FormState): Fields {
  const left = group.filter(([name]) => name !== chosen);
  const object = Object.assign(newObject(), isObject(form.object) ? form.object : {});
  for (const [name] of left) delete object[spelling(object, name)];
  const next = { ...form, object, chosen: [chosen] };
  return form.fields.filter(
    (field) => left.includes(field) || (applies(field, form) && !applies(field, next)),
  );
}

/** Returns the fields of the group of alternatives that this field is in, if it is in one. */
export function alternativesTo(schema: Schema, fields: Fields): Fields {
  const group = schema["x-one-of"]?.group;
  return group ? fields.filter(([, other]) => other["x-one-of"]?.group === group) : [];
}

/** Returns the alternative that is in use, or "" for none. `wanted` is the user's last choice. */
export function chosenAmong(group: Fields, object: Json | undefined, wanted?: string): string {
  const set = group.filter(([name, schema]) => isSet(get(object, name), schema));
  if (set.length) return (set.find(([name]) => name === wanted) ?? (set[0] as Fields[0]))[0];
  if (wanted !== undefined) return wanted;
  const [present, ...others] = group.filter(([name]) => get(object, name) !== undefined);
  if (present && !others.length) return present[0];
  const [name, schema] = group[0] as Fields[0];
  return schema["x-one-of"]?.neither ? "" : name;
}
