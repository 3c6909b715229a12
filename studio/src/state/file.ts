/** Opens and saves the canvas and its other files, and notices when another program changes one. */
import { create } from "zustand";
import { type OnDisk, type Opened, request } from "../api";
import { check, checkSoon } from "./checking";
import {
  currentFacts,
  type FileTexts,
  graphFor,
  replaceText,
  rewriteFiles,
  texts,
  useEditor,
} from "./editor";
import { notify, notifyError } from "./notices";
import { joinTabs, saveRelated } from "./tabs";
import {
  describeField,
  finishFields,
  showField,
  unfinishedFields,
  useUnfinished,
} from "./unfinished";

/** This describes the files as they were when they were last read or written. */
interface FileState extends Opened {
  /** The canvas has been read. */
  isLoaded: boolean;
  /** It is shown too, with any draft of it. */
  isOpen: boolean;
  /** These are the prompt files and scenario files, by their paths from the canvas's folder. */
  others: Record<string, OnDisk>;
  /** Another program has saved these versions of files that have unsaved edits here. */
  conflicts: Record<string, string>;
  /** This says why the file cannot be reached. */
  connectionError?: string;
}

/** Where files are given by their paths, this stands for the canvas itself. */
export const CANVAS = "";
const POLL_INTERVAL_MS = 1000;

export const useFile = create<FileState>(() => ({
  file: "",
  key: "",
  version: "",
  text: "{}",
  fault: null,
  isLoaded: false,
  isOpen: false,
  others: {},
  conflicts: {},
}));

export const shownPath = (path: string) => path || useFile.getState().file;

/** Returns those of the editor's texts that their files do not hold. */
export function unsavedFiles(
  files = useEditor.getState().files,
  others = useFile.getState().others,
): FileTexts {
  const isUnsaved = ([path, text]: [string, string]) =>
    !others[path]?.version || others[path].text !== text;
  return Object.fromEntries(Object.entries(files).filter(isUnsaved));
}

export function useHasEdits(): boolean {
  const saved = useFile((file) => file.text);
  const others = useFile((file) => file.others);
  const isTyping = useUnfinished(({ fields }) => unfinishedFields(fields).length > 0);
  return useEditor(
    ({ text, files }) =>
      isTyping || text !== saved || Object.keys(unsavedFiles(files, others)).length > 0,
  );
}

export const isCanvasEdited = () =>
  useEditor.getState().text !== useFile.getState().text || unfinishedFields().length > 0;
export const hasEdits = () => isCanvasEdited() || Object.keys(unsavedFiles()).length > 0;

/** The file is gone from the disk, or was never there, and the page has nodes. */
export const isOnlyHere = () =>
  !useFile.getState().version && useEditor.getState().graph.inOrder.length > 0;

export function without<T>(record: Record<string, T>, keys: string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)));
}

function knownVersions(): Record<string, string> {
  const { others } = useFile.getState();
  return Object.fromEntries(Object.entries(others).map(([path, file]) => [path, file.version]));
}

// File operations run one at a time, or a poll could take our own save for another program's.
let queue: Promise<unknown> = Promise.resolve();
function queued<T>(work: () => Promise<T>): Promise<T> {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));

async function load(): Promise<boolean> {
  try {
    const [{ schema, ...formatFacts }, opened] = await Promise.all([
      request("format"),
      request("open"),
    ]);
    useEditor.setState(({ text }) => ({
      schema,
      graph: graphFor(text, { ...currentFacts(), ...formatFacts }),
    }));
    await showOpened(opened);
    return true;
  } catch (error) {
    useFile.setState({ fault: (error as Error).message });
    return false;
  }
}

/**
 * Opens the canvas, and then polls the disk for as long as the page is open. `restoreDraft` is
 * called once, before the canvas is first shown.
 */
export async function open(restoreDraft: () => Promise<void>): Promise<void> {
  // A new subflow is refused until its parent has been saved.
  while (!(await load())) await pause();
  joinTabs(useFile.getState().key, saveForOtherTab);
  useEditor.subscribe(
    (now, before) => (now.text !== before.text || now.files !== before.files) && checkSoon(),
  );
  // The browser polls seldom in a hidden tab, and files may have been edited meanwhile.
  addEventListener("focus", lookAtDisk);
  for (;;) {
    await lookAtDisk();
    const { isLoaded, isOpen } = useFile.getState();
    if (isLoaded && !isOpen) {
      await restoreDraft().catch(notifyError);
      useFile.setState({ isOpen: true });
    }
    await pause();
  }
}

