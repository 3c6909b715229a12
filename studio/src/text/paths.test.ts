import { expect, test } from "vitest";
import cases from "../../../tests/studio/fixtures/prompt_paths.json";
import { isJinjaFile, promptPath } from "./paths";

test.each(cases)("the path $written is read as the compiler reads it", ({ written, ...read }) => {
  expect({ path: promptPath(written) ?? null, isJinja: isJinjaFile(written) }).toEqual(read);
});
