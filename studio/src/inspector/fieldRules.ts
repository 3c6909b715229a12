/** Decides from the schema's annotations which fields of an object apply. */
import type { Schema } from "../model/schema";
import { asText, get, isEmpty } from "../text/fields";
import type { Json } from "../text/json";

export type Fields = [name: string, schema: Schema][];

/** Editors save empty and default values for the fields that nobody has set. */
export function isSet(value: Json | undefined, schema: Schema): boolean {
  if (schema["x-when-empty"] && value && typeof value === "object") return true;
  return !isEmpty(value) && value !== schema.default;
}

/** The facts are true or false. They stand in for a field that is chosen and not yet filled in. */
export function applies(
  schema: Schema,
  object: Json | undefined,
  fields: Fields,
  facts: Record<string, boolean>,
): boolean {
  if (schema.doNotSuggest) return false;
  return Object.entries(schema["x-only-if"] ?? {}).every(([name, wanted]) => {
    const other = fields.find(([known]) => known === name)?.[1] ?? {};
    const value = get(object, name);
    if (typeof wanted === "boolean") return (facts[name] || isSet(value, other)) === wanted;
    const text = asText(isEmpty(value) ? other.default : value).trim();
    return wanted.some((option) => option.toLowerCase() === text.toLowerCase());
  });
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
