/** Runs a stored run again from a step, or one node alone, and holds the dialog that asks how. */
import { create } from "zustand";
import { follow, request } from "../api";
import type { Ending, Failure } from "../panels/chat/types";
import type { Earlier, KeyField, Start } from "../panels/rerun/types";
import { useEditor } from "./editor";
import { save } from "./file";
import { drive, runSettings, useRuns } from "./runs";
import { useTrace } from "./trace";

export interface Place {
  runId: string;
  start: Start;
  label: string;
  /** It is false if the start is a step around the one that is shown. */
  isOwn?: boolean;
}

/** These are the changes to the state, with each value as the server reads it. */
export interface Edits {
  values: Record<string, string>;
  unset: string[];
  /** Without this, it has the models of the run that it repeats. */
  mock?: boolean;
}

interface Dialog {
  /** One of these two says what is to run. */
  place?: Place;
  node?: { id: string; label: string };
  /** These are undefined while they are fetched, and if the state is not being edited. */
  keys?: KeyField[];
  isLoading?: boolean;
  message?: string;
  mock?: boolean;
  failure?: Failure;
  earlier?: Earlier;
}

export const useRerun = create<{ dialog?: Dialog }>(() => ({}));

export const NO_EDITS: Edits = { values: {}, unset: [] };

export function closeDialog(): void {
  useRerun.setState({ dialog: undefined });
}

/** Has the server get a process ready while the dialog is being filled in. */
function prepareProcess(mock = runSettings().mock): void {
  request("prepare", { mock }).catch(() => {});
}

/** Opens a dialog at once, and fills it in unless it has been closed meanwhile. */
async function openDialog(opened: Dialog, load: () => Promise<Partial<Dialog>>): Promise<void> {
  const loading = { ...opened, isLoading: true };
  useRerun.setState({ dialog: loading });
  let loaded: Partial<Dialog>;
  try {
    if (!(await save())) throw new Error("the canvas could not be saved");
    loaded = await load();
  } catch (error) {
    loaded = { failure: { error: error instanceof Error ? error.message : String(error) } };
  }
  if (useRerun.getState().dialog === loading)
    useRerun.setState({ dialog: { ...opened, ...loaded } });
}

export function editStateAt(place: Place): Promise<void> {
  return openDialog({ place }, async () => {
    const { events } = await follow("rerun-state", { run: place.runId, start: place.start });
    for await (const batch of events) {
      const ending = batch.find((item) => item.event === "ended");
      if (!ending) continue;
      prepareProcess(ending.isMock);
      if (ending.error !== null) return { failure: ending, earlier: ending.earlier };
      return { keys: ending.keys, mock: ending.isMock };
    }
    throw new Error("the server did not answer");
  });
}

/** Asks for the keys that the node reads, with the values that it had in the shown run. */
export function openNodeAlone(id: string, label: string): Promise<void> {
  prepareProcess();
  return openDialog({ node: { id, label } }, async () => ({
    ...(await request("node-keys", { node: id, run: useTrace.getState().runId ?? null })),
    mock: runSettings().mock,
  }));
}

/** Drives a run. If that is refused, the dialog says why, and keeps what has been typed in it. */
async function driveFromDialog(route: string, body: object, asked: Dialog): Promise<void> {
  let earlier: Ending["earlier"];
  const hasBegun = await drive(route, body, {
    onBegun: () => {
      closeDialog();
      useEditor.setState({ tab: "run" });
    },
    onEvent: (item) => {
      if (item.event === "ended") earlier = item.earlier;
    },
  });
  const { refusal } = useRuns.getState();
  if (hasBegun || !refusal) return;
  prepareProcess();
  useRuns.setState({ refusal: undefined });
  useRerun.setState(({ dialog }) => ({
    dialog: { ...(dialog ?? asked), failure: refusal, earlier },
  }));
}

export function runAgain(place: Place, edits = NO_EDITS, starts = [place.start], keep = false) {
  const { model, allowNetwork } = runSettings();
  const body = { ...edits, run: place.runId, starts, keep, allowNetwork };
  return driveFromDialog(
    "rerun",
    { ...body, model: edits.mock === false ? model : null },
    { place },
  );
}

export function runAlone(node: { id: string; label: string }, message: string, edits: Edits) {
  const run = useTrace.getState().runId ?? null;
  const body = { ...runSettings(), mock: edits.mock, values: edits.values };
  return driveFromDialog("run-node", { ...body, node: node.id, message, run }, { node });
}
