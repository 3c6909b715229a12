import { expect, test } from "vitest";
import { canvasOf, edited, examples, facts, graphFor, seeded } from "../testing";
import { type JsonObject, parse } from "../text/json";
import { readCanvas } from "./canvas";
import { commit } from "./commit";
import { connect } from "./connection";
import { Draft } from "./draft";
import { dropTargetAt } from "./dropTargets";
import { duplicate } from "./duplication";
import { bottom, centre, contains, overlaps, right } from "./geometry";
import { type Graph, graphOf } from "./graph";
import { addAfter, addNode, insertAfter } from "./insertion";
import { drop, storeAutoLayout } from "./moves";
import type { GraphNode } from "./nodes";
import { remove } from "./removal";

function canvas(nodes: Record<string, string>, edges: object[] = []): string {
  const entries = Object.entries(nodes).map(([id, words]) => {
    const [type, ...children] = words.split(" ");
    return { id, type, ...(children.length && { data: { children } }) };
  });
  return JSON.stringify({ rootAgentId: entries[0]?.id, nodes: entries, edges });
}

function checkDrawing({ inOrder, topLevel, canvas }: Graph): void {
  expect(inOrder.filter((node) => !node.isAlias).length).toBe(canvas.nodes.length);
  const flawed = inOrder.filter((node) => {
    const corners = [node, { x: right(node), y: bottom(node) }];
    const sticksOut = corners.some((corner) => node.parent && !contains(node.parent, corner));
    return (
      sticksOut ||
      (node.parent?.members ?? topLevel).some((other) => other !== node && overlaps(other, node))
    );
  });
  expect(flawed.map((node) => node.key)).toEqual([]);
}

test("after any edits, each node is drawn once, nothing overlaps, and no id dangles", () => {
  const random = seeded(11);
  const pick = <T>(items: T[]) => items[random(items.length)] as T;
  const point = () => ({ x: random(900) - 100, y: random(900) - 100 });
  const types = ["llm", "condition", "end", "sequential", "loop", "parallel"];
  for (let text of examples.filter((text) => text.includes("rootAgentId"))) {
    for (let round = 0; round < 25; round++) {
      text = edited(text, (draft) => {
        const { graph } = draft;
        const [node, other, at] = [pick(graph.inOrder), pick(graph.inOrder), point()];
        if (!node) return addNode(draft, { type: "sequential" }, { container: null }, at);
        pick([
          () => addNode(draft, { type: pick(types) }, dropTargetAt(graph, at), at),
          () => addAfter(draft, { type: pick(types) }, node, pick(node.handles).id, at),
          () => connect(draft, node, pick(node.handles).id, other),
          () => drop(draft, new Map([[node, at]]), dropTargetAt(graph, at, [node])),
          () => remove(draft, [pick([node, ...graph.edges.slice(0, 3)]).key]),
          () => graph.inOrder.length < 30 && duplicate(draft, [node.key, other.key]),
          () => storeAutoLayout(draft),
        ])();
      });
      const graph = graphFor(text);
      checkDrawing(graph);
      const { nodes, edges, byKey } = graph.canvas;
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
  const text = edited(canvas({ a: "llm", main: "sequential" }), (draft, node) =>
    drop(draft, new Map([[node("a"), node("main")]]), { container: node("main") }),
  );
  expect(JSON.parse(text).rootAgentId).toBe("main");
});

test("laying out moves nothing that was laid out already", () => {
  for (const text of examples.filter((text) => text.includes("rootAgentId"))) {
    const [before, after] = [graphFor(text), graphFor(edited(text, storeAutoLayout))];
    const shifts = before.inOrder.map((node) => {
      const { x, y } = after.nodes.get(node.key) as GraphNode;
      return Math.hypot(x - node.x, y - node.y);
    });
    expect(Math.max(...shifts)).toBeLessThan(2);
  }
});

function dragged(text: string, keys: string[], x: number, y: number): string {
  return edited(text, (draft, node) => {
    const [nodes, held] = [keys.map(node), centre(node(keys[0] as string))];
    const corners = new Map(nodes.map((node) => [node, { x: node.x + x, y: node.y + y }]));
    drop(draft, corners, dropTargetAt(draft.graph, { x: held.x + x, y: held.y + y }, nodes));
  });
}

const orderOf = (text: string) => graphFor(text).canvas.byKey.get("main")?.children.join("");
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
      ...facts,
      children: { main: [..."abcd"] },
    });
    const draft = new Draft(text, graphOf(canvas));
    change(draft);
    return commit(draft);
  };
  expect(orderOf(edit((draft) => remove(draft, ["b"])))).toBe("acd");
  const moved = edit((draft) => {
    const [a, main] = ["a", "main"].map((key) => draft.graph.nodes.get(key)) as [
      GraphNode,
      GraphNode,
    ];
    drop(draft, new Map([[a, a]]), { container: main });
  });
  expect([orderOf(moved), JSON.parse(moved).edges]).toEqual(["bcda", edges.slice(1)]);
  expect(JSON.parse(moved).nodes[2].data.config.outputKey).toBe("a");
});

