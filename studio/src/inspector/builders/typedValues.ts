/** Converts a default or a choice when its field gets another type. */
import { get, type Path, put, sourceAt } from "../../text/fields";
import { type Json, type JsonObject, typed } from "../../text/json";

/** Returns the JSON Schema type that a value has. */
export function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/**
 * Takes a value's JSON text, so that a long number keeps its digits. It returns nothing if the
 * value cannot have that type, and the compiler then reports it.
 */
export function converted(source: string, type: string): Json | undefined {
  const value = JSON.parse(source);
  if (value === null) return undefined;
  const text: string = typeof value === "string" ? value : source;
  if (type === "string") return text;
  try {
    const found = typeOf(JSON.parse(text));
    const fits = found === type || (found === "integer" && type === "number");
    return fits ? typed(text.trim()) : undefined;
  } catch {
    return undefined;
  }
}

/** Converts the `default` and each of the `enum` of the object at this path. */
export function convertValues(raw: JsonObject, path: Path, type: string): void {
  const choices = get(raw, ...path, "enum");
  const indexes = Array.isArray(choices) ? [...choices.keys()] : [];
  for (const at of [[...path, "default"], ...indexes.map((index) => [...path, "enum", index])]) {
    const source = sourceAt(raw, at);
    const value = source && get(raw, ...at) !== undefined ? converted(source, type) : undefined;
    if (value !== undefined) put(raw, at, value);
  }
}
