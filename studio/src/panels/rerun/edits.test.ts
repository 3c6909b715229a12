import { expect, test } from "vitest";
import { changesIn, valuesIn } from "./edits";

const key = (name: string, text: string | null, isText = false) => ({
  ...{ name, text, isText },
  ...{ kind: "", isNeeded: false },
});
const keys = [key("draft", "5", true), key("big", "1"), key("old", "[]"), key("later", null)];

test("only what has changed is sent, text as a JSON string and JSON as it was typed", () => {
  const typed = new Map([
    ["draft", "6"],
    ["big", "18446744073709551617"],
    ["old", null],
    ["later", null],
  ]);
  expect(changesIn(keys, typed)).toEqual({
    values: { draft: '"6"', big: "18446744073709551617" },
    unset: ["old"],
  });
  expect(changesIn(keys, new Map([["big", "1"]]))).toEqual({ values: {}, unset: [] });
});

test("a node that runs alone is sent every key that is set", () => {
  expect(valuesIn(keys, new Map([["old", null]]))).toEqual({ draft: '"5"', big: "1" });
});
