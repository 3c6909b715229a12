/** Decides which keys complete what is being typed, and what accepting one does to the text. */
import type { Key } from "../api";

export type Language = "template" | "jinja" | "expression";

export interface Completion {
  /** These keys begin with what has been typed. One that is typed in full comes first. */
  keys: Key[];
  /** A key replaces this range of the text. */
  start: number;
  end: number;
  /** A placeholder is written with its braces. A name is a part of some code. */
  form: "placeholder" | "name";
  /** This says whether what has been typed cannot be finished, so that the first key is meant. */
  isUnfinished: boolean;
}

const NAME = String.raw`[\p{L}\p{N}_.]*`;
const OPEN_PLACEHOLDER = {
  template: /(?<![\\$]\{?)\{([\p{L}\p{N}_.:]*)$/u,
  jinja: new RegExp(String.raw`\{\{\s*(${NAME})$`, "u"),
};
const REST_OF_PLACEHOLDER = {
  template: /^([\p{L}\p{N}_.:]*)\??\}/u,
  jinja: new RegExp(String.raw`^(${NAME})\s*\}\}`, "u"),
};
const NAME_BEFORE = new RegExp(String.raw`(?<![\p{L}\p{N}_.]|\|\s*)[\p{L}_]${NAME}$`, "u");
const NAME_AFTER = new RegExp(`^${NAME}`, "u");
const WORDS_OF_CODE =
  /^(and|or|not|in|is|if|else|for|true|false|null|none|state|loop|len|int|str|sum|any|all|min|max)$/i;
// Nothing that is completed is longer, and a pattern need not scan a whole prompt at each key.
const LOOK_BACK = 400;

export function completionAt(
  text: string,
  caret: number,
  language: Language,
  keys: Key[],
): Completion | undefined {
  const [before, after] = [text.slice(Math.max(0, caret - LOOK_BACK), caret), text.slice(caret)];
  const found =
    (language !== "expression" && inPlaceholder(before, after, language)) ||
    (language !== "template" && inCode(before, after, language));
  if (!found) return undefined;
  const { typed, rest, form, lengthBefore, lengthAfter, isClosed } = found;
  const isExact = (key: Key) => key.name === typed + rest;
  const matching = keys.filter((key) => key.name.startsWith(typed));
  const hasExact = matching.some(isExact);
  if (!matching.length || (hasExact && matching.length === 1 && (isClosed || form === "name"))) {
    return undefined;
  }
  const isOwnWord = language !== "template" && isWordOfCode(typed, text);
  const lacksEnd = form === "placeholder" ? !isClosed : !hasExact;
  return {
    keys: matching.toSorted((a, b) => Number(isExact(b)) - Number(isExact(a))),
    start: caret - lengthBefore,
    end: caret + lengthAfter,
    form,
    // A bare brace may as well begin JSON.
    isUnfinished: Boolean(typed) && !rest && lacksEnd && (hasExact || !isOwnWord),
  };
}

function inPlaceholder(before: string, after: string, language: "template" | "jinja") {
  const open = OPEN_PLACEHOLDER[language].exec(before);
  if (!open) return undefined;
  const close = REST_OF_PLACEHOLDER[language].exec(after);
  // In `{{ x | upper }}`, only the name is to be completed.
  if (!close && language === "jinja" && /^[^{\n]*\}\}/.test(after)) return undefined;
  const rest = close?.[1] ?? (NAME_AFTER.exec(after)?.[0] as string);
  return {
    typed: open[1] as string,
    rest,
    form: "placeholder" as const,
    lengthBefore: open[0].length,
    lengthAfter: close?.[0].length ?? 0,
    isClosed: Boolean(close),
  };
}

function inCode(before: string, after: string, language: Language) {
  const code = language === "jinja" ? /\{[{%]((?:(?![}%]\}).)*)$/s.exec(before)?.[1] : before;
  if (code === undefined || /["']/.test(code.replace(/"[^"]*"|'[^']*'/g, ""))) return undefined;
  const typed = NAME_BEFORE.exec(code)?.[0];
  if (!typed) return undefined;
  const rest = NAME_AFTER.exec(after)?.[0] as string;
  const lengths = { lengthBefore: typed.length, lengthAfter: rest.length };
  return { typed, rest, form: "name" as const, ...lengths, isClosed: true };
}

/** Tells whether a word is a keyword or a function, or a variable that the text itself binds. */
function isWordOfCode(word: string, text: string): boolean {
  const bound = text.matchAll(/\b(?:for|set)\s+([\p{L}\p{N}_]+(?:\s*,\s*[\p{L}\p{N}_]+)*)/gu);
  const variables = [...bound].flatMap((match) => (match[1] as string).split(/\s*,\s*/));
  return WORDS_OF_CODE.test(word) || variables.includes(word);
}

/** Returns the text that reads a key. One that may be unset is read as optional. */
export function readOf({ name, isSure }: Key, language: Language, form?: Completion["form"]) {
  if (language === "template") return isSure ? `{${name}}` : `{${name}?}`;
  const [key, ...fields] = name.split(".") as [string];
  let read = /^[\p{L}_][\p{L}\p{N}_]*$/u.test(key) ? key : `state[${JSON.stringify(key)}]`;
  if (language === "expression" && !isSure) read = `state.get(${JSON.stringify(key)})`;
  read = [read, ...fields].join(".");
  if (language === "expression" || form === "name") return read;
  return isSure ? `{{ ${read} }}` : `{{ ${read} | default('') }}`;
}

/** Returns the text with the key in place of what was typed, and the caret's place after it. */
export function accepted(text: string, completion: Completion, key: Key, language: Language) {
  const { start, end, form } = completion;
  let read = readOf(key, language, form);
  // `{{key}}` is a placeholder too, and needs its second brace.
  if (language === "template" && text[start - 1] === "{" && text[end] !== "}") read += "}";
  return { text: text.slice(0, start) + read + text.slice(end), caret: start + read.length };
}
