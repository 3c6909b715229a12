import { expect, test } from "vitest";
import fixture from "../../../tests/studio/fixtures/references.json";
import { type JsonObject, parse } from "../text/json";
import { replaceReferences } from "./references";

test("a node's references are those that the compiler renames", () => {
  for (const node of fixture.nodes) {
    const withId = (id: string) => JSON.stringify(node).replaceAll("@", id);
    const raw = parse(withId(fixture.id)) as JsonObject;
    replaceReferences(raw, (id) => (id === fixture.id ? "fresh" : id));
    expect(JSON.stringify(raw)).toBe(withId("fresh"));
  }
});
