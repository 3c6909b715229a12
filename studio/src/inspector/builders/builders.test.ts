import { expect, test } from "vitest";
import { type JsonObject, parse, print } from "../../text/json";
import { removeMentions, setShape, shapeOf } from "./schemaEdits";
import { convertValues } from "./typedValues";

const BIG = "12345678901234567890123";

/** Returns the JSON text of a value after a change, with no white space outside its strings. */
function after(source: string, change: (raw: JsonObject) => void): string {
  const text = `{"it": ${source}}`;
  const raw = parse(text) as JsonObject;
  change(raw);
  return print(raw, text).replace(/\s/g, "").slice('{"it":'.length, -1);
}

test.each([
  ['"5"', "integer", "5"],
  ["5", "string", '"5"'],
  [BIG, "string", `"${BIG}"`],
  [`"${BIG}"`, "integer", BIG],
  [BIG, "number", BIG],
  ['"true"', "boolean", "true"],
  ["false", "string", '"false"'],
  ['"[1]"', "array", "[1]"],
  ['"five"', "integer", '"five"'],
  ["1.5", "integer", "1.5"],
  ['"1e999"', "number", '"1e999"'],
  ["1", "boolean", "1"],
  ["null", "string", "null"],
  ['"5"', "", '"5"'],
  ['"a"', "file", '"a"'],
])("the default %s, as a %j, is %s", (value, type, wanted) => {
  const changed = after(`{"default": ${value}, "enum": [${value}]}`, (raw) =>
    convertValues(raw, ["it"], type),
  );
  expect(changed).toBe(`{"default":${wanted},"enum":[${wanted}]}`);
});

const FIELDS = `"properties":{"n":{"maximum":${BIG}}},"required":["n"]`;

test.each([
  [
    `{"type":"object","title":"T",${FIELDS}}`,
    "array of object",
    `{"type":"array","title":"T","items":{${FIELDS},"type":"object"}}`,
  ],
  [`{"type":"array","items":{"type":"object",${FIELDS}}}`, "object", `{"type":"object",${FIELDS}}`],
  [`{"type":"object",${FIELDS},"x-mine":1}`, "string", '{"type":"string","x-mine":1}'],
  [
    `{"type":"string","enum":["${BIG}"]}`,
    "array of integer",
    `{"type":"array","items":{"enum":[${BIG}],"type":"integer"}}`,
  ],
  ['{"type":["string","null"]}', "integer", '{"type":["integer","null"]}'],
  ['{"type":"string","enum":["a"]}', "boolean", '{"type":"boolean"}'],
  ['{"anyOf":[{}],"description":"D"}', "string", '{"description":"D","type":"string"}'],
  ["true", "number", '{"type":"number"}'],
])("%s takes the shape %j", (source, shape, wanted) => {
  const changed = after(source, (raw) => setShape(raw, ["it"], shape));
  expect([changed, shapeOf(parse(changed))]).toEqual([wanted, shape]);
});

test.each([
  ['{"properties":{}}', "object"],
  ['{"enum":[1,2]}', "integer"],
  ['{"type":["string","integer"]}', "other"],
  ['{"items":{"$ref":"#/$defs/a"}}', "array of other"],
  ["{}", ""],
])("%s has the shape %j", (source, shape) => {
  expect(shapeOf(parse(source))).toBe(shape);
});

test("a field that is removed leaves the lists that name it", () => {
  const source = '{"type":"object","required":["a"],"propertyOrdering":["b","a"]}';
  expect(after(source, (raw) => removeMentions(raw, ["it"], "a"))).toBe(
    '{"type":"object","propertyOrdering":["b"]}',
  );
});
