/** The tests share these: the examples, seeded numbers, and ways to write and to edit a canvas. */
import format from "../../tests/studio/fixtures/format.json";
import { type CompilerFacts, type FormatFacts, readCanvas } from "./model/canvas";
import { commit } from "./model/commit";
import { Draft } from "./model/draft";
import { graphOf } from "./model/graph";
import type { GraphNode } from "./model/nodes";
import { type JsonObject, parse } from "./text/json";

export const facts: CompilerFacts = { ...(format.facts as FormatFacts), children: {}, cases: {} };

export const examples = Object.values(
  import.meta.glob<string>("../../canvases/*.json", {
    query: "?raw",
    import: "default",
    eager: true,
  }),
);

export function seeded(seed: number): (below: number) => number {
  let state = seed;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

export const graphFor = (text: string) => graphOf(readCanvas(parse(text) as JsonObject, facts));

export function edited(
  text: string,
  change: (draft: Draft, node: (key: string) => GraphNode) => unknown,
): string {
  const draft = new Draft(text, graphFor(text));
  change(draft, (key) => draft.graph.nodes.get(key) as GraphNode);
  return commit(draft);
}

/** A node whose id is not listed here does nothing. The loop has one round, and so no way back. */
const NODES: Record<string, [type: string, config?: object]> = {
  main: ["sequential"],
  parallel: ["parallel"],
  loop: ["loop", { maxIterations: 1 }],
  if: ["condition", { condition: "user_input" }],
  switch: ["condition", { switch: "user_input" }],
  end: ["end"],
};

/**
 * Writes a canvas from nodes such as `main[a if] b`, of which the first is the root, and edges:
 * `a>b` is plain, `a~b` a loop edge, `if>b:true` has a label, and `a>b?` a condition.
 */
export function canvasOf(nodeWords: string, edgeWords = ""): string {
  const nodes: { id: string; type: string }[] = [];
  const open: string[][] = [];
  for (const [word, id, opens] of nodeWords.matchAll(/(\w+)(\[)?|\]/g)) {
    if (word === "]") open.pop();
    if (!id) continue;
    const [type, config] = NODES[id] ?? ["noop"];
    const children = opens ? [] : undefined;
    nodes.push({ id, type, ...((config || children) && { data: { config, children } }) });
    open.at(-1)?.push(id);
    if (children) open.push(children);
  }
  const edges = [...edgeWords.matchAll(/(\w+)([>~])(\w+)(?::(\w+))?(\?)?/g)].map(
    ([, source, arrow, target, label, guard]) => ({
      source,
      target,
      label,
      type: arrow === "~" ? "loop" : undefined,
      data: guard && { condition: "user_input" },
    }),
  );
  return JSON.stringify({ name: "Test", rootAgentId: nodes[0]?.id, nodes, edges });
}
