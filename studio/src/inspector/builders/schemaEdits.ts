/** Reads and changes a JSON Schema in a canvas. Keywords that are not named here are left alone. */
import { get, type Path, put, textsAt } from "../../text/fields";
import { isObject, type Json, type JsonObject, namesIn, newObject } from "../../text/json";
import { convertValues, typeOf } from "./typedValues";

/** A schema of this shape has no one type, so it is edited as JSON. */
export const OTHER_SHAPE = "other";
export const LIST_OF = "array of ";
const COMBINERS = ["$ref", "anyOf", "oneOf", "allOf", "const"];
/** These keywords describe an object, and move into or out of a list with it. */
const OBJECT_KEYWORDS = ["properties", "required", "additionalProperties", "propertyOrdering"];
const EDITED_KEYWORDS = ["type", "description", "enum", "items", "properties", "required"];

/** Returns the schema's type, or "" if it allows any. Whether it also allows null is left out. */
export function typeIn(schema: Json | undefined): string {
  if (schema === undefined) return "";
  if (!isObject(schema) || COMBINERS.some((keyword) => keyword in schema)) return OTHER_SHAPE;
  const [type, ...others] = textsAt(schema, "type").filter((name) => name !== "null");
  if (others.length) return OTHER_SHAPE;
  if (type) return type.toLowerCase();
  if ("properties" in schema) return "object";
  if ("items" in schema) return "array";
  const types = new Set(Array.isArray(schema.enum) ? schema.enum.map(typeOf) : []);
  return types.size === 1 ? ([...types][0] as string) : "";
}

/** Returns the type, and for a list that of its items too, as in "array of string". */
export function shapeOf(schema: Json | undefined): string {
  const type = typeIn(schema);
  return type === "array" ? LIST_OF + typeIn(get(schema, "items")) : type;
}

/** Returns the keywords that have no control, and that the builder keeps as they are. */
export function otherKeywords(schema: Json | undefined): string[] {
  return isObject(schema) ? namesIn(schema).filter((name) => !EDITED_KEYWORDS.includes(name)) : [];
}

/** Gives the schema another shape. Its fields and choices go along where they still have a place. */
export function setShape(raw: JsonObject, path: Path, shape: string): void {
  const [wasList, isList] = [typeIn(get(raw, ...path)) === "array", shape.startsWith(LIST_OF)];
  const type = shape.replace(LIST_OF, "");
  if (!isObject(get(raw, ...path))) put(raw, path, newObject());
  const outer = get(raw, ...path) as JsonObject;
  for (const keyword of COMBINERS) delete outer[keyword];
  // The values are converted first, as their digits are known only in their old place.
  convertValues(raw, wasList ? [...path, "items"] : path, type);
  const from = wasList && isObject(outer.items) ? outer.items : outer;
  if (isList && !isObject(outer.items)) outer.items = newObject();
  const to = isList ? (outer.items as JsonObject) : outer;
  if (!isList) delete outer.items;

  const keeps = type === "object" ? OBJECT_KEYWORDS : [];
  const hasChoices = ["string", "integer", "number", ""].includes(type);
  for (const keyword of [...OBJECT_KEYWORDS, "enum"]) {
    const value = from[keyword];
    const isKept = keyword === "enum" ? hasChoices : keeps.includes(keyword);
    if (value === undefined || (isKept && from === to)) continue;
    delete from[keyword];
    if (isKept) to[keyword] = value;
  }
  setType(to, type);
  if (!isList) return;
  setType(outer, "array");
  if (type !== "array") delete to.items;
  for (const keyword of COMBINERS) delete to[keyword];
}

function setType(schema: JsonObject, type: string): void {
  if (!type) delete schema.type;
  else schema.type = textsAt(schema, "type").includes("null") ? [type, "null"] : type;
}

export function addField(raw: JsonObject, path: Path, name: string): void {
  if (!get(raw, ...path, "type")) put(raw, [...path, "type"], "object");
  put(raw, [...path, "properties", { key: name }], Object.assign(newObject(), { type: "string" }));
  setRequired(raw, path, name, true);
}

export function setRequired(raw: JsonObject, path: Path, name: string, isRequired: boolean): void {
  const others = textsAt(raw, ...path, "required").filter((other) => other !== name);
  const names = isRequired ? [...others, name] : others;
  put(raw, [...path, "required"], names.length ? names : undefined);
}

/** Takes a field's name out of the lists that name it. */
export function removeMentions(raw: JsonObject, path: Path, name: string): void {
  for (const keyword of ["required", "propertyOrdering"]) {
    const index = textsAt(raw, ...path, keyword).indexOf(name);
    if (index >= 0) put(raw, [...path, keyword, index], undefined);
  }
}
