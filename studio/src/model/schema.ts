/** Reading the format's JSON Schema, which the palette and the forms are made from. */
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
}

interface NodeType {
  type: string;
  description: string;
  group: string;
  config: Schema;
}

/** Without references. Of several types, a list is taken, or else the first that is not null. */
export function resolved(schema: Schema, root: Schema): Schema {
  const { $ref, anyOf, ...own } = schema;
  const inner = $ref
    ? root.$defs?.[$ref.replace("#/$defs/", "")]
    : (anyOf?.find((one) => one.type === "array") ?? anyOf?.find((one) => one.type !== "null"));
  return inner ? { ...resolved(inner, root), ...own } : own;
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

/** `outputKey` gives "Output key". */
export function titleOf(name: string): string {
  const words = name
    .replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replace(/\b(api|url|mcp|adk|llm)\b/g, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}
