/** Holds the chat that is open, and drives its runs. */
import { create } from "zustand";
import { follow, request } from "../api";
import type {
  Chat,
  ChatHeading,
  Entry,
  Failure,
  Question,
  RunEvent,
  Turn,
} from "../panels/chat/types";
import { joinedLines, runSettings, setAnswer, useChatForm } from "./chatForm";
import { useEditor } from "./editor";
import { save } from "./file";
import { notifyError } from "./notices";
import { hearProgress, refreshTrace, settleTrace, showTrace } from "./trace";

export { runSettings };

/** This is a run that this page drives. */
export interface Driving {
  /** Aborting it stops the run. */
  controller: AbortController;
  /** This is set once the run has begun. */
  runId?: string;
  /** A new turn has this message, which is shown before the server has stored it. */
  sent?: Pick<Turn, "message" | "attached">;
  /** These have come so far, and `reply` follows them. */
  entries: Entry[];
  reply: string;
}

interface Runs {
  chats: ChatHeading[];
  /** The files of one message may have this many bytes together. */
  mostFileBytes: number;
  chat?: Chat;
  /** The board shows the steps of this turn. */
  chosen?: string;
  showsSteps: boolean;
  driving?: Driving;
  /** This says why the last request has started nothing. */
  refusal?: Failure;
  /** A failure that this page has seen happen also has the place in the user's code. */
  seenFailure?: Failure & { runId: string };
  /** This is set when the open questions have been replaced from elsewhere. */
  hasMovedOn: boolean;
}

export const useRuns = create<Runs>(() => ({
  chats: [],
  mostFileBytes: Number.POSITIVE_INFINITY,
  showsSteps: true,
  hasMovedOn: false,
}));

export async function listChats(): Promise<void> {
  useRuns.setState(await request("chats"));
}

let latestFetch = 0;

/** Brings the open chat up to date. When it has a new last turn, the board shows that. */
async function fetchChat(): Promise<void> {
  const { runId } = useChatForm.getState();
  const number = ++latestFetch;
  if (!runId) return;
  const chat = await request("chat", { run: runId, version: useRuns.getState().chat?.version });
  if (number !== latestFetch || !("turns" in chat)) return;
  const { chat: shown, driving } = useRuns.getState();
  const before = shown?.turns.at(-1);
  const hasMovedOn = !driving?.runId && hasLostQuestion(shown, chat);
  useRuns.setState(hasMovedOn ? { chat, hasMovedOn } : { chat });
  const last = chat.turns.at(-1);
  if (last?.runId !== before?.runId && last?.runId !== useRuns.getState().chosen) {
    chooseTurn(last?.runId);
  } else {
    refreshTrace();
  }
}

/** Notices what another tab or a command has done with the open chat. */
export async function pollChat(): Promise<void> {
  const before = useRuns.getState().chat;
  if (useRuns.getState().driving) return;
  await fetchChat();
  const { chat, driving } = useRuns.getState();
  if (chat === before || driving) return;
  useRuns.setState({ seenFailure: undefined });
  await listChats();
}

function hasLostQuestion(before: Chat | undefined, now: Chat | undefined): boolean {
  const open = openQuestions(now).map((question) => question.id);
  return openQuestions(before).some((question) => !open.includes(question.id));
}

export function openQuestions(chat: Chat | undefined): Question[] {
  return chat?.turns.at(-1)?.questions ?? [];
}

/** Opens the chat that has this run, or a new chat. A new chat keeps the inputs. */
export async function openChat(runId: string | undefined): Promise<void> {
  useChatForm.setState({ runId, ...(runId && { inputFiles: {} }) });
  useRuns.setState({ chat: undefined, refusal: undefined, hasMovedOn: false });
  filesInChat = new WeakSet();
  chooseTurn(runId);
  // The board and the chat then change together.
  await settleTrace();
  await fetchChat().catch(notifyError);
  const { chat } = useRuns.getState();
  if (chat) useChatForm.setState({ inputs: chat.inputs });
}

