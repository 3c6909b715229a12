/** Reads and writes the format's fields, whichever way a file spells them. */
import {
  digitsAt,
  excerpt,
  isObject,
  type Json,
  type JsonObject,
  keepingDigits,
  newObject,
} from "./json";

/** A step is a field, an index, or one of the user's own keys, which has only one spelling. */
type Step = string | number | { key: string };
export type Path = Step[];

/** Returns the path as the compiler writes it. */
export function plain(path: Path): (string | number)[] {
  return path.map((step) => (typeof step === "object" ? step.key : step));
}

function memberName(holder: Json, step: Step): string | number {
  if (typeof step === "string") return spelling(holder, step);
  return typeof step === "number" ? step : step.key;
}

/** Returns the name under which the object has this field: as given, or in snake_case. */
export function spelling(object: Json | undefined, name: string): string {
  const snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return isObject(object) && isEmpty(object[name]) && snake in object ? snake : name;
}

export function isEmpty(value: Json | undefined): boolean {
  if (value === undefined || value === null || value === "") return true;
  return typeof value === "object" && !Object.keys(value).length;
}

export function get(value: Json | undefined, ...path: Path): Json | undefined {
  return path.reduce<Json | undefined>((outer, step) => {
    if (typeof step === "number") return Array.isArray(outer) ? outer[step] : undefined;
    return isObject(outer) ? outer[memberName(outer, step)] : undefined;
  }, value);
}

export function asText(value: Json | undefined): string {
  return value === undefined || typeof value === "object" ? "" : String(value);
}

/** Unlike `asText`, it gives a large integer with all its digits. */
export function textAt(value: Json | undefined, ...path: Path): string {
  const found = get(value, ...path);
  const step = path.at(-1);
  if (!Number.isInteger(found) || Number.isSafeInteger(found) || step === undefined) {
    return asText(found);
  }
  const holder = get(value, ...path.slice(0, -1)) as JsonObject | Json[];
  return digitsAt(holder, memberName(holder, step)) ?? asText(found);
}

/** Returns a list of strings. A single string stands for a list of one. */
export function textsAt(value: Json | undefined, ...path: Path): string[] {
  const found = get(value, ...path);
  return Array.isArray(found)
    ? found.map((_, index) => textAt(found, index))
    : [textAt(value, ...path)].filter(Boolean);
}

/**
 * Sets a value, and makes the objects on the way to it. `undefined` removes the field, and any
 * field around it that is then empty.
 */
export function put(holder: JsonObject | Json[], path: Path, value: Json | undefined): void {
  const [step, ...rest] = path as [Step, ...Path];
  const members = holder as Record<string | number, Json>;
  const name = memberName(holder, step);
  if (!rest.length) {
    if (value !== undefined) members[name] = value;
    else if (Array.isArray(holder)) keepingDigits(holder).splice(name as number, 1);
    else delete members[name];
    return;
  }
  let inner = members[name];
  if (typeof inner !== "object" || !inner || Array.isArray(inner) !== Number.isInteger(rest[0])) {
    if (value === undefined) return;
    inner = members[name] = Number.isInteger(rest[0]) ? [] : newObject();
  }
  put(inner, rest, value);
  if (isEmpty(inner) && typeof step === "string") delete members[name];
}

/** Returns the first of `stem`, `stem_2`, `stem_3` and so on that is free. */
export function freeName(stem: string, taken: { has(name: string): boolean }): string {
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}_${number}`;
  return name;
}

/** Returns the JSON text that the file has at this path, or nothing if it has none. */
export function sourceAt(root: Json, path: Path): string {
  const holder = get(root, ...path.slice(0, -1));
  return typeof holder === "object" && holder
    ? excerpt(holder, memberName(holder, path.at(-1) as Step))
    : "";
}
