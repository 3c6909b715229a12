/**
 * Parses and prints JSON, and remembers how it was written. `parse` gives plain objects to change
 * in place, and `print` rewrites only what has changed, so that a diff shows nothing but the edit.
 */
import { parseTree, type Node as Syntax } from "jsonc-parser";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };
type Holder = Json[] | JsonObject;

/** A member is a field of an object or an item of a list, as it was written. */
interface Member {
  name: string;
  /** The gap is the comma and the white space after the member before it. */
  gap: string;
  /** The head is the name with its colon, which an item of a list doesn't have. */
  head: string;
  value: Json;
  text: string;
}

/** An origin is an object or a list as it was written. */
interface Origin {
  text: string;
  members: Member[];
  closingGap: string;
}

interface Style {
  indentStep: string;
  newline: string;
}

const WIDTH = 100;
const origins = new WeakMap<Holder, Origin>();
/** The user has typed these values, so they are printed as they were typed. */
const typedValues = new WeakSet<Holder>();

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Makes an object with no prototype, so that `__proto__` is a name like any other. */
export function newObject(): JsonObject {
  return Object.create(null);
}

/** The text must be valid JSON. */
export function parse(text: string): Json {
  return read(parseTree(text) as Syntax, text);
}

function read(syntax: Syntax, source: string): Json {
  if (!syntax.children) return syntax.value;
  let end = syntax.offset + 1;
  const members = syntax.children.map((child): Member => {
    const [name, value] =
      child.type === "property" ? (child.children as [Syntax, Syntax]) : [null, child];
    const gap = source.slice(end, child.offset);
    end = value.offset + value.length;
    const head = source.slice(child.offset, value.offset);
    const text = source.slice(value.offset, end);
    return { name: name?.value ?? "", gap, head, value: read(value, source), text };
  });
  const holder: Holder =
    syntax.type === "array"
      ? members.map((member) => member.value)
      : Object.assign(newObject(), Object.fromEntries(members.map((m) => [m.name, m.value])));
  const last = syntax.offset + syntax.length;
  const text = source.slice(syntax.offset, last);
  origins.set(holder, { text, members, closingGap: source.slice(end, last - 1) });
  return holder;
}

/** Returns the names in the file's order, which JavaScript doesn't keep for numeric names. */
export function namesIn(object: JsonObject): string[] {
  const written = origins.get(object)?.members.map((member) => member.name) ?? [];
  return [...new Set([...written.filter((name) => name in object), ...Object.keys(object)])];
}

/** Renames a field, which keeps its place in the object. */
export function rename(object: JsonObject, from: string, to: string): void {
  const member = origins.get(object)?.members.find((other) => other.name === from);
  if (member) {
    member.name = to;
    member.head = JSON.stringify(to) + member.head.slice(member.head.lastIndexOf('"') + 1);
  }
  object[to] = object[from] as Json;
  delete object[from];
}

/**
 * Readies a list for its items to change places. Large integers may round to the same number, and
 * would then be given each other's digits.
 */
export function keepingDigits(list: Json[]): Json[] {
  for (const [place, item] of list.entries()) {
    const digits = digitsAt(list, place);
    if (digits && !Number.isSafeInteger(item) && Number.isInteger(item))
      list[place] = typed(digits);
  }
  return list;
}

/** Returns a number as the file spells it, or nothing if the member is no number of the file's. */
export function digitsAt(holder: Holder, name: string | number): string | undefined {
  const value = (holder as Record<string | number, Json>)[name];
  const text = typeof value === "number" && excerpt(holder, name);
  return text && Number(text) === value ? text : undefined;
}

/** Returns the file's new text, after `value`, which was parsed from `text`, has been changed. */
export function print(value: Json, text: string): string {
  const style = {
    indentStep: /\n([ \t]+)\S/.exec(text)?.[1] ?? "  ",
    newline: text.includes("\r\n") ? "\r\n" : "\n",
  };
  const start = text.length - text.trimStart().length;
  const end = text.trimEnd().length;
  return text.slice(0, start) + printValue(value, "", style) + text.slice(end);
}

