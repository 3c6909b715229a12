/** Turns what has been typed in the fields of keys into the changes that a request carries. */
import type { KeyField } from "./types";

/** This has the text of each field that has been touched, or null if its key was unset. */
export type Typed = ReadonlyMap<string, string | null>;

export function textOf(key: KeyField, typed: Typed): string | null {
  return typed.has(key.name) ? (typed.get(key.name) ?? null) : key.text;
}

/** JSON is sent as it was typed, so a large number keeps its digits. */
function asSent(key: KeyField, text: string): [string, string] {
  return [key.name, key.isText ? JSON.stringify(text) : text];
}

/** Returns only what differs from the run's state. */
export function changesIn(keys: KeyField[], typed: Typed) {
  const values: [string, string][] = [];
  const unset: string[] = [];
  for (const key of keys) {
    const text = textOf(key, typed);
    if (text === key.text) continue;
    if (text === null) unset.push(key.name);
    else values.push(asSent(key, text));
  }
  return { values: Object.fromEntries(values), unset };
}

/** Returns the value of every key that has one. */
export function valuesIn(keys: KeyField[], typed: Typed): Record<string, string> {
  const texts = keys.map((key) => [key, textOf(key, typed)] as const);
  return Object.fromEntries(
    texts.flatMap(([key, text]) => (text === null ? [] : [asSent(key, text)])),
  );
}
