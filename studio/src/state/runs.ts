/** Holds the run that is being shown, which may be going on or be a stored item. */
import { create } from "zustand";
import { follow, type Run, type RunEvent, type RunSummary, request } from "../api";
import { coalesced } from "./checking";
import { useEditor } from "./editor";
import { save } from "./file";
import { notifyError } from "./notices";
import { hearProgress, refreshTrace, settleTrace, showTrace } from "./trace";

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
  fault?: string;
}

export const useRuns = create<Runs>(() => ({
  form: { message: "", inputs: {}, mock: true, model: "" },
  answers: {},
  stored: [],
}));

export async function listRuns(): Promise<void> {
  await request("runs").then(({ runs }) => useRuns.setState({ stored: runs }), notifyError);
}

async function fetchRun(): Promise<void> {
  const { runId, run: before } = useRuns.getState();
  if (!runId) return;
  const fresh = await request("run", { run: runId });
  const now = useRuns.getState();
  if (now.runId !== runId) return;
  // Another response has come meanwhile, which may be the older of the two.
  if (now.run !== before) return fetchRun();
  useRuns.setState({ run: fresh });
  refreshTrace();
}

export const fetchRunSoon = coalesced(fetchRun, 100);

export async function showRun(runId: string | undefined): Promise<void> {
  useRuns.setState({ runId, run: undefined, fault: undefined });
  showTrace(runId);
  await fetchRun().catch(notifyError);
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
    useRuns.setState({ runId, run: resumed, fault: undefined });
    showTrace(runId);
    for await (const batch of events) applyEvents(runId, batch);
  } catch (error) {
    if (!controller.signal.aborted) notifyError(error);
  } finally {
    // This fails for a run that could not start, as that was never stored.
    await fetchRun().catch(() => {
      const { run } = useRuns.getState();
      if (run) useRuns.setState({ run: { ...run, status: "stopped" } });
    });
    await settleTrace();
    useRuns.setState({ controller: undefined });
    await listRuns();
  }
}

function applyEvents(runId: string, events: RunEvent[]): void {
  hearProgress(runId, events);
  for (const item of events) {
    if (item.event !== "ended") continue;
    useRuns.setState({ fault: [item.error, item.hint].filter(Boolean).join("\n") || undefined });
  }
  if (events.some((item) => item.event !== "ended")) fetchRunSoon();
}
