import { expect, test } from "vitest";
import { asShown, parseExactly } from "./exactJson";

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
