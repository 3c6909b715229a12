import { beforeEach, expect, test } from "vitest";
import { replaceText, undo } from "./editor";
import {
  commitField,
  finishFields,
  idOf,
  keepUnfinished,
  unfinishedFields,
  useUnfinished,
} from "./unfinished";

const place = { path: ["nodes", 1, "data", "config", "set"], part: "" };

function draw(ids: string[], set = 1): void {
  const nodes = ids.map((id) => ({ id, type: "custom", data: { config: { set } } }));
  replaceText(JSON.stringify({ nodes }));
}

const indexes = () => unfinishedFields().map(({ path }) => path[1]);

beforeEach(() => {
  useUnfinished.setState({ fields: [] });
  draw(["a", "b", "c"]);
  keepUnfinished(place, "Set", "[1,");
});

test("unfinished text stays with its node when that is renamed or moves in the file", () => {
  draw(["a", "renamed", "c"]);
  expect(indexes()).toEqual([1]);
  draw(["renamed", "c"]);
  expect(indexes()).toEqual([0]);
});

test.each([
  ["its node is deleted", () => draw(["a", "c"])],
  ["its value is replaced", () => draw(["a", "b", "c"], 2)],
])("it goes when %s, and undo brings it back", (_, change) => {
  change();
  expect(indexes()).toEqual([]);
  undo();
  expect(indexes()).toEqual([1]);
});

test("a save waits for a commit, and one that is refused leaves the text", async () => {
  commitField(idOf(place), async () => {});
  expect((await finishFields())?.text).toBe("[1,");
  commitField(idOf(place), () => Promise.resolve().then(() => draw(["a", "b", "c"], 2)));
  expect(await finishFields()).toBeUndefined();
  undo();
  expect(indexes()).toEqual([]);
});