/** Brings what the page knows of the disk up to date. */
export async function lookAtDisk(): Promise<void> {
  const connectionError = await queued(pollDisk).then(
    () => undefined,
    (error: Error) => error.message,
  );
  const hasReconnected = useFile.getState().connectionError && !connectionError;
  useFile.setState({ connectionError });
  if (hasReconnected) checkSoon();
}

async function showOpened(opened: Opened): Promise<void> {
  const { isLoaded } = useFile.getState();
  const text = opened.fault ? useEditor.getState().text : opened.text;
  if (isLoaded) {
    // The history is cleared, or undoing and saving would drop the other change without a copy.
    const isNew = text !== useEditor.getState().text;
    replaceText(text);
    if (isNew) useEditor.setState({ past: [], future: [] });
  } else if (!opened.fault) {
    useEditor.setState({ text, graph: graphFor(text, currentFacts()) });
    await check();
  }
  useFile.setState({ ...opened, text, isLoaded: isLoaded || !opened.fault });
  setConflict(CANVAS, undefined);
}

function setConflict(path: string, version: string | undefined): void {
  const { conflicts } = useFile.getState();
  if (conflicts[path] === version) return;
  useFile.setState({
    conflicts:
      version === undefined ? without(conflicts, [path]) : { ...conflicts, [path]: version },
  });
}

// This changes with the subflows, step files and prompt files on disk, which a check reads.
let inputsVersion: string | undefined;

async function pollDisk(): Promise<void> {
  const { text } = useEditor.getState();
  const { version, files, inputs } = await request("version", {
    text,
    known: knownVersions(),
  });
  for (const [path, onDisk] of Object.entries(files)) followOther(path, onDisk);
  for (const path of Object.keys(useFile.getState().conflicts)) {
    if (path !== CANVAS && !(path in files)) setConflict(path, undefined);
  }
  await followCanvas(version);
  if (inputsVersion && inputsVersion !== inputs) checkSoon();
  inputsVersion = inputs;
}

async function followCanvas(version: string): Promise<void> {
  const current = useFile.getState();
  if (version === current.version) return setConflict(CANVAS, undefined);
  if (version === current.conflicts[CANVAS]) return;
  if (!version && current.isLoaded) {
    useFile.setState({ version, fault: null });
    setConflict(CANVAS, undefined);
    return notify(`${current.file} is gone from the disk. Saving puts it back.`, "lasting");
  }
  const opened = await request("open");
  if (isCanvasEdited() && opened.text !== useEditor.getState().text) {
    return setConflict(CANVAS, opened.version);
  }
  await showOpened(opened);
  if (!opened.fault) notify(`${current.file} has changed on disk, and is shown as it is now.`);
}

/** Takes in what a prompt file or a scenario file holds now, which is null if that is known. */
function followOther(path: string, onDisk: OnDisk | null): void {
  const known = useFile.getState().others[path];
  if (!onDisk || (known?.version === onDisk.version && known.fault === onDisk.fault)) {
    setConflict(path, undefined);
    return;
  }
  const mine = unsavedFiles()[path];
  if (mine !== undefined && onDisk.version && mine !== onDisk.text) {
    setConflict(path, onDisk.version);
    return;
  }
  // The history forgets the file, or undoing and saving would drop the other change without a copy.
  if (known && mine === undefined) rewriteFiles((files) => without(files, [path]));
  useFile.setState(({ others }) => ({ others: { ...others, [path]: onDisk } }));
  setConflict(path, undefined);
}

/** Does the work, tells the user if it fails, and returns whether it has succeeded. */
function reported(work: () => Promise<unknown>): Promise<boolean> {
  return work().then(
    () => true,
    (error) => {
      notifyError(error);
      return false;
    },
  );
}

/**
 * Saves all that a build or a run would read, in this tab and in those of subflows and parents.
 * It returns false, having told the user why, if any edit is not on disk.
 */
export function save(): Promise<boolean> {
  return reported(async () => {
    await saveThisTab();
    await saveRelated();
  });
}

export function saveAndNotify(): Promise<boolean> {
  return reported(async () => {
    if (!(await saveThisTab())) notify(`Saved ${useFile.getState().file}`);
  });
}