/** Loads the list of chats, and after a reload the chat that was open, if that is still stored. */
export async function restoreChat(): Promise<void> {
  await listChats();
  if (useRuns.getState().chat || useRuns.getState().driving) return;
  const { runId } = useChatForm.getState();
  if (useRuns.getState().chats.some((chat) => runId && chat.runIds.includes(runId))) {
    await fetchChat();
  } else {
    useChatForm.setState({ runId: undefined });
  }
}

export function chooseTurn(runId: string | undefined): void {
  useRuns.setState({ chosen: runId });
  showTrace(runId);
}

/** The open chat has been given these choices of files, and keeps them in its state. */
let filesInChat = new WeakSet<File[]>();

/** Returns the inputs that differ from what the chat has, since a run may have changed the rest. */
function changedInputs() {
  const { inputs, inputFiles } = useChatForm.getState();
  const { chat } = useRuns.getState();
  const given = new Map(chat?.keepsInputs ? Object.entries(chat.inputs) : []);
  const [typed, chosen] = [new Map(Object.entries(inputs)), new Map(Object.entries(inputFiles))];
  const texts: [string, string][] = [];
  const files: [string, File[]][] = [];
  for (const [key, input] of Object.entries(useEditor.getState().inputs)) {
    if (input.type === "file" || input.type === "files") {
      const own = chosen.get(key);
      if (own?.length && !filesInChat.has(own)) files.push([key, own]);
      continue;
    }
    // A required checkbox that nobody has touched is off.
    const untouched = input.type === "boolean" && !("default" in input) ? "false" : "";
    const text = typed.get(key) || untouched;
    if (text !== (given.get(key) ?? "")) texts.push([key, text]);
  }
  return { texts, files };
}

/** Reads a file as a request carries it. */
function uploadOf(file: File): Promise<{ name: string; data: string }> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const address = reader.result as string;
      resolve({ name: file.name, data: address.slice(address.lastIndexOf(",") + 1) });
    };
    reader.onerror = () => reject(new Error(`${file.name} cannot be read: choose it again`));
    reader.readAsDataURL(file);
  });
}

/** Says why these files cannot go with one message, if they cannot. */
export function faultInFiles(files: File[]): string | undefined {
  const { mostFileBytes } = useRuns.getState();
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes <= mostFileBytes) return undefined;
  const megabytes = (count: number) => `${Math.ceil(count / 1e5) / 10} MB`;
  const names = files.map((file) => file.name).join(", ");
  return `${names}: that is ${megabytes(bytes)}, and a message's files may have ${megabytes(mostFileBytes)} together`;
}

/** Sends the message, which leaves the box for good only once a run has taken it. */
export async function sendMessage(): Promise<void> {
  useEditor.setState({ tab: "run" });
  const { driving, chat } = useRuns.getState();
  const { message, files, runId } = useChatForm.getState();
  if (driving || openQuestions(chat).length) return;
  let inputs: ReturnType<typeof changedInputs> | undefined;
  const makeBody = async () => {
    inputs = changedInputs();
    const fault = faultInFiles([...files, ...inputs.files.flatMap(([, own]) => own)]);
    if (fault) throw new Error(fault);
    const uploads = inputs.files.map(async ([key, own]) => [
      key,
      await Promise.all(own.map(uploadOf)),
    ]);
    return {
      ...runSettings(),
      after: chat?.turns.at(-1)?.runId ?? runId,
      message,
      files: await Promise.all(files.map(uploadOf)),
      inputs: Object.fromEntries(inputs.texts),
      inputFiles: Object.fromEntries(await Promise.all(uploads)),
    };
  };
  useChatForm.setState({ message: "", sending: message, files: [] });
  const hasBegun = await drive("start", makeBody, {
    sent: { message, attached: files.map((file) => file.name) },
    onBegun: () => {
      useChatForm.setState({ sending: "" });
      for (const [, own] of inputs?.files ?? []) filesInChat.add(own);
    },
  });
  if (hasBegun) return;
  useChatForm.setState((form) => ({
    message: joinedLines(message, form.message),
    sending: "",
    files: [...files, ...form.files],
  }));
}

