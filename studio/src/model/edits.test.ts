import { expect, test } from "vitest";
import { examples, seeded } from "../testing";
import { type JsonObject, parse } from "../text/json";
import type { Box } from "./boxes";
import { readCanvas } from "./canvas";
import { Draft } from "./draft";
import { addAfter, addNode, connect, duplicate, remove, renameNode } from "./edits";
import { bottom, contains, overlaps, right } from "./geometry";
import { drop, slotAt, tidy } from "./moves";
import { type Scene, sceneOf } from "./scene";

const containers = { sequential: "ordered", loop: "ordered", parallel: "unordered" } as const;
const known = {
  containers: { ...containers, map: "ordered", hub: "ordered" } as const,
  children: {},
  cases: {},
};
const sceneFor = (text: string) => sceneOf(readCanvas(parse(text) as JsonObject, known));

function edited(
  text: string,
  change: (draft: Draft, box: (key: string) => Box) => unknown,
): string {
  const draft = new Draft(text, sceneFor(text));
  change(draft, (key) => draft.scene.boxes.get(key) as Box);
  return draft.finish();
}

function canvas(nodes: Record<string, string>, edges: object[] = []): string {
  const entries = Object.entries(nodes).map(([id, words]) => {
    const [type, ...children] = words.split(" ");
    return { id, type, ...(children.length && { data: { children } }) };
  });
  return JSON.stringify({ rootAgentId: entries[0]?.id, nodes: entries, edges });
}

function checkDrawing({ inOrder, top, canvas }: Scene): void {
  expect(inOrder.filter((box) => !box.isEcho).length).toBe(canvas.nodes.length);
  const flawed = inOrder.filter((box) => {
    const corners = [box, { x: right(box), y: bottom(box) }];
    const sticksOut = corners.some((corner) => box.parent && !contains(box.parent, corner));
    return (
      sticksOut ||
      (box.parent?.members ?? top).some((other) => other !== box && overlaps(other, box))
    );
  });
  expect(flawed.map((box) => box.key)).toEqual([]);
}

test("after any edits, each node is drawn once, nothing overlaps, and no id dangles", () => {
  const random = seeded(11);
  const pick = <T>(items: T[]) => items[random(items.length)] as T;
  const point = () => ({ x: random(900) - 100, y: random(900) - 100 });
  const types = ["llm", "condition", "end", ...Object.keys(containers)];
  for (let text of examples.filter((one) => one.includes("rootAgentId"))) {
    for (let round = 0; round < 25; round++) {
      text = edited(text, (draft) => {
        const { scene } = draft;
        const [box, other, at] = [pick(scene.inOrder), pick(scene.inOrder), point()];
        if (!box) return addNode(draft, "sequential", { frame: null }, at);
        pick([
          () => addNode(draft, pick(types), slotAt(scene, at), at),
          () => addAfter(draft, pick(types), box, pick(box.ports).id, at),
          () => connect(draft, box, pick(box.ports).id, other),
          () => drop(draft, new Map([[box, at]]), slotAt(scene, at, [box])),
          () => remove(draft, [pick([box, ...scene.links.slice(0, 3)]).key]),
          () => scene.inOrder.length < 30 && duplicate(draft, [box.key, other.key]),
          () => renameNode(draft, box, `named ${round}`),
          () => tidy(draft),
        ])();
      });
      const scene = sceneFor(text);
      checkDrawing(scene);
      const { nodes, edges, byKey } = scene.canvas;
      const named = [
        ...nodes.flatMap((n) => n.children),
        ...edges.flatMap((e) => [e.source, e.target]),
      ];
      expect(named.filter((id) => !byKey.has(id))).toEqual([]);
    }
  }
}, 60_000);

test("deleting a container spares a node that another has too", () => {
  const text = canvas({
    main: "sequential one two",
    one: "loop a b",
    two: "loop a",
    a: "llm",
    b: "llm",
  });
  expect(edited(text, (draft) => remove(draft, ["one"])).replaceAll(" ", "")).toBe(
    canvas({ main: "sequential two", two: "loop a", a: "llm" }),
  );
});

test("deleting a condition's first child leaves the second as its else", () => {
  const text = canvas({ ask: "condition a b", a: "llm", b: "llm" });
  expect(JSON.parse(edited(text, (draft) => remove(draft, ["a"])))).toEqual(
    JSON.parse(
      canvas({ ask: "condition", b: "llm" }, [
        { source: "ask", target: "b", type: "conditional", sourceHandle: "false" },
      ]),
    ),
  );
});

test("a root that is dropped into a container makes that the root", () => {
  const text = edited(canvas({ a: "llm", main: "sequential" }), (draft, box) =>
    drop(draft, new Map([[box("a"), box("main")]]), { frame: box("main") }),
  );
  expect(JSON.parse(text).rootAgentId).toBe("main");
});

test("laying out moves nothing that was laid out already", () => {
  for (const text of examples.filter((one) => one.includes("rootAgentId"))) {
    const [before, after] = [sceneFor(text), sceneFor(edited(text, tidy))];
    const shifts = before.inOrder.map((box) => {
      const { x, y } = after.boxes.get(box.key) as Box;
      return Math.hypot(x - box.x, y - box.y);
    });
    expect(Math.max(...shifts)).toBeLessThan(2);
  }
});
