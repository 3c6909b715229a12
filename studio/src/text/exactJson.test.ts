import { expect, test } from "vitest";
import { asShown, parseExactly } from "./exactJson";
import { put, textAt } from "./fields";
import { type JsonObject, parse, print } from "./json";

test.each([
  "9007199254740993",
  '{"id":-12345678901234567890123,"list":[1,2.5,9007199254740992,"9007199254740993"]}',
  '["a \\" 12345678901234567890",0.1234567890123456,1e+21]',
])("%s keeps its digits", (text) => {
  expect(asShown(parseExactly(text), 0)).toBe(text);
});

test("an integer that a number can hold is one", () => {
  expect(parseExactly("[9007199254740991]")).toEqual([9007199254740991]);
});

test("a canvas's large integers keep their digits in a field, and when a neighbour goes", () => {
  const ids = ["18446744073709551617", "18446744073709551618", "18446744073709551619"];
  const text = `{"enum": [${ids.join(", ")}]}`;
  const value = parse(text) as JsonObject;
  expect(textAt(value, "enum", 1)).toBe(ids[1]);
  put(value, ["enum", 0], undefined);
  expect(print(value, text)).toBe(`{"enum": [${ids[1]}, ${ids[2]}]}`);
});
