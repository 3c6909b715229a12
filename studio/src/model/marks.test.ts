import { expect, test } from "vitest";
import format from "../../../tests/studio/fixtures/format.json";
import { canvasOf, graphFor } from "../testing";

test.each(Object.entries(format.edgesByHandle))(
  "the edges that the compiler reads as %s leave by that handle",
  (handle, spellings) => {
    const source = handle.startsWith("case:") ? "switch" : "if";
    for (const fields of spellings) {
      const canvas = JSON.parse(canvasOf(`${source} a b`, `${source}>a ${source}>b:true`));
      Object.assign(canvas.edges[0], fields);
      const [edge] = graphFor(JSON.stringify(canvas)).edges;
      expect(edge?.handle, JSON.stringify(fields)).toBe(handle);
    }
  },
);
