/**
 * JSON that remembers how it was written. `parse` gives plain objects to change in place, and
 * `print` writes anew only what has changed, so that a diff shows the edit and nothing else.
 */
import { parseTree, type Node as Syntax } from "jsonc-parser";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };
type Holder = Json[] | JsonObject;

interface Member {
  name: string;
  /** From the end of the member before it, and then the name with its colon. */
  gap: string;
  head: string;
  value: Json;
  text: string;
}

interface Origin {
  text: string;
  members: Member[];
  closingGap: string;
}

interface Style {
  step: string;
  newline: string;
}

const WIDTH = 100;
const origins = new WeakMap<Holder, Origin>();
const newcomers = new WeakSet<Holder>();

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** With no prototype, so that `__proto__` is a name like any other. */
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
    const [name, inner] = child.type === "property" ? (child.children as Syntax[]) : [null, child];
    const at = inner as Syntax;
    const gap = source.slice(end, child.offset);
    end = at.offset + at.length;
    const [head, text] = [source.slice(child.offset, at.offset), source.slice(at.offset, end)];
    return { name: name?.value ?? "", gap, head, value: read(at, source), text };
  });
  const holder: Holder =
    syntax.type === "array"
      ? members.map((member) => member.value)
      : Object.assign(newObject(), Object.fromEntries(members.map((m) => [m.name, m.value])));
  const last = syntax.offset + syntax.length;
  const [text, closingGap] = [source.slice(syntax.offset, last), source.slice(end, last - 1)];
  origins.set(holder, { text, members, closingGap });
  return holder;
}

/** In the file's order, which JavaScript does not keep for names that are numbers. */
export function namesIn(object: JsonObject): string[] {
  const written = origins.get(object)?.members.map((member) => member.name) ?? [];
  return [...new Set([...written.filter((name) => name in object), ...Object.keys(object)])];
}

export function rename(object: JsonObject, from: string, to: string): void {
  const member = origins.get(object)?.members.find((one) => one.name === from);
  if (member) {
    member.name = to;
    member.head = JSON.stringify(to) + member.head.slice(member.head.lastIndexOf('"') + 1);
  }
  object[to] = object[from] as Json;
  delete object[from];
}

/** The whole file again, after `value`, which was parsed from `text`, has been changed. */
export function print(value: Json, text: string): string {
  const style = {
    step: /\n([ \t]+)\S/.exec(text)?.[1] ?? "  ",
    newline: text.includes("\r\n") ? "\r\n" : "\n",
  };
  const [start, end] = [text.length - text.trimStart().length, text.trimEnd().length];
  return text.slice(0, start) + written(value, "", style) + text.slice(end);
}

/** One member of what was parsed, spelt as in the file. */
export function excerpt(holder: Holder, name: string | number): string {
  const members = origins.get(holder)?.members ?? [];
  const member =
    typeof name === "number" ? members[name] : members.find((one) => one.name === name);
  const text = (member?.text ?? "").replaceAll("\r\n", "\n");
  const indents = [...text.matchAll(/\n([ \t]*)\S/g)].map((match) => match[1]?.length ?? 0);
  const least = indents.reduce((a, b) => Math.min(a, b), indents[0] ?? 0);
  return text.replace(new RegExp(`\\n[ \\t]{${least}}`, "g"), "\n");
}

/** Of an object as it was parsed, for a place at the same depth. */
export function copy(object: JsonObject): JsonObject {
  return parse(origins.get(object)?.text ?? JSON.stringify(object)) as JsonObject;
}

/**
 * What a person has typed, to be written as it is but for its indent. Throws if it is not JSON
 * that a canvas can hold. A number comes as a stand-in, since JavaScript would round a long one.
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
  if (typeof value === "object" && value) newcomers.add(value);
  return value;
}

function refuseRepeats(value: Json): void {
  const members = (typeof value === "object" && value && origins.get(value)?.members) || [];
  if (isObject(value) && Object.keys(value).length < members.length) {
    throw new SyntaxError("A key is repeated");
  }
  for (const member of members) refuseRepeats(member.value);
}

function written(value: Json, indent: string, style: Style): string {
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  const origin = origins.get(value);
  if (origin && newcomers.has(value)) return origin.text.replace(/\r?\n/g, style.newline + indent);
  const members = membersOf(value, origin);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  if (!members.length) return origin && !origin.members.length ? origin.text : `${open}${close}`;

  const text = (member: Partial<Member>, now: Json, at: string) => {
    const isSame = member.text && member.value === now && (typeof now !== "object" || !now);
    return member.head + (isSame ? (member.text as string) : written(now, at, style));
  };
  const [first, ...others] = origin?.members ?? [];
  if (origin && first) {
    const usual = others.at(-1)?.gap ?? (first.gap.includes("\n") ? `,${first.gap}` : ", ");
    let at = indent;
    const parts = members.map(([member, now], index) => {
      const gap = !index ? first.gap : member === first ? usual : (member.gap ?? usual);
      at = /\n([ \t]*)$/.exec(gap)?.[1] ?? at;
      return gap + text(member, now, at);
    });
    const whole = `${open}${parts.join("")}${origin.closingGap}${close}`;
    const fits = (line: string) => !line.includes("\n") && indent.length + line.length < WIDTH;
    if (whole === origin.text || fits(whole) || !fits(origin.text)) return whole;
  }
  const inner = indent + style.step;
  const parts = members.map(([member, now]) => text(member, now, inner));
  const line = `${open}${parts.join(", ")}${close}`;
  const isList = Array.isArray(value) && value.some(isObject);
  if (!isList && !line.includes("\n") && indent.length + line.length < WIDTH - 12) return line;
  const gap = style.newline + inner;
  return `${open}${gap}${parts.join(`,${gap}`)}${style.newline}${indent}${close}`;
}

/** Each value that it holds now, with how that was written, if it was. */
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
