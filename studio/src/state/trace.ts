/** Holds the run that the board shows, and what the user has chosen to see of it. */
import { create } from "zustand";
import { request } from "../api";
import type { GraphEdge } from "../model/edges";
import type { NodeMark, StepStatus, TraceView, View } from "../panels/steps/types";
import { coalesced } from "./checking";
import { useEditor } from "./editor";
import { notifyError } from "./notices";

export type NodeStatus = StepStatus | "current" | "unvisited";

interface Trace {
  runId?: string;
  view: View;
  /** This is the server's latest answer for the view. */
  shown?: TraceView;
  /** These are that answer's marks, in a form that each card and edge can look up at once. */
  marks?: Marks;
}

export interface Marks {
  nodes: Map<string, NodeMark>;
  edges: (boolean | null)[];
  links: Set<string>;
  wentOn: Set<string>;
  edited: Set<string>;
  current?: string | null;
}

const REFRESH_DELAY_MS = 150;

export const useTrace = create<Trace>(() => ({ view: {} }));

const linkKey = (source: string, target: string) => JSON.stringify([source, target]);

function marksOf({ board, current }: TraceView): Marks {
  return {
    nodes: new Map(Object.entries(board.nodes)),
    edges: board.edges,
    links: new Set(board.links.map((pair) => linkKey(...pair))),
    wentOn: new Set(board.wentOn),
    edited: new Set(board.changes.edited),
    current: current?.node,
  };
}

let latestRequest = 0;

async function fetchTrace(): Promise<void> {
  const { runId, view } = useTrace.getState();
  if (!runId) return;
  const number = ++latestRequest;
  const shown = await request("trace", { run: runId, text: useEditor.getState().text, view });
  if (number !== latestRequest || runId !== useTrace.getState().runId) return;
  useTrace.setState({ shown, marks: marksOf(shown) });
  if (shown.status === "running") refreshTrace();
}

/** Fetches the run again soon. That fails quietly for a run that is not stored yet. */
export const refreshTrace = coalesced(fetchTrace, REFRESH_DELAY_MS);

/** Shows a run on the board and in `RunView`, or none. Call it again when the run goes on. */
export function showTrace(runId: string | undefined): void {
  if (runId !== useTrace.getState().runId) {
    useTrace.setState({ runId, view: {}, shown: undefined, marks: undefined });
  }
  fetchTrace().catch(() => {});
}

/** Takes word of a run that this page drives. Its steps are read from the store. */
export function hearProgress(runId: string): void {
  if (runId === useTrace.getState().runId) refreshTrace();
}

/** Fetches the run as it has ended. */
export function settleTrace(): Promise<void> {
  return fetchTrace().catch(() => {});
}

export async function setView(view: View): Promise<void> {
  useTrace.setState({ view });
  await fetchTrace().catch(notifyError);
  const { shown } = useTrace.getState();
  const key = shown?.current?.node;
  if (key && !shown.subflow && !view.node) useEditor.setState({ revealRequest: { key } });
}

/** Goes to a step, or with none back to the list. */
export function goTo(where: Pick<View, "step" | "place" | "page">): Promise<void> {
  const { step, place, page, ...view } = useTrace.getState().view;
  return setView({ ...view, ...where });
}

/** Lists the steps of one node of the board, or with none all steps. */
export function showStepsOf(node: string | undefined): Promise<void> {
  return setView({ scope: useTrace.getState().view.scope, node });
}

useEditor.subscribe(({ tab, text, selection, graph }, previous) => {
  const { runId, shown } = useTrace.getState();
  if (!runId || tab !== "run") return;
  if (text !== previous.text || previous.tab !== "run") refreshTrace();
  else if (selection !== previous.selection && !shown?.subflow) {
    showStepsOf(graph.nodes.get(selection[0] ?? "")?.entry.key);
  }
});

export function statusIn(marks: Marks | undefined, key: string): NodeStatus | undefined {
  const status = marks?.nodes.get(key)?.status;
  // A step that has not simply finished keeps its colour while the user is at it.
  return key === marks?.current && status === "done" ? "current" : status;
}

/** Says whether the run took an edge. It is undefined for one that was drawn since. */
export function isTaken(marks: Marks | undefined, edge: EdgeEnds): boolean | undefined {
  const { kind, index, source, target } = edge;
  if (index !== undefined) return marks?.edges[index] ?? undefined;
  if (!marks?.nodes.has(source) || !marks.nodes.has(target)) return undefined;
  if (kind !== "next") return marks.links.has(linkKey(source, target));
  return marks.wentOn.has(source) && marks.nodes.get(target)?.status !== "unvisited";
}

/** These are the ids of an edge's nodes, and its index if it is one of the file's `edges`. */
export interface EdgeEnds {
  kind: GraphEdge["kind"];
  source: string;
  target: string;
  index?: number;
}

/** Picks something from the marks of the edited canvas, while the Runs tab shows them. */
export function useMarks<T>(pick: (marks: Marks | undefined) => T): T {
  const isShown = useEditor((editor) => editor.tab === "run");
  return useTrace(({ marks, shown }) => pick(isShown && !shown?.subflow ? marks : undefined));
}

/** A node that is at work is marked in the Inspector tab too. */
export function useNodeStatus(key: string): NodeStatus | undefined {
  const isShown = useEditor((editor) => editor.tab === "run");
  return useTrace(({ marks, shown }) => {
    const status = shown?.subflow ? undefined : statusIn(marks, key);
    return isShown || status === "running" || status === "waiting" ? status : undefined;
  });
}
