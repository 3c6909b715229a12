/** Reads the format's JSON Schema, from which the palette and the forms are made. */
import { get } from "../text/fields";
import type { Json } from "../text/json";

export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  allOf?: { if: Json; then: Schema }[];
  type?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema;
  description?: string;
  default?: Json;
  examples?: string[];
  format?: string;
  doNotSuggest?: boolean;
  "x-group"?: string;
  title?: string;
  // The compiler's `form_hints.py` explains each of these keywords.
  "x-sections"?: string[];
  "x-section"?: string;
  "x-only-if"?: Record<string, boolean | string[]>;
  "x-only-fields"?: string[];
  "x-one-of"?: { group: string; option: string; neither: string };
  "x-picker"?: string;
  "x-role"?: string;
  "x-keys-from"?: string;
  "x-labels"?: Record<string, string>;
  "x-when-empty"?: string;
  "x-control"?: string;
  /** `resolved` sets this if one of the alternatives is a string. */
  allowsText?: boolean;
}

interface NodeType {
  type: string;
  description: string;
  group: string;
  config: Schema;
}

/** Follows references. Of several types it takes a list, or else the first that is not null. */
export function resolved(schema: Schema, root: Schema): Schema {
  const { $ref, anyOf, ...rest } = schema;
  const inner = $ref
    ? root.$defs?.[$ref.replace("#/$defs/", "")]
    : (anyOf?.find((option) => option.type === "array") ??
      anyOf?.find((option) => option.type !== "null"));
  if (!inner) return rest;
  const allowsText = anyOf?.some((option) => option.type === "string");
  return { ...(allowsText && { allowsText }), ...resolved(inner, root), ...rest };
}

export function definition(name: string, root: Schema): Schema {
  return root.$defs?.[name] ?? {};
}

export function nodeTypes(root: Schema): NodeType[] {
  return (definition("NodeEntry", root).allOf ?? []).map((rule) => ({
    type: get(rule.if, "properties", "type", "const") as string,
    description: rule.then.description ?? "",
    group: rule.then["x-group"] ?? "",
    config: resolved(rule.then.properties?.data?.properties?.config ?? {}, root),
  }));
}

/** Turns a field's name into a title, such as "Output key" for `outputKey`. */
export function titleOf(name: string): string {
  const words = name
    .replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replace(/\b(api|url|mcp|adk|llm|http|json)\b/g, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}
