/** Reads the server's JSON without rounding its integers, and writes values for people. */
import { createScanner } from "jsonc-parser";
import type { Json } from "./json";

/** This stands for an integer that a JavaScript number cannot hold. */
export class LargeInteger {
  constructor(readonly digits: string) {}

  toString(): string {
    return this.digits;
  }

  toJSON(): string {
    return this.digits;
  }
}

/** This is the scanner's kind of token for a number. Its enum cannot be imported. */
const NUMBER_TOKEN = 11;
const END_TOKEN = 17;

export function parseExactly<T = Json>(text: string): T {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  // Each large integer becomes a text with a prefix that no other text has.
  const prefix = `${Math.random()}#`;
  const scanner = createScanner(text);
  let marked = "";
  let copiedTo = 0;
  for (let token: number = scanner.scan(); token !== END_TOKEN; token = scanner.scan()) {
    const digits = token === NUMBER_TOKEN ? scanner.getTokenValue() : "";
    if (!/^-?\d+$/.test(digits) || Number.isSafeInteger(Number(digits))) continue;
    marked += `${text.slice(copiedTo, scanner.getTokenOffset())}"${prefix}${digits}"`;
    copiedTo = scanner.getPosition();
  }
  return JSON.parse(marked + text.slice(copiedTo), (_, value) =>
    typeof value === "string" && value.startsWith(prefix)
      ? new LargeInteger(value.slice(prefix.length))
      : value,
  );
}

/** Does as `JSON.stringify`, and writes a large integer as the number that it is. */
export function stringifyExactly(value: unknown, indent = 0): string {
  const prefix = `${Math.random()}#`;
  function replacer(this: Record<string, unknown>, name: string, member: unknown) {
    return this[name] instanceof LargeInteger ? prefix + member : member;
  }
  const text = JSON.stringify(value, replacer, indent);
  return text.replace(new RegExp(`"${prefix}(-?\\d+)"`, "g"), "$1");
}

/** Returns a text as it is, and any other value as JSON. */
export function asShown(value: Json, indent = 2): string {
  return typeof value === "string" ? value : stringifyExactly(value, indent);
}