/** Returns the text of one member as the file spells it, without the indent of its place. */
export function excerpt(holder: Holder, name: string | number): string {
  const members = origins.get(holder)?.members ?? [];
  const member =
    typeof name === "number" ? members[name] : members.find((other) => other.name === name);
  const text = (member?.text ?? "").replaceAll("\r\n", "\n");
  const indents = [...text.matchAll(/\n([ \t]*)\S/g)].map((match) => match[1]?.length ?? 0);
  const least = indents.reduce((a, b) => Math.min(a, b), indents[0] ?? 0);
  return text.replace(new RegExp(`\\n[ \\t]{${least}}`, "g"), "\n");
}

/** Copies an object as it was parsed. The copy keeps its indent, and so suits the same depth. */
export function copy(object: JsonObject): JsonObject {
  return parse(origins.get(object)?.text ?? JSON.stringify(object)) as JsonObject;
}

/**
 * Parses what the user has typed, so that it is printed as it is but for its indent. It throws if
 * that is not JSON that a canvas can hold. JavaScript would round a long number, so a number is
 * returned as an empty list that prints as its digits.
 */
export function typed(text: string): Json {
  JSON.parse(text, (_, value) => {
    if (value === Infinity || value === -Infinity) throw new SyntaxError("A number is too large");
    return value;
  });
  let value = parse(text);
  refuseRepeats(value);
  if (typeof value === "number") {
    value = [];
    origins.set(value, { text: text.trim(), members: [], closingGap: "" });
  }
  if (typeof value === "object" && value) typedValues.add(value);
  return value;
}

function refuseRepeats(value: Json): void {
  const members = (typeof value === "object" && value && origins.get(value)?.members) || [];
  if (isObject(value) && Object.keys(value).length < members.length) {
    throw new SyntaxError("A key is repeated");
  }
  for (const member of members) refuseRepeats(member.value);
}

function printValue(value: Json, indent: string, style: Style): string {
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  const origin = origins.get(value);
  if (origin && typedValues.has(value))
    return origin.text.replace(/\r?\n/g, style.newline + indent);
  const members = membersOf(value, origin);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  if (!members.length) return origin && !origin.members.length ? origin.text : `${open}${close}`;

  const text = (member: Partial<Member>, now: Json, at: string) => {
    const isSame = member.text && member.value === now && (typeof now !== "object" || !now);
    return member.head + (isSame ? (member.text as string) : printValue(now, at, style));
  };
  // The old layout is kept, unless that makes a line too long that used to fit.
  const [first, ...others] = origin?.members ?? [];
  if (origin && first) {
    const usualGap = others.at(-1)?.gap ?? (first.gap.includes("\n") ? `,${first.gap}` : ", ");
    let at = indent;
    const parts = members.map(([member, now], index) => {
      // The first gap has no comma, so it stays in front when its member moves.
      let gap = first.gap;
      if (index > 0) gap = member === first ? usualGap : (member.gap ?? usualGap);
      at = /\n([ \t]*)$/.exec(gap)?.[1] ?? at;
      return gap + text(member, now, at);
    });
    const whole = `${open}${parts.join("")}${origin.closingGap}${close}`;
    const fits = (line: string) => !line.includes("\n") && indent.length + line.length < WIDTH;
    if (whole === origin.text || fits(whole) || !fits(origin.text)) return whole;
  }
  // Otherwise it goes on one line if it fits, and else each member gets a line.
  const inner = indent + style.indentStep;
  const parts = members.map(([member, now]) => text(member, now, inner));
  const line = `${open}${parts.join(", ")}${close}`;
  const isList = Array.isArray(value) && value.some(isObject);
  if (!isList && !line.includes("\n") && indent.length + line.length < WIDTH - 12) return line;
  const gap = style.newline + inner;
  return `${open}${gap}${parts.join(`,${gap}`)}${style.newline}${indent}${close}`;
}

/** Pairs each value that the holder has now with how it was written, unless it is new. */
function membersOf(holder: Holder, origin?: Origin): [Partial<Member>, Json][] {
  const before = origin?.members ?? [];
  if (Array.isArray(holder)) {
    const byValue = new Map(before.map((member) => [member.value, member]));
    return holder.map((item, index) => {
      const same = before[index]?.value === item ? before[index] : byValue.get(item);
      return [same ?? { head: "" }, item];
    });
  }
  const byName = new Map(before.map((member) => [member.name, member]));
  return namesIn(holder).map((name) => [
    byName.get(name) ?? { head: `${JSON.stringify(name)}: ` },
    holder[name] as Json,
  ]);
}
