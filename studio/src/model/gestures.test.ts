/**
 * Makes seeded random gestures, and records each resulting canvas with the paths that the board
 * draws for it. `tests/studio/test_gestures.py` checks that record against the real compiler.
 */
import { expect, test } from "vitest";
import { canvasOf, edited, graphFor, seeded } from "../testing";
import { connect, leadsTo } from "./connection";
import { type Draft, EditRefused } from "./draft";
import {
  fallThroughHandles,
  type GraphEdge,
  LOOP_HANDLE,
  NEW_CASE_HANDLE,
  OUT_HANDLE,
} from "./edges";
import type { Graph } from "./graph";
import { addAfter, addNode, canInsertOn, insertAfter, insertOn } from "./insertion";
import { drop } from "./moves";
import {
  ancestorsOf,
  childrenOf,
  type GraphNode,
  isWithin,
  liftedSource,
  withDescendants,
} from "./nodes";
import type { NodeKind } from "./palette";
import { remove } from "./removal";
import { restatementsIn } from "./reordering";

const WALKS = Number(import.meta.env.VITE_WALKS ?? 24);
const RECORD = import.meta.env.VITE_RECORD ?? "../../../tests/studio/fixtures/gestures.jsonl";
const STEPS = 6;

const STARTS = [
  canvasOf("main[a b c d]"),
  canvasOf("a b c d", "a>b b>c c>d"),
  canvasOf("main[a if z] x", "if>x:true"),
  canvasOf("main[a switch y z] x w", "switch>x:one switch>w:default"),
  canvasOf("main[a parallel[b c] loop[d e] z]"),
  canvasOf("a if x y z", "a>if if>x:true if>y:false x>z y>z"),
  canvasOf("a b c d e", "a>b a>c b>d c>d d~a d>e"),
  canvasOf("a main[b c] z", "a>b c>z"),
  canvasOf("main[a b z] x y", "b>x? b>y"),
  canvasOf("main[a loop[b if c] z]", "if>z:true"),
  canvasOf("main[a b c]", "a>b b>c c~b"),
  canvasOf("a b c d", "a>b b>c? b>d"),
];
const KINDS: NodeKind[] = [
  ...Array(4).fill({ type: "noop", idStem: "n" }),
  { type: "condition", idStem: "if", config: { condition: "user_input" } },
];

/** Maps each step, and each branch of a condition, to all the steps that paths lead to from it. */
function pathsOn(graph: Graph): Record<string, string> {
  const { nodes, canvas } = graph;
  const restatements = restatementsIn(graph);
  const edges = graph.edges.filter((edge) => restatements.get(edge) !== "nextRound");
  const firsts = (node: GraphNode): GraphNode[] => {
    const children = childrenOf(node);
    if (!children.length) return [node];
    return (node.entry.order === "ordered" ? children.slice(0, 1) : children).flatMap(firsts);
  };
  // A branch out of a loop leaves it, and all that follows the loop runs.
  const targetsOf = ({ source, target, isBranch }: GraphEdge) => {
    const left = ancestorsOf(source).find(
      (outer) => outer.key === "loop" && !isWithin(target, outer),
    );
    return left && (isBranch || source.childIndex === undefined) ? next(left) : firsts(target);
  };
  const next = (node: GraphNode, only?: string): GraphNode[] => {
    const loop = ancestorsOf(node).find((outer) => outer.key === "loop");
    if (loop && node.entry.type === "exit") return next(loop);
    const own = edges.filter((edge) => liftedSource(edge) === node);
    const onward = own.filter((edge) => !edge.isLoop);
    const isDrawn = (handle: string) =>
      onward.some((e) => e.handle === handle && !e.entry?.condition);
    const open = fallThroughHandles(node, onward).filter((handle) => !isDrawn(handle));
    const isWanted = (handle: string) => !only || handle === only;
    return [
      ...own.filter((edge) => isWanted(edge.handle)).flatMap(targetsOf),
      ...(node.parent && open.some(isWanted) ? next(node.parent) : []),
    ];
  };
  const closure = (starts: GraphNode[]) => {
    const reached = new Set(starts);
    for (const node of reached) for (const after of next(node)) reached.add(after);
    return [...reached].filter((node) => !node.isContainer);
  };
  const names = (found: GraphNode[]) =>
    found
      .map(({ key }) => key)
      .sort()
      .join(" ");
  const root = nodes.get(canvas.rootId);
  const paths: Record<string, string> = {};
  for (const node of closure(root ? firsts(root) : [])) {
    paths[node.key] = names(closure(next(node)));
    for (const { id } of node.handles) {
      if (id === "true" || id === "false")
        paths[`${node.key}:${id}`] = names(closure(next(node, id)));
    }
  }
  return paths;
}

