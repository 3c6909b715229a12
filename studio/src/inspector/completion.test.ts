import { expect, test } from "vitest";
import { accepted, completionAt, type Language } from "./completion";

const KEYS = ["verdict_reason", "verdict", "rows", "notes"].map((name) => ({ name, isSure: true }));

/** Returns the text after Enter, or null if Enter completes nothing. `|` is the caret. */
function afterEnter(language: Language, marked: string): string | null {
  const caret = marked.lastIndexOf("|");
  const text = marked.slice(0, caret) + marked.slice(caret + 1);
  const completion = completionAt(text, caret, language, KEYS);
  const key = completion?.isUnfinished && completion.keys[0];
  return key ? accepted(text, completion, key, language).text : null;
}

test.each<[Language, string, string | null]>([
  ["template", "{verdict|", "{verdict}"],
  ["template", "{verdict_|", "{verdict_reason}"],
  ["template", "{{ro|", "{{rows}}"],
  ["template", "{verdict|}", null],
  ["template", "{ver|dict}", null],
  ["template", "{ro|} x", null],
  ["template", "the verdict|", null],
  ["template", "{|", null],
  ["template", "\\{ro|", null],
  ["template", "$" + "{ro|", null],
  ["jinja", "{{ verdict|", "{{ verdict }}"],
  ["jinja", "{{ verdict| }}", null],
  ["jinja", "{% if ro| %}", "{% if rows %}"],
  ["jinja", "{% if verdict|", null],
  ["jinja", "{% for row in rows %}{{ row|", null],
  ["jinja", "{{ rows }} ro|", null],
  ["jinja", "{{ x | ro|", null],
  ["expression", "verdict|", null],
  ["expression", "len(ro|)", "len(rows)"],
  ["expression", "x is not|", null],
  ["expression", "x == 'a ro|", null],
  ["expression", "x.ro|", null],
  ["expression", "[row| for row in rows]", null],
  ["expression", "ver|dict", null],
])("in a %s, Enter at %s gives %s", (language, marked, wanted) => {
  expect(afterEnter(language, marked)).toBe(wanted);
});
