/** Holds the steps of the run that the board shows, and the step that the user has gone to. */
import { create } from "zustand";
import { type Run, request, type Step } from "../api";
import type { Canvas, NodeEntry } from "../model/canvas";
import { coalesced } from "./checking";
import { reveal, useEditor } from "./editor";

export type NodeStatus = "running" | "done" | "failed" | "waiting" | "current" | "unvisited";

interface Trace {
  runId?: string;
  run?: Run;
  /** By node, the live events say how many instances are running, and whether the last failed. */
  activity: Map<string, { running: number; hasFailed: boolean }>;
  /** The cursor is the index in `run.steps` that the user has stepped to. */
  cursor?: number;
  statuses: Map<string, NodeStatus>;
}

export const useTrace = create<Trace>(() => ({ activity: new Map(), statuses: new Map() }));

function update(change: Partial<Trace>): void {
  useTrace.setState((trace) => ({ ...change, statuses: statusesOf({ ...trace, ...change }) }));
}

/** Returns the node for a step's label. A part of a team is labelled `NODE_ID/PART`. */
function nodeKeyOf(label: string, canvas: Canvas): string {
  return canvas.byKey.has(label) ? label : label.replace(/\/[^/]*$/, "");
}

/** Returns the node of this canvas that a step belongs to, unless that could be any of several. */
export function nodeOf({ node, within }: Step, canvas: Canvas): NodeEntry | undefined {
  if (within.length > 1) return undefined;
  return canvas.byKey.get(within[0] ?? nodeKeyOf(node, canvas));
}

function statusesOf({ run, activity, cursor }: Trace): Map<string, NodeStatus> {
  const { canvas } = useEditor.getState().graph;
  const statuses = new Map<string, NodeStatus>();
  const setStatus = (step: Step, status: NodeStatus) =>
    statuses.set(nodeOf(step, canvas)?.key ?? "", status);
  const allSteps = run?.steps ?? [];
  const steps = cursor === undefined ? allSteps : allSteps.slice(0, cursor + 1);
  for (const step of steps) setStatus(step, step.hasFailed ? "failed" : "done");
  if (cursor !== undefined) {
    const current = steps.at(-1);
    if (current) setStatus(current, "current");
    return statuses;
  }
  // An event arrives before its step is fetched, but a subflow's node may share an id with ours.
  const hasSubflows = canvas.nodes.some((entry) => entry.type === "subflow");
  for (const [label, { running, hasFailed }] of activity) {
    const key = nodeKeyOf(label, canvas);
    if (statuses.get(key) === "running") continue;
    if (running) statuses.set(key, "running");
    else if (hasFailed) statuses.set(key, "failed");
    else if (!hasSubflows) statuses.set(key, "done");
  }
  for (const question of run?.questions ?? []) statuses.set(question.node, "waiting");
  return statuses;
}

async function fetchTrace(): Promise<void> {
  const { runId } = useTrace.getState();
  if (!runId) return;
  // This fails for a run that could not start, as that was never stored.
  const run = await request("run", { run: runId }).catch(() => undefined);
  if (run && useTrace.getState().runId === runId) update({ run });
}

/** Fetches the steps that the shown run has made since it was last fetched. */
export const refreshTrace = coalesced(fetchTrace, 100);

/** Shows a run on the board and in `RunView`, or none. Call it again when the run goes on. */
export function showTrace(runId: string | undefined): void {
  const { runId: before, run } = useTrace.getState();
  const kept = runId === before && run ? { ...run, questions: [] } : undefined;
  update({ runId, run: kept, activity: new Map(), cursor: undefined });
  refreshTrace();
}

/** Takes the events of a run that this page drives. Those that name no node are ignored. */
export function hearProgress(runId: string, events: { event: string; node?: string }[]): void {
  if (runId !== useTrace.getState().runId) return;
  const activity = new Map(useTrace.getState().activity);
  for (const { event, node } of events) {
    if (!node || !["started", "finished", "failed", "waiting"].includes(event)) continue;
    const running = (activity.get(node)?.running ?? 0) + (event === "started" ? 1 : -1);
    if (event === "waiting") activity.delete(node);
    else activity.set(node, { running, hasFailed: event === "failed" });
  }
  update({ activity });
  refreshTrace();
}

/** Notes that the page no longer drives the run, however that ended. */
export async function settleTrace(): Promise<void> {
  await fetchTrace();
  const activity: Trace["activity"] = new Map();
  for (const [label, { hasFailed }] of useTrace.getState().activity) {
    if (hasFailed) activity.set(label, { running: 0, hasFailed });
  }
  update({ activity });
}

export function stepTo(cursor: number | undefined): void {
  update({ cursor });
  const step = cursor === undefined ? undefined : useTrace.getState().run?.steps[cursor];
  if (step) reveal(nodeOf(step, useEditor.getState().graph.canvas)?.key);
}

/** Returns the status to show. A node that is no step, such as a container, is never unvisited. */
export function useNodeStatus(key: string, isStep: boolean): NodeStatus | undefined {
  const isShown = useEditor((editor) => editor.tab === "run");
  const status = useTrace(
    (trace) => trace.statuses.get(key) ?? (trace.run && isStep ? "unvisited" : undefined),
  );
  return isShown || status === "running" || status === "waiting" ? status : undefined;
}
