/** Opens and saves the file on disk, and notices when another program has changed it. */
import { create } from "zustand";
import { type Opened, request } from "../api";
import { check, checkSoon } from "./checking";
import { currentFacts, graphFor, replaceText, useEditor } from "./editor";
import { notify, notifyError } from "./notices";

/** This describes the file as it was when it was last read or written. */
interface FileState extends Opened {
  isOpen: boolean;
  /** Another program has saved this version while there are unsaved edits here. */
  conflictingVersion?: string;
  /** This says why the file cannot be reached. */
  connectionError?: string;
}

const POLL_INTERVAL_MS = 1000;

export const useFile = create<FileState>(() => ({
  file: "",
  version: "",
  text: "{}",
  fault: null,
  isOpen: false,
}));

export function useHasEdits(): boolean {
  const saved = useFile((file) => file.text);
  return useEditor((editor) => editor.text !== saved);
}

const hasEdits = () => useEditor.getState().text !== useFile.getState().text;

// File operations run one at a time, or a poll could take our own save for another program's.
let queue: Promise<unknown> = Promise.resolve();
function queued<T>(work: () => Promise<T>): Promise<T> {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

/** Opens the canvas, and then polls the disk for as long as the page is open. */
export async function open(): Promise<void> {
  try {
    const [{ schema, containers }, opened] = await Promise.all([
      request("format"),
      request("open"),
    ]);
    useEditor.setState(({ text }) => ({
      schema,
      graph: graphFor(text, { ...currentFacts(), containers }),
    }));
    await showOpened(opened);
  } catch (error) {
    useFile.setState({ fault: (error as Error).message });
    return;
  }
  useEditor.subscribe((now, before) => now.text !== before.text && checkSoon());
  // Step files and subflows may have been edited in another window.
  addEventListener("focus", checkSoon);
  addEventListener("beforeunload", (event) => {
    const isOnlyHere = !useFile.getState().version && useEditor.getState().graph.inOrder.length;
    if (hasEdits() || isOnlyHere) event.preventDefault();
  });
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    const connectionError = await queued(pollDisk).then(
      () => undefined,
      (error: Error) => error.message,
    );
    useFile.setState({ connectionError });
  }
}

async function showOpened(opened: Opened): Promise<void> {
  const { isOpen } = useFile.getState();
  const text = opened.fault ? useEditor.getState().text : opened.text;
  if (isOpen) {
    // The history is cleared, or undoing and saving would drop the other change without a copy.
    const isNew = text !== useEditor.getState().text;
    replaceText(text);
    if (isNew) useEditor.setState({ past: [], future: [] });
  } else if (!opened.fault) {
    useEditor.setState({ text, graph: graphFor(text, currentFacts()) });
    await check();
  }
  useFile.setState({
    ...opened,
    text,
    conflictingVersion: undefined,
    isOpen: isOpen || !opened.fault,
  });
}

async function pollDisk(): Promise<void> {
  const { version } = await request("version");
  const current = useFile.getState();
  if (version === current.version) return useFile.setState({ conflictingVersion: undefined });
  if (version === current.conflictingVersion) return;
  if (!version && current.isOpen) {
    useFile.setState({ version, fault: null, conflictingVersion: undefined });
    return notify(`${current.file} is gone from the disk. Saving puts it back.`, "lasting");
  }
  const opened = await request("open");
  if (hasEdits() && opened.text !== useEditor.getState().text) {
    return useFile.setState({ conflictingVersion: opened.version });
  }
  await showOpened(opened);
  if (!opened.fault) notify(`${current.file} has changed on disk, and is shown as it is now.`);
}

/**
 * Saves, and returns whether the file now holds what the editor does. With `overrule`, it
 * overwrites a conflicting version, of which the server keeps a copy.
 */
export function save(overrule = false): Promise<boolean> {
  return queued(async () => {
    const { text } = useEditor.getState();
    const { version, conflictingVersion } = useFile.getState();
    const saved = await request("save", {
      text,
      version: overrule ? conflictingVersion : version,
      overrule,
    });
    if ("conflict" in saved) {
      await pollDisk();
      if (useFile.getState().conflictingVersion !== undefined)
        notify("Not saved: the file has changed on disk.", "error");
      return false;
    }
    useFile.setState({ text, version: saved.version, conflictingVersion: undefined });
    if (saved.copy) notify(`Saved. The other version is kept in ${saved.copy}`, "lasting");
    return true;
  }).catch((error) => {
    notifyError(error);
    return false;
  });
}

/** Ends a conflict by showing the version on disk, and keeps ours in a copy. */
export function openTheirs(): Promise<void> {
  return queued(async () => {
    const { copy } = await request("set-aside", { text: useEditor.getState().text });
    await showOpened(await request("open"));
    notify(`Your version is kept in ${copy}`, "lasting");
  }).catch(notifyError);
}

export async function build(): Promise<void> {
  if (!(await save())) return;
  try {
    const { folder, target, changes } = await request("build");
    notify(`${changes ? "Built" : "Unchanged:"} ${folder} (target ${target.split(":")[0]})`);
  } catch (error) {
    notifyError(error);
  }
}
