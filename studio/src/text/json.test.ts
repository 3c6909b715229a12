import { expect, test } from "vitest";
import { examples, seeded } from "../testing";
import { put } from "./fields";
import { excerpt, type Json, type JsonObject, parse, print, rename, typed } from "./json";

function edited(text: string, change: (value: JsonObject) => void): string {
  const value = parse(text) as JsonObject;
  change(value);
  return print(value, text);
}

function holdersIn(value: Json): (Json[] | JsonObject)[] {
  return typeof value === "object" && value
    ? [value, ...Object.values(value).flatMap(holdersIn)]
    : [];
}

test("without an edit, no character changes", () => {
  const odd =
    ' {"b" :1.0,"2":[ ],"1":"\\u00e9" ,\r\n\t"n":[12345678901234567890,1e3, 1000]}\r\n\r\n';
  expect(examples.length).toBeGreaterThan(20);
  for (const text of [odd, ...examples]) expect(edited(text, () => {})).toBe(text);
});

test("after any edits, the text says what the value does", () => {
  const random = seeded(7);
  const values = () => ['é\n"', 2.5, null, [], { a: [{ b: "c".repeat(120) }] }];
  for (let text of examples) {
    for (let round = 0; round < 20; round++) {
      text = edited(text, (root) => {
        for (let count = 0; count < 3; count++) {
          const holders = holdersIn(root);
          const holder = holders[random(holders.length)] as Json[] | JsonObject;
          const [names, value] = [[...Object.keys(holder), "new"], values()[random(5)] as Json];
          const name = names[random(names.length)] as string;
          if (Array.isArray(holder))
            holder.splice(random(names.length), random(2), ...[value].slice(random(2)));
          else if (random(2)) holder[name] = value;
          else delete holder[name];
        }
        expect(JSON.parse(print(root, text))).toEqual(JSON.parse(JSON.stringify(root)));
      });
    }
  }
});

test("a new member is laid out like its neighbours", () => {
  const text = '{\r\n\t"9": 1.0,\r\n\t"list": [\r\n\t\t{"a": 1}\r\n\t]\r\n}';
  expect(
    edited(text, (root) => {
      put(root, ["list", 1, "a"], 2);
      put(root, ["1"], typed('{\n\t"2": 1e9,\n\t"1": 0\n}'));
    }),
  ).toBe(
    '{\r\n\t"9": 1.0,\r\n\t"list": [\r\n\t\t{"a": 1},\r\n\t\t{"a": 2}\r\n\t],\r\n' +
      '\t"1": {\r\n\t\t"2": 1e9,\r\n\t\t"1": 0\r\n\t}\r\n}',
  );
});

test("a field keeps its place and its spelling", () => {
  const text = '{"output_key": "a", "__proto__": {"x": 1}, "z": 0}';
  expect(
    edited(text, (root) => {
      put(root, ["outputKey"], "b");
      rename(root, "__proto__", "y");
    }),
  ).toBe('{"output_key": "b", "y": {"x": 1}, "z": 0}');
});

test("an excerpt loses the indent of its place", () => {
  const root = parse('{\n  "a": {\n    "b": 1.50\n  }\n}') as JsonObject;
  expect(excerpt(root, "a")).toBe('{\n  "b": 1.50\n}');
});

test("a typed number keeps its digits, and a repeated key is refused", () => {
  const text = edited('{"a": 1}', (root) => put(root, ["a"], typed(" 1234567890123456789 ")));
  expect(excerpt(parse(text) as JsonObject, "a")).toBe("1234567890123456789");
  expect(() => typed('[{"a": 1, "a": 2}]')).toThrow("repeated");
});