/** Overwrites the versions that the user has been told of. The server keeps copies of them. */
export function saveMine(): Promise<boolean> {
  return reported(() => saveThisTab(useFile.getState().conflicts));
}

async function saveForOtherTab(): Promise<string | undefined> {
  try {
    if (hasEdits() || isOnlyHere()) await saveThisTab();
  } catch (error) {
    return (error as Error).message;
  }
}

/** Saves, and returns what it has told the user, if anything. It throws if an edit is left out. */
async function saveThisTab(overruled: Record<string, string> = {}): Promise<string> {
  const unfinished = await finishFields();
  const notice = await queued(async () => {
    const first = await write(overruled);
    if (first !== undefined) return first;
    await pollDisk();
    // A change on disk to a file that has no edits here has now been taken in.
    const [path] = Object.keys(useFile.getState().conflicts);
    const second = path === undefined ? await write({}) : undefined;
    if (second !== undefined) return second;
    throw new Error(`Not saved: ${shownPath(path ?? CANVAS)} has changed on disk.`);
  });
  if (unfinished) {
    showField(unfinished);
    throw new Error(
      `${describeField(unfinished)} is unfinished: finish it, or press Escape in it. ` +
        `The rest is saved, but nothing is built or run until then. ${notice}`,
    );
  }
  if (notice) notify(`Saved. ${notice}`, "lasting");
  return notice;
}

/** Asks the server to write the files, and returns any remarks, or nothing for a conflict. */
async function write(overruled: Record<string, string>): Promise<string | undefined> {
  const { text } = useEditor.getState();
  const { version } = useFile.getState();
  const unsaved = unsavedFiles();
  const saved = await request("save", {
    text,
    unsaved,
    version: overruled[CANVAS] ?? version,
    known: { ...knownVersions(), ...overruled },
    overruled: Object.keys(overruled),
  });
  if ("conflict" in saved) return undefined;
  const { others } = useFile.getState();
  const written: Record<string, OnDisk> = {};
  const before: FileTexts = {};
  for (const [path, version] of Object.entries(saved.versions)) {
    written[path] = { version, text: unsaved[path] as string, fault: null };
    if (others[path]?.version) before[path] = others[path].text;
  }
  useFile.setState({
    text,
    version: saved.version,
    others: { ...others, ...written },
    conflicts: {},
  });
  // A step of the history that had no text for a file meant the text that has now been replaced.
  if (Object.keys(before).length) rewriteFiles((files) => ({ ...before, ...files }));
  const unnamed = Object.keys(without(unsaved, Object.keys(written)));
  const remarks = saved.copies.map((copy) => `The other version is kept in ${copy}.`);
  if (unnamed.length) {
    useEditor.setState(({ files }) => ({ files: without(files, unnamed) }));
    remarks.push(`No node names ${unnamed.join(" or ")} now, so that text is not written.`);
  }
  return remarks.join(" ");
}

/** Ends the conflicts by showing the versions on disk, and keeps ours in copies. */
export function openTheirs(): Promise<void> {
  return queued(async () => {
    const paths = Object.keys(useFile.getState().conflicts);
    if (!paths.length) return;
    const { copies } = await request("set-aside", { ...texts(), paths });
    const fields = unfinishedFields();
    rewriteFiles((files) => without(files, paths));
    if (paths.includes(CANVAS)) await showOpened(await request("open"));
    await pollDisk();
    // A copy cannot hold unfinished text, so any that has lost its field is shown.
    const left = new Set(unfinishedFields().map(({ text }) => text));
    const dropped = fields
      .filter(({ text }) => !left.has(text))
      .map(({ label, text }) => `, but not what you were typing in “${label}”: ${text}`);
    notify(`Your version is kept in ${copies.join(", ")}${dropped.join("")}`, "lasting");
  }).catch(notifyError);
}

export const build = () => buildPackage(false);

async function buildPackage(overwrite: boolean): Promise<void> {
  if (!(await save())) return;
  try {
    const built = await queued(() => request("build", { overwrite }));
    if ("obstacles" in built) {
      const action = { label: "Overwrite and build", run: () => buildPackage(true) };
      return notify(`Nothing was built:\n${built.obstacles.join("\n")}`, "error", action);
    }
    const { folder, target, changes } = built;
    notify(`${changes ? "Built" : "Unchanged:"} ${folder} (target ${target.split(":")[0]})`);
  } catch (error) {
    notifyError(error);
  }
}
