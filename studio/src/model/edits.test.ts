import { expect, test } from "vitest";
import { examples, seeded } from "../testing";
import { type JsonObject, parse } from "../text/json";
import { readCanvas } from "./canvas";
import { Draft } from "./draft";
import { slotAt } from "./dropTargets";
import { duplicate } from "./duplication";
import { addAfter, addNode, connect, insertAfter, remove } from "./edits";
import { bottom, centre, contains, overlaps, right } from "./geometry";
import { type Scene, sceneOf } from "./graph";
import { drop, tidy } from "./moves";
import type { Box } from "./nodes";
import { renameNode } from "./references";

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

function dragged(text: string, keys: string[], x: number, y: number): string {
  return edited(text, (draft, box) => {
    const [boxes, held] = [keys.map(box), centre(box(keys[0] as string))];
    const corners = new Map(boxes.map((one) => [one, { x: one.x + x, y: one.y + y }]));
    drop(draft, corners, slotAt(draft.scene, { x: held.x + x, y: held.y + y }, boxes));
  });
}

const orderOf = (text: string) => sceneFor(text).canvas.byKey.get("main")?.children.join("");
const FOUR = { main: "sequential a b c d", a: "llm", b: "llm", c: "llm", d: "llm" };

test("a nudge never changes the order, however the children stand", () => {
  const grid = JSON.parse(canvas(FOUR));
  for (const [index, node] of grid.nodes.slice(1).entries()) {
    node.position = { x: 300 * (index % 2), y: 200 * (index >> 1) };
  }
  for (const text of [canvas(FOUR), JSON.stringify(grid)]) {
    for (const keys of ["a", "b", "c", "d", "bd", "ca"]) {
      for (const by of [-15, 15]) expect(orderOf(dragged(text, [...keys], by, by))).toBe("abcd");
    }
  }
  expect(orderOf(dragged(JSON.stringify(grid), ["d"], -400, -200))).toBe("dabc");
});

test("children that are ordered by their edges keep their order, and lose edges that are outdated", () => {
  const nodes = [..."cadb"].map((id) => ({ id, type: "llm", parentId: "main" }));
  const edges = ["ab", "bc", "cd"].map(([source, target]) => ({
    source,
    target,
    data: { outputKey: source },
  }));
  const text = JSON.stringify({
    rootAgentId: "main",
    nodes: [{ id: "main", type: "sequential" }, ...nodes],
    edges,
  });
  const edit = (change: (draft: Draft) => void) => {
    const canvas = readCanvas(parse(text) as JsonObject, {
      ...known,
      children: { main: [..."abcd"] },
    });
    const draft = new Draft(text, sceneOf(canvas));
    change(draft);
    return draft.finish();
  };
  expect(orderOf(edit((draft) => remove(draft, ["b"])))).toBe("acd");
  const moved = edit((draft) => {
    const [a, main] = ["a", "main"].map((key) => draft.scene.boxes.get(key)) as [Box, Box];
    drop(draft, new Map([[a, a]]), { frame: main });
  });
  expect([orderOf(moved), JSON.parse(moved).edges]).toEqual(["bcda", edges.slice(1)]);
  expect(JSON.parse(moved).nodes[2].data.config.outputKey).toBe("a");
});

test("a loop edge leaves a condition by a mark only if it has one", () => {
  const back = { source: "ask", target: "a", type: "loop" };
  const drawn = JSON.parse(
    canvas({ a: "llm", ask: "condition" }, [back, { ...back, label: "no" }]),
  );
  drawn.nodes[1].data = { config: { condition: "x" } };
  expect(sceneFor(JSON.stringify(drawn)).links.map((link) => link.port)).toEqual(["loop", "false"]);
});

const arrows = (text: string) => text.split(" ").map(([source, , target]) => ({ source, target }));
const arrowsIn = (text: string) =>
  sceneFor(text)
    .canvas.edges.map((edge) => `${edge.source}>${edge.target}`)
    .join(" ");

test("edges into a first child and out of a last one stay the container's", () => {
  const text = canvas({ s: "llm", l: "loop a b", a: "llm", b: "llm", z: "llm" }, arrows("s>a b>z"));
  expect(arrowsIn(edited(text, (draft, box) => addNode(draft, "llm", { frame: box("l") })))).toBe(
    "s>a l>z",
  );
  expect(arrowsIn(dragged(text, ["b"], 0, -150))).toBe("s>l l>z");
});

test("branches that went on still do when the next child is another", () => {
  const drawn = JSON.parse(
    canvas({ main: "sequential a q z", a: "llm", q: "condition", t: "llm", z: "llm" }, [
      { source: "q", target: "t", label: "x" },
      { source: "q", target: "z", label: "y" },
      ...arrows("t>z"),
    ]),
  );
  drawn.nodes[2].data = { config: { switch: "x" } };
  const moved = (key: string, before?: string) =>
    edited(JSON.stringify(drawn), (draft, box) =>
      drop(draft, new Map([[box(key), box(key)]]), {
        frame: box("main"),
        before: before ? box(before) : undefined,
      }),
    );
  expect(arrowsIn(moved("a", "z"))).toBe("q>t q>a");
  expect(arrowsIn(moved("z", "a"))).toBe("q>t q>noop");
});

test("a node that is added after another comes before what followed that", () => {
  const text = canvas({ a: "llm", b: "llm" }, arrows("a>b"));
  expect(arrowsIn(edited(text, (draft, box) => insertAfter(draft, "noop", box("a"))))).toBe(
    "noop>b a>noop",
  );
});

test("what was copied is pasted as it was, a condition with its children", () => {
  const text = canvas({ main: "sequential q b", q: "condition t", b: "llm", t: "human" });
  const from = new Draft(text, sceneFor(text));
  const cut = edited(text, (draft) => remove(draft, ["q", "t"]));
  const pasted = sceneFor(edited(cut, (draft) => duplicate(draft, ["q"], from)));
  expect(pasted.inOrder.map(({ node }) => `${node.id} ${node.type}`)).toEqual([
    "main sequential",
    "q condition",
    "b llm",
    "t human",
  ]);
});

test("a child that two conditions share is drawn for each", () => {
  const { links } = sceneFor(
    canvas({ main: "sequential p q", p: "condition t", q: "condition t", t: "llm" }),
  );
  expect(links.filter(({ source, target }) => target.y <= source.y)).toEqual([]);
});
