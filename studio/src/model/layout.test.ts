import { expect, test } from "vitest";
import { edited, examples, graphFor } from "../testing";
import { tanglesOf } from "../testingTangles";
import type { Graph } from "./graph";
import { addAfter } from "./insertion";
import { storeAutoLayout } from "./moves";
import type { GraphNode } from "./nodes";
import { labelLines } from "./sizes";

const node = (graph: Graph, key: string) => graph.nodes.get(key) as GraphNode;

/** A node is `id` or `id@x,y`, and an edge is `from>to` or `from>to?value`, which has a guard. */
function drawn(nodes: string, edges: string): string {
  const entries = nodes.split(" ").map((text) => {
    const [id, x, y] = text.split(/[@,]/);
    return { id, type: "llm", ...(x && { position: { x: Number(x), y: Number(y) } }) };
  });
  const links = edges.split(" ").map((text) => {
    const [source, target, value] = text.split(/[>?]/);
    const condition = value && `question_classifier.category == '${value}'`;
    return { source, target, data: { condition } };
  });
  return JSON.stringify({ rootAgentId: entries[0]?.id, nodes: entries, edges: links });
}

const faultsOf = (graph: Graph) => Object.values(tanglesOf(graph)).flat();

const IMPORTED = {
  "a chain with added nodes": drawn("a@0,0 x y b@300,0 c@600,0", "a>x x>y y>b b>c"),
  "a classifier": drawn(
    "a@0,200 b@300,0 c@300,130 d@300,260 e@300,390 f@600,200",
    "a>b?退货 a>c?Billing a>d?Other a>e b>f c>f d>f e>f",
  ),
  "classes that share a target": drawn("a@0,0 b@300,0 c@600,0", "a>b?one a>b?two a>b b>c"),
  "crossed branches": drawn("a@0,0 x b@300,0 c@300,200 d@600,0 e@600,200", "a>x x>b x>c b>e c>d"),
  "a branch with a long name": drawn(
    "a@0,0 b@300,0 EXPERT_SUGGESTIONS_WITH_COUNTRY@300,150 c@600,0 d@900,0",
    "a>b a>EXPERT_SUGGESTIONS_WITH_COUNTRY b>c EXPERT_SUGGESTIONS_WITH_COUNTRY>c c>d",
  ),
  "small cards": drawn("a@0,0 b@130,0 c@260,0 d@390,0 e@520,0", "a>b b>c c>d d>e"),
};

test.each(Object.entries(IMPORTED))("%s is untangled, also once it is laid out", (_, text) => {
  for (const graph of [graphFor(text), graphFor(edited(text, storeAutoLayout))]) {
    expect(faultsOf(graph)).toEqual([]);
    expect(graph.inOrder.every((card) => card.isHorizontal)).toBe(true);
  }
});

test("in the examples, only an edge of a cycle runs backwards, and nothing else is tangled", () => {
  for (const text of examples.filter((text) => text.includes("rootAgentId"))) {
    const { backwardEdges, ...others } = tanglesOf(graphFor(text));
    expect(Object.values(others).flat()).toEqual([]);
    expect(backwardEdges.length).toBeLessThan(2);
  }
});

test("the labels of a wide fan of branches cover nothing", () => {
  const ids = [..."bcdefgh"];
  const text = drawn(`a ${ids.join(" ")}`, ids.map((id) => `a>${id}?${id}`).join(" "));
  expect(faultsOf(graphFor(text))).toEqual([]);
});

test("branches to one column straighten at one point, so that none cuts across another", () => {
  const graph = graphFor(drawn("a@0,0 b@600,0 c@600,150 d@600,300", "a>b?one a>c?two a>d"));
  const bends = [...graph.paths.values()].map(({ path }) => path.match(/ ([\d.]+),[\d.]+C/)?.[1]);
  expect(bends).toEqual(Array(3).fill(bends[0] ?? "a bend"));
});

test("nodes that are fitted in keep the shape that was drawn", () => {
  const graph = graphFor(drawn("a@0,0 x b@300,50 c@600,-70", "a>x x>b b>c"));
  const [b, c] = [node(graph, "b"), node(graph, "c")];
  expect([b.y, c.y, c.x - b.x]).toEqual([50, -70, 300]);
});

test("a picture that winds back is the user's own, and stays when a node is added", () => {
  const text = drawn("a@0,0 b@300,0 c@600,0 d@0,300 e@300,300", "a>b b>c c>d d>e");
  const longer = edited(text, (draft) =>
    addAfter(draft, { type: "llm" }, node(draft.graph, "e"), "out"),
  );
  for (const graph of [graphFor(text), graphFor(longer)]) {
    expect(node(graph, "d")).toMatchObject({ x: 0, y: 300 });
  }
});

test("a long condition shows the value that it tests on a line of its own", () => {
  expect(labelLines("1. question_classifier.category == 'Refund'")).toEqual([
    "1. question_classifier.category",
    "== 'Refund'",
  ]);
  expect(labelLines("1. web_search is not None and 'on' in web_search")).toEqual([
    "1. web_search is not None",
    "and 'on' in web_search",
  ]);
  expect(labelLines("score > 3")).toEqual(["score > 3"]);
});
