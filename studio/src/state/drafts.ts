/**
 * Keeps unsaved work as a draft, and brings it back when the canvas is opened again.
 *
 * Each tab has a draft of its own. A new tab takes over a draft whose tab has gone.
 */
import { create } from "zustand";
import { type OnDisk, request } from "../api";
import { storedItem, storeItem } from "./browserStorage";
import { coalesced } from "./checking";
import { draftsOf, keepDraft, sendLeftovers } from "./draftStore";
import { currentFacts, type FileTexts, replaceText, useEditor } from "./editor";
import { hasEdits, isCanvasEdited, isOnlyHere, lookAtDisk, unsavedFiles, useFile } from "./file";
import { notify, notifyError } from "./notices";
import { TAB, tabsOn } from "./tabs";
import { type Unfinished, unfinishedFields, useUnfinished } from "./unfinished";

interface Work {
  /** The text is null if only other files have been edited. */
  text: string | null;
  files: FileTexts;
  fields: Unfinished[];
  selection: string[];
  /** The work began from this version of the canvas, and from these contents of other files. */
  version: string;
  others: Record<string, OnDisk>;
}

export interface StoredDraft extends Work {
  tab: string;
  editedAt: number;
}

interface Drafts {
  /** The page shows a draft that was last edited at this time. */
  restoredFrom?: number;
  /** These further drafts of the canvas are in no tab. The latest is first. */
  waiting: StoredDraft[];
  /** This says why the present work could not be kept. */
  fault?: string;
}

const KEEP_DELAY_MS = 150;
const RESEND_INTERVAL_MS = 3000;

export const useDrafts = create<Drafts>(() => ({ waiting: [] }));

const canvasKey = () => useFile.getState().key;
const hasWork = () => hasEdits() || isOnlyHere();

function presentWork(): Work {
  const { text, selection } = useEditor.getState();
  const { version, others } = useFile.getState();
  const files = unsavedFiles();
  return {
    text: isCanvasEdited() || isOnlyHere() ? text : null,
    files,
    fields: unfinishedFields(),
    selection,
    version,
    others: Object.fromEntries(Object.entries(others).filter(([path]) => path in files)),
  };
}

let editedAt = Date.now();
// This is true while this tab has a draft, and until the server has been told to drop it.
let hasDraft = false;

/** Stores the present work as this tab's draft, and returns whether that worked. */
async function keep(): Promise<boolean> {
  if (!hasWork() && !hasDraft) return true;
  hasDraft = hasWork();
  const draft = hasDraft ? JSON.stringify({ ...presentWork(), editedAt }) : "";
  const fault = await keepDraft(canvasKey(), TAB, draft).then(
    () => undefined,
    (error: Error) => error.message,
  );
  useDrafts.setState({ fault: hasWork() ? fault : undefined });
  return !fault;
}

const keepSoon = coalesced(async () => void keep(), KEEP_DELAY_MS);

function onChange(): void {
  editedAt = Date.now();
  if (hasWork()) {
    keepSoon();
  } else if (hasDraft) {
    // A draft that outlived its save would come back as a conflict.
    keep();
    useDrafts.setState({ restoredFrom: undefined });
  }
}

function parsed(tab: string, text: string): StoredDraft[] {
  try {
    return [{ ...JSON.parse(text), tab }];
  } catch {
    return [];
  }
}

async function findWaiting(): Promise<StoredDraft[]> {
  const openTabs = [TAB, ...(await tabsOn(canvasKey()))];
  await sendLeftovers(canvasKey(), openTabs);
  const { drafts } = await request("drafts");
  return Object.entries(draftsOf(canvasKey(), drafts))
    .filter(([tab]) => !openTabs.includes(tab))
    .flatMap(([tab, text]) => parsed(tab, text))
    .toSorted((a, b) => b.editedAt - a.editedAt);
}

/** Shows this work in place of the present work, as one undo step. */
function show(work: Work): void {
  useUnfinished.setState({ fields: [] });
  const onDisk = useFile.getState();
  replaceText(work.text ?? onDisk.text, work.selection, "", currentFacts(), work.files);
  useUnfinished.setState({ fields: work.fields });
  // With the old versions in place, a file that has changed since is found to be a conflict.
  useFile.setState({
    version: work.text === null ? onDisk.version : work.version,
    others: { ...onDisk.others, ...work.others },
    conflicts: {},
  });
}

/** Takes over a draft. Work that the page has now is left as a waiting draft in its turn. */
export async function openDraft(draft: StoredDraft): Promise<void> {
  try {
    if (hasWork()) {
      const present = JSON.stringify({ ...presentWork(), editedAt });
      await keepDraft(canvasKey(), crypto.randomUUID(), present);
      await dropWork();
    }
    show(draft);
    editedAt = draft.editedAt;
    await lookAtDisk();
    if (hasWork()) useDrafts.setState({ restoredFrom: draft.editedAt });
    if (await keep()) await keepDraft(canvasKey(), draft.tab, "");
    useDrafts.setState({ waiting: await findWaiting() });
  } catch (error) {
    notifyError(error);
  }
}

/** Goes back to what the files hold. */
async function dropWork(): Promise<void> {
  const { selection } = useEditor.getState();
  const { text, version } = await request("open");
  const isFileGone = !version && isOnlyHere();
  if (isFileGone) useFile.setState({ text });
  show({ text: null, files: {}, fields: [], selection, version, others: {} });
  await lookAtDisk();
}

export async function discardRestored(): Promise<void> {
  await dropWork().then(() => notify("The draft is discarded."), notifyError);
}

export async function discardWaiting(draft: StoredDraft): Promise<void> {
  await keepDraft(canvasKey(), draft.tab, "").catch(notifyError);
  useDrafts.setState(({ waiting }) => ({ waiting: waiting.filter((other) => other !== draft) }));
}

/** Restores a draft of the open canvas, and from then on keeps this tab's work. */
export async function startDrafts(): Promise<void> {
  useEditor.subscribe(
    (now, before) => (now.text !== before.text || now.files !== before.files) && onChange(),
  );
  useUnfinished.subscribe((now, before) => now.fields !== before.fields && onChange());
  useFile.subscribe(
    (now, before) => (now.version !== before.version || now.others !== before.others) && onChange(),
  );
  addEventListener("beforeunload", (event) => {
    keep();
    if (hasWork()) event.preventDefault();
  });
  document.addEventListener("visibilitychange", keep);
  // The server may have been away, or a tab in another browser may have taken the draft over.
  setInterval(keep, RESEND_INTERVAL_MS);

  // After a reload, a tab prefers its own draft to a later one of another tab.
  const tabBefore = storedItem(`tab ${canvasKey()}`, "sessionStorage");
  storeItem(`tab ${canvasKey()}`, TAB, "sessionStorage");
  const waiting = await findWaiting();
  const draft = waiting.find(({ tab }) => tab === tabBefore) ?? waiting[0];
  if (draft) await openDraft(draft);
  // Another tab may have been closed meanwhile.
  addEventListener("focus", () => {
    findWaiting().then(
      (found) => useDrafts.setState({ waiting: found }),
      () => {},
    );
  });
}