/** Makes one gesture. It returns the gesture's name, and then the keys of what it was made on. */
function randomGesture(draft: Draft, random: (below: number) => number): string[] {
  const { inOrder, edges } = draft.graph;
  const pick = <T>(items: T[]) => {
    if (!items.length) throw new EditRefused();
    return items[random(items.length)] as T;
  };
  const byKey = <T extends { key: string }>(items: T[]) =>
    items.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const steps = byKey(inOrder.filter((node) => node.members.length === 0 || node.parent));
  const [node, other, kind] = [pick(steps), pick(steps), pick(KINDS)];
  const handles = node.handles.map(({ id }) => id).sort();
  const handle = pick(handles.filter((id) => id !== LOOP_HANDLE && id !== NEW_CASE_HANDLE));
  const container = () => pick(byKey(inOrder.filter((n) => n.isContainer && !isWithin(n, node))));
  const place = (within = container()) => ({
    container: within,
    before: pick([...childrenOf(within).filter((child) => child !== node), undefined]),
  });
  const inside = (outer: GraphNode) => withDescendants(outer).map(({ key }) => key);
  const gestures: Record<string, () => string[]> = {
    add: () => [addNode(draft, kind, place())],
    "draw to a new node": () => [addAfter(draft, kind, node, handle), node.key],
    "draw out of the container": () => [
      addAfter(draft, kind, node, handle, { x: -9000, y: 0 }),
      node.key,
    ],
    "add after": () => [insertAfter(draft, kind, node)],
    insert: () => [insertOn(draft, kind, pick(byKey(edges.filter(canInsertOn))))],
    connect: () => {
      const target = pick(steps.filter((n) => n.parent === node.parent && n !== node));
      // One branch that both goes back and goes on has no order that lines could show.
      const isTaken = edges.some(
        (edge) => edge.source === node && edge.handle === handle && edge.isBranch,
      );
      if (isTaken && leadsTo(target, node, edges)) throw new EditRefused();
      connect(draft, node, handle, target);
      return [target.key, node.key, handle === OUT_HANDLE ? "" : handle];
    },
    delete: () => {
      const deleted = random(3) ? [node] : [node, other];
      remove(
        draft,
        deleted.map(({ key }) => key),
      );
      return deleted.flatMap(inside);
    },
    move: () => {
      drop(draft, new Map([[node, node]]), random(3) ? place() : { container: null });
      return inside(node);
    },
  };
  const name = pick(Object.keys(gestures));
  return [name, ...(gestures[name]?.() ?? [])];
}

test("the record of random gestures is up to date", async () => {
  const random = seeded(20);
  const lines: string[] = [];
  const record = (text: string, gesture: string[], notice = "") => {
    const canvas = JSON.parse(text, (name, value) => (name === "position" ? undefined : value));
    lines.push(JSON.stringify({ gesture, notice, paths: pathsOn(graphFor(text)), canvas }));
  };
  for (let walk = 0; walk < WALKS; walk++) {
    let text = STARTS[walk % STARTS.length] as string;
    record(text, ["start"]);
    for (let step = 0; step < STEPS; step++) {
      let gesture: string[] = [];
      let notice = "";
      try {
        text = edited(text, (draft) => {
          gesture = randomGesture(draft, random);
          notice = draft.notice;
        });
        record(text, gesture, notice);
      } catch (error) {
        if (!(error instanceof EditRefused))
          throw new Error(`${gesture} on ${text}`, { cause: error });
      }
    }
  }
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot(RECORD);
}, 600_000);
