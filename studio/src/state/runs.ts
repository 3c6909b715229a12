/** Holds the run that is being shown, which may be going on or be a stored item. */
import { create } from "zustand";
import { follow, type Run, type RunEvent, type RunSummary, request, type Step } from "../api";
import type { Canvas, NodeEntry } from "../model/canvas";
import { coalesced } from "./checking";
import { reveal, useEditor } from "./editor";
import { save } from "./file";
import { notifyError } from "./notices";

export type NodeStatus = "running" | "done" | "failed" | "waiting" | "current" | "unvisited";

interface Runs {
  /** This is what the user has entered for the next run. */
  form: { message: string; inputs: Record<string, string>; mock: boolean; model: string };
  /** This is what has been typed for each question, by its id. */
  answers: Record<string, string>;
  stored: RunSummary[];
  runId?: string;
  run?: Run;
  /** This is set while this page drives the run, and aborting it stops the run. */
  controller?: AbortController;
  /** By node, the live events say how many instances are running, and whether the last failed. */
  activity: Map<string, { running: number; hasFailed: boolean }>;
  fault?: string;
  /** The cursor is the index in `run.steps` that the user has stepped to. */
  cursor?: number;
  statuses: Map<string, NodeStatus>;
}

export const useRuns = create<Runs>(() => ({
  form: { message: "", inputs: {}, mock: true, model: "" },
  answers: {},
  stored: [],
  activity: new Map(),
  statuses: new Map(),
}));

function update(change: Partial<Runs>): void {
  useRuns.setState((runs) => ({ ...change, statuses: statusesOf({ ...runs, ...change }) }));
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

function statusesOf({ run, activity, cursor }: Runs): Map<string, NodeStatus> {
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

export async function listRuns(): Promise<void> {
  await request("runs").then(({ runs }) => useRuns.setState({ stored: runs }), notifyError);
}

async function fetchRun(): Promise<void> {
  const { runId, run: before } = useRuns.getState();
  if (!runId) return;
  const fresh = await request("run", { run: runId, after: before?.steps.at(-1)?.number ?? 0 });
  const now = useRuns.getState();
  if (now.runId !== runId) return;
  // Another response has come meanwhile, which may be the older of the two.
  if (now.run !== before) return fetchRun();
  update({ run: { ...fresh, steps: [...(before?.steps ?? []), ...fresh.steps] } });
}

export const fetchRunSoon = coalesced(fetchRun, 100);

export async function showRun(runId: string | undefined): Promise<void> {
  update({ runId, run: undefined, activity: new Map(), fault: undefined, cursor: undefined });
  await fetchRun().catch(notifyError);
}

export function stepTo(cursor: number | undefined): void {
  update({ cursor });
  const step = cursor === undefined ? undefined : useRuns.getState().run?.steps[cursor];
  if (step) reveal(nodeOf(step, useEditor.getState().graph.canvas)?.key);
}

export function startRun(): Promise<void> {
  const { inputs, model, ...form } = useRuns.getState().form;
  const wanted = useEditor.getState().inputs;
  const given = Object.entries(inputs).filter(([key, text]) => text && Object.hasOwn(wanted, key));
  useEditor.setState({ tab: "run" });
  return drive("start", {
    ...form,
    inputs: Object.fromEntries(given),
    model: model.trim() || null,
  });
}

export function resumeRun(question?: string, answer?: string): Promise<void> {
  return drive("resume", { run: useRuns.getState().runId, question, answer });
}

/** Saves the canvas, has the server run it, and follows the run until it stops. */
async function drive(how: "start" | "resume", body: object): Promise<void> {
  if (useRuns.getState().controller) return;
  const controller = new AbortController();
  useRuns.setState({ controller });
  try {
    if (!(await save())) return;
    const { runId, events } = await follow(how, body, controller.signal);
    const { run } = useRuns.getState();
    const resumed = how === "resume" && run ? { ...run, questions: [], error: null } : undefined;
    update({ runId, run: resumed, activity: new Map(), fault: undefined, cursor: undefined });
    for await (const batch of events) applyEvents(batch);
  } catch (error) {
    if (!controller.signal.aborted) notifyError(error);
  } finally {
    // This fails for a run that could not start, as that was never stored.
    await fetchRun().catch(() => {
      const { run } = useRuns.getState();
      if (run) update({ run: { ...run, status: "stopped" } });
    });
    // Nothing is running any more, so only the failures are still worth showing.
    const activity: Runs["activity"] = new Map();
    for (const [label, { hasFailed }] of useRuns.getState().activity) {
      if (hasFailed) activity.set(label, { running: 0, hasFailed });
    }
    update({ controller: undefined, activity });
    await listRuns();
  }
}

function applyEvents(events: RunEvent[]): void {
  const activity = new Map(useRuns.getState().activity);
  for (const item of events) {
    if (item.event === "ended") {
      update({ fault: [item.error, item.hint].filter(Boolean).join("\n") || undefined });
      continue;
    }
    const running = (activity.get(item.node)?.running ?? 0) + (item.event === "started" ? 1 : -1);
    if (item.event === "waiting") activity.delete(item.node);
    else activity.set(item.node, { running, hasFailed: item.event === "failed" });
  }
  update({ activity });
  if (events.some((item) => item.event !== "ended")) fetchRunSoon();
}

/** Returns the status to show. A node that is no step, such as a container, is never unvisited. */
export function useNodeStatus(key: string, isStep: boolean): NodeStatus | undefined {
  const isShown = useEditor((editor) => editor.tab === "run");
  const status = useRuns(
    (runs) => runs.statuses.get(key) ?? (runs.run && isStep ? "unvisited" : undefined),
  );
  return isShown || status === "running" || status === "waiting" ? status : undefined;
}