test("a loop edge leaves by a condition's true or false handle only if it is marked so", () => {
  const back = { source: "ask", target: "a", type: "loop" };
  const drawn = JSON.parse(
    canvas({ a: "llm", ask: "condition" }, [back, { ...back, label: "no" }]),
  );
  drawn.nodes[1].data = { config: { condition: "x" } };
  expect(graphFor(JSON.stringify(drawn)).edges.map((edge) => edge.handle)).toEqual([
    "loop",
    "false",
  ]);
});

const edgesFrom = (text: string) =>
  text.split(" ").map(([source, , target]) => ({ source, target }));
const edgesIn = (text: string) =>
  graphFor(text)
    .canvas.edges.map((edge) => `${edge.source}>${edge.target}`)
    .join(" ");

test("edges into a first child and out of a last one stay the container's", () => {
  const text = canvas(
    { s: "llm", l: "loop a b", a: "llm", b: "llm", z: "llm" },
    edgesFrom("s>a b>z"),
  );
  expect(
    edgesIn(
      edited(text, (draft, node) => addNode(draft, { type: "llm" }, { container: node("l") })),
    ),
  ).toBe("s>a l>z");
  expect(edgesIn(dragged(text, ["b"], 0, -150))).toBe("s>l l>z");
});

test("branches that went on still do when the next child is another", () => {
  const drawn = JSON.parse(
    canvas({ main: "sequential a q z", a: "llm", q: "condition", t: "llm", z: "llm" }, [
      { source: "q", target: "t", label: "x" },
      { source: "q", target: "z", label: "y" },
      ...edgesFrom("t>z"),
    ]),
  );
  drawn.nodes[2].data = { config: { switch: "x" } };
  const moved = (key: string, before?: string) =>
    edited(JSON.stringify(drawn), (draft, node) =>
      drop(draft, new Map([[node(key), node(key)]]), {
        container: node("main"),
        before: before ? node(before) : undefined,
      }),
    );
  expect(edgesIn(moved("a", "z"))).toBe("q>t q>a");
  expect(edgesIn(moved("z", "a"))).toBe("q>t q>noop");
});

test("a node that is added after another comes before what followed that", () => {
  const text = canvas({ a: "llm", b: "llm" }, edgesFrom("a>b"));
  expect(
    edgesIn(edited(text, (draft, node) => insertAfter(draft, { type: "noop" }, node("a")))),
  ).toBe("noop>b a>noop");
});

test("what was copied is pasted as it was, a condition with its children", () => {
  const text = canvas({ main: "sequential q b", q: "condition t", b: "llm", t: "human" });
  const from = new Draft(text, graphFor(text));
  const cut = edited(text, (draft) => remove(draft, ["q", "t"]));
  const pasted = graphFor(edited(cut, (draft) => duplicate(draft, ["q"], from)));
  expect(pasted.inOrder.map(({ entry }) => `${entry.id} ${entry.type}`)).toEqual([
    "main sequential",
    "q condition",
    "b llm",
    "t human",
  ]);
});

test("a child that two conditions share is drawn for each", () => {
  const { edges } = graphFor(
    canvas({ main: "sequential p q", p: "condition t", q: "condition t", t: "llm" }),
  );
  expect(edges.filter(({ source, target }) => target.y <= source.y)).toEqual([]);
});

test("a node that is both a sub-agent and a tool of one model gets one edge", () => {
  const drawn = JSON.parse(canvas({ a: "llm", b: "llm" }));
  drawn.nodes[0].data = { config: { subAgents: ["b"], tools: ["agent:b"] } };
  expect(graphFor(JSON.stringify(drawn)).edges.map((edge) => edge.kind)).toEqual(["handoff"]);
});

test("a step that is moved out of a cycle leaves the way back behind", () => {
  const drawn = JSON.parse(canvasOf("main[a b c d] fix", "d~fix fix>b"));
  drawn.nodes.at(-1).parentId = "main";
  const text = edited(JSON.stringify(drawn), (draft, node) =>
    drop(draft, new Map([[node("b"), node("b")]]), { container: node("main"), before: node("a") }),
  );
  const onward = graphFor(text).edges.filter(({ source }) => source.key === "fix");
  expect(onward.map(({ target }) => target.key)).toEqual(["c"]);
});
