/**
 * Reads the words that mark an edge as a branch. An edit needs them before the compiler can answer,
 * so this repeats its rules, and tests/studio/fixtures/format.json keeps the two in step.
 */
import { textAt } from "../text/fields";
import type { EdgeEntry } from "./canvas";
import { own } from "./collections";

const TRUTH_VALUES = { true: "true", yes: "true", false: "false", no: "false" };
const WRAPPERS = ["**", "__", "``", '""', "''", "“”", "‘’", "„“", "«»", "「」"];

/** Returns a text without case, outer space, quotes, emphasis or a full stop. */
function asCase(text: string): string {
  let rest = text.trim();
  for (;;) {
    const isWrapped = rest.length > 2 && WRAPPERS.includes(`${rest[0]}${rest.at(-1)}`);
    if (rest.endsWith(".") || rest.endsWith("。")) rest = rest.slice(0, -1).trim();
    else if (isWrapped) rest = rest.slice(1, -1).trim();
    else return rest.toLowerCase();
  }
}

export function asTruthValue(text: string): string | undefined {
  return own(TRUTH_VALUES, asCase(text));
}

/** Returns "true" or "false" if the edge is marked as a branch of an if/else. */
export function truthValueOf({ sourceHandle, label, raw, condition }: EdgeEntry) {
  // The edge's own `label` counts even if one in its `data` is shown in its place.
  return [sourceHandle, label, textAt(raw, "label"), condition].map(asTruthValue).find(Boolean);
}

/** Returns the case of an edge out of a switch. */
export function caseOf({ label }: EdgeEntry): string {
  return !label || asCase(label) === "default" ? "default" : label;
}
