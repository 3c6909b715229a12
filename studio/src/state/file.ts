/** The file on disk: opening it, saving it, and noticing that someone else has. */
import { create } from "zustand";
import { ask, type Opened } from "../api";
import { check, checkSoon } from "./checking";
import { knownNow, replaceText, sceneFor, useEditor } from "./editor";
import { tell, tellError } from "./notices";

/** As it was when it was last read or written. */
interface File extends Opened {
  isOpen: boolean;
  /** The version that someone else has saved, while there are unsaved edits here. */
  rival?: string;
  /** Why the file cannot be reached. */
  trouble?: string;
}

const LOOK_EVERY_MS = 1000;

export const useFile = create<File>(() => ({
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

// One thing at a time, or a look at the disk could take our own save for another's.
let queue: Promise<unknown> = Promise.resolve();
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

export async function open(): Promise<void> {
  try {
    const [{ schema, containers }, opened] = await Promise.all([ask("format"), ask("open")]);
    useEditor.setState(({ text }) => ({
      schema,
      scene: sceneFor(text, { ...knownNow(), containers }),
    }));
    await take(opened);
  } catch (error) {
    useFile.setState({ fault: (error as Error).message });
    return;
  }
  useEditor.subscribe((now, before) => now.text !== before.text && checkSoon());
  // Steps and subflows are edited elsewhere.
  addEventListener("focus", checkSoon);
  addEventListener("beforeunload", (event) => {
    const isOnlyHere = !useFile.getState().version && useEditor.getState().scene.inOrder.length;
    if (hasEdits() || isOnlyHere) event.preventDefault();
  });
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
    const trouble = await inTurn(look).then(
      () => undefined,
      (error: Error) => error.message,
    );
    useFile.setState({ trouble });
  }
}

async function take(opened: Opened): Promise<void> {
  const { isOpen } = useFile.getState();
  const text = opened.fault ? useEditor.getState().text : opened.text;
  if (isOpen) {
    // Undoing and saving would otherwise take another's change away, with no copy.
    const isNew = text !== useEditor.getState().text;
    replaceText(text);
    if (isNew) useEditor.setState({ past: [], future: [] });
  } else if (!opened.fault) {
    useEditor.setState({ text, scene: sceneFor(text, knownNow()) });
    await check();
  }
  useFile.setState({ ...opened, text, rival: undefined, isOpen: isOpen || !opened.fault });
}

async function look(): Promise<void> {
  const { version } = await ask("version");
  const known = useFile.getState();
  if (version === known.version) return useFile.setState({ rival: undefined });
  if (version === known.rival) return;
  if (!version && known.isOpen) {
    useFile.setState({ version, fault: null, rival: undefined });
    return tell(`${known.file} is gone from the disk. Saving puts it back.`, "lasting");
  }
  const opened = await ask("open");
  if (hasEdits() && opened.text !== useEditor.getState().text) {
    return useFile.setState({ rival: opened.version });
  }
  await take(opened);
  if (!opened.fault) tell(`${known.file} has changed on disk, and is shown as it is now.`);
}

/** Whether the file now holds what the editor does. To overrule a rival keeps a copy of it. */
export function save(overrule = false): Promise<boolean> {
  return inTurn(async () => {
    const [{ text }, { version, rival }] = [useEditor.getState(), useFile.getState()];
    const saved = await ask("save", { text, version: overrule ? rival : version, overrule });
    if ("conflict" in saved) {
      await look();
      if (useFile.getState().rival !== undefined)
        tell("Not saved: the file has changed on disk.", "error");
      return false;
    }
    useFile.setState({ text, version: saved.version, rival: undefined });
    if (saved.copy) tell(`Saved. The other version is kept in ${saved.copy}`, "lasting");
    return true;
  }).catch((error) => {
    tellError(error);
    return false;
  });
}

export function giveWay(): Promise<void> {
  return inTurn(async () => {
    const { copy } = await ask("set-aside", { text: useEditor.getState().text });
    await take(await ask("open"));
    tell(`Your version is kept in ${copy}`, "lasting");
  }).catch(tellError);
}

export async function build(): Promise<void> {
  if (!(await save())) return;
  try {
    const { folder, target, changes } = await ask("build");
    tell(`${changes ? "Built" : "Unchanged:"} ${folder} (target ${target.split(":")[0]})`);
  } catch (error) {
    tellError(error);
  }
}