/** Sends what has been typed, or else shows the box in which to type it. */
export function sendOrShowChat(): void {
  const { message, files } = useChatForm.getState();
  if (message || files.length) sendMessage();
  useEditor.setState({ tab: "run" });
  requestAnimationFrame(() => document.getElementById("message")?.focus());
}

export async function resumeRun(turn: Turn): Promise<void> {
  const { allowNetwork } = runSettings();
  await drive("resume", { run: turn.runId, allowNetwork }, { entries: turn.entries });
}

/** Answers the very question that is shown. The server refuses that if it is no longer open. */
export async function answerQuestion(turn: Turn, question: Question, text: string): Promise<void> {
  const { allowNetwork } = runSettings();
  const entries: Entry[] = [
    ...turn.entries,
    { kind: "question", text: question.prompt },
    { kind: "answer", text: question.isSecret ? "••••••" : text },
  ];
  const body = { run: turn.runId, question: question.id, answer: text, allowNetwork };
  const onEvent = (item: RunEvent) => {
    const isStored =
      item.event === "ended"
        ? item.isStored
        : item.event === "finished" && item.node === question.node;
    if (isStored) setAnswer(question.id, turn.runId, "");
  };
  await drive("resume", body, { entries, onEvent });
}

interface DriveOptions extends Partial<Pick<Driving, "sent" | "entries">> {
  onBegun?: () => void;
  onEvent?: (event: RunEvent) => void;
}

/**
 * Saves the canvas, has the server carry out a run, and follows that until it stops. The run's
 * chat is then the open one. Returns whether the run has begun.
 */
export async function drive(
  route: string,
  body: object | (() => Promise<object>),
  { sent, entries = [], onBegun, onEvent }: DriveOptions = {},
): Promise<boolean> {
  if (useRuns.getState().driving) return false;
  const controller = new AbortController();
  let driving: Driving = { controller, sent, entries, reply: "" };
  useRuns.setState({ driving, refusal: undefined, hasMovedOn: false });
  try {
    if (!(await save())) throw new Error("nothing has run, as the canvas could not be saved");
    const fields = typeof body === "function" ? await body() : body;
    const { runId, events } = await follow(route, fields, controller.signal);
    for await (const batch of events) {
      if (!driving.runId && batch.some(showsRunHasBegun)) {
        driving = { ...driving, runId };
        useChatForm.setState({ runId });
        useRuns.setState({ seenFailure: undefined });
        onBegun?.();
        chooseTurn(runId);
        fetchChat().catch(() => {});
      }
      hearProgress(runId);
      for (const item of batch) {
        onEvent?.(item);
        driving = withEvent(driving, item);
        if (item.event !== "ended" || item.error === null) continue;
        useRuns.setState(item.isStored ? { seenFailure: { ...item, runId } } : { refusal: item });
      }
      useRuns.setState({ driving });
    }
  } catch (error) {
    let message = error instanceof Error ? error.message : String(error);
    if (driving.runId) message = "the studio has stopped answering, which interrupts the run";
    if (!controller.signal.aborted) useRuns.setState({ refusal: { error: message } });
  }
  // The banner says so if the server is gone, and polling catches up when it is back.
  await Promise.allSettled([fetchChat(), settleTrace(), listChats()]);
  useRuns.setState({ driving: undefined });
  return Boolean(driving.runId);
}

function showsRunHasBegun(item: RunEvent): boolean {
  return item.event !== "ended" || Boolean(item.isStored);
}

function withEvent(driving: Driving, item: RunEvent): Driving {
  switch (item.event) {
    case "text":
      return { ...driving, reply: driving.reply + item.text };
    case "retracted":
      return { ...driving, reply: "" };
    case "said":
      return { ...driving, entries: [...driving.entries, { kind: "reply", text: item.text }] };
    default:
      return driving;
  }
}
