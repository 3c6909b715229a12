/** Edits the text of a prompt file, and moves a prompt into a file and out of it. */
import { request } from "../api";
import { get, type Path, put } from "../text/fields";
import { isObject, type Json, type JsonObject, newObject, parse, print } from "../text/json";
import { promptPath } from "../text/paths";
import { edit, type FileTexts, replaceTexts, useEditor } from "./editor";
import { useFile, without } from "./file";

const MAX_NAMES_TRIED = 100;

export const templateObject = (form: "file" | "jinja", text: string): JsonObject =>
  Object.assign(newObject(), { [form]: text });

/** A file's last line break is no part of its prompt, so it is kept out of sight. */
function endingOf(file: string): string {
  const onDisk = useFile.getState().others[file]?.text;
  return !onDisk || onDisk.endsWith("\n") ? "\n" : "";
}

/** A file that can no longer be read still has the text that was typed for it. */
export function hasPrompt(file: string): boolean {
  return file in useEditor.getState().files || useFile.getState().others[file]?.fault === null;
}

export function promptIn(file: string): string {
  const text = useEditor.getState().files[file] ?? useFile.getState().others[file]?.text ?? "";
  return endingOf(file) ? text.replace(/\n$/, "") : text;
}

export function writePrompt(file: string, prompt: string): void {
  replaceTexts(useEditor.getState().text, { [file]: prompt + endingOf(file) }, `file ${file}`);
}

function timesNamed(file: string, value: Json | undefined): number {
  if (!value || typeof value !== "object") return 0;
  const written = isObject(value) && value.file;
  if (typeof written === "string" && promptPath(written) === file) return 1;
  return Object.values(value).reduce<number>((sum, item) => sum + timesNamed(file, item), 0);
}

function fileAt(path: Path): string | undefined {
  const written = get(useEditor.getState().graph.canvas.raw, ...path, "file");
  return typeof written === "string" ? promptPath(written) : undefined;
}

/** Returns the editor's texts once the prompt at `path` has been taken out of its file. */
function filesWithoutPromptAt(path: Path): FileTexts {
  const { files, graph } = useEditor.getState();
  const file = fileAt(path);
  return file && timesNamed(file, graph.canvas.raw) === 1 ? without(files, [file]) : files;
}

/** Puts a prompt in the canvas in place of its file, which stays on disk as it is. */
export function moveOutOfFile(path: Path, value: Json | undefined): void {
  edit((draft) => put(draft.raw, path, value), "", filesWithoutPromptAt(path));
}

/** Asks what the file holds that the field would name, and returns whether a text can go there. */
async function isFree(path: Path, written: string): Promise<boolean> {
  const file = promptPath(written);
  if (!file) return false;
  const { text } = useEditor.getState();
  const probe = parse(text) as JsonObject;
  put(probe, path, templateObject("file", written));
  const onDisk = (await request("version", { text: print(probe, text) })).files[file];
  const { files } = useEditor.getState();
  if (!onDisk || file in files) return false;
  useFile.setState(({ others }) => ({ others: { [file]: onDisk, ...others } }));
  return !onDisk.version && !onDisk.fault;
}

function nameFile(path: Path, written: string, files?: FileTexts): void {
  edit((draft) => put(draft.raw, path, templateObject("file", written)), "", files);
}

/** The user may have gone on editing while the server was asked. */
function refuseIfChanged(text: string): void {
  if (useEditor.getState().text !== text) throw new Error("The canvas has changed. Try again.");
}

/** Names another file. If there is no such file yet, the prompt goes along into it. */
export async function changeFile(path: Path, written: string): Promise<void> {
  const { text } = useEditor.getState();
  const [old, file] = [fileAt(path), promptPath(written)];
  const canCarry = await isFree(path, written);
  refuseIfChanged(text);
  if (old === file) return nameFile(path, written);
  const prompt = old && promptIn(old);
  if (!prompt) return nameFile(path, written, filesWithoutPromptAt(path));
  if (!canCarry || !file) return nameFile(path, written);
  nameFile(path, written, { ...filesWithoutPromptAt(path), [file]: `${prompt}\n` });
}

/** Moves a prompt into a new file, or back into the file `last` if that holds the same text. */
export async function moveIntoFile(path: Path, prompt: string, suffix: string, last?: string) {
  const { text, graph } = useEditor.getState();
  if (last && useFile.getState().others[last]?.version && promptIn(last) === prompt) {
    return nameFile(path, last);
  }
  const id = graph.canvas.nodes.find(({ index }) => index === path[1])?.id;
  const stem = `prompts/${(id || "prompt").replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 60)}`;
  for (let number = 1; number <= MAX_NAMES_TRIED; number++) {
    const file = number === 1 ? stem + suffix : `${stem}_${number}${suffix}`;
    if (timesNamed(file, graph.canvas.raw) || !(await isFree(path, file))) continue;
    refuseIfChanged(text);
    return nameFile(path, file, { ...useEditor.getState().files, [file]: `${prompt}\n` });
  }
  throw new Error(`No name is free for a file like \`${stem}${suffix}\`.`);
}
