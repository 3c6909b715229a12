/** Lets the tabs of one studio work together, since a subflow is edited in a tab of its own. */
import { create } from "zustand";
import { type Related, request } from "../api";
import { draftsOf } from "./draftStore";

type Message =
  | { kind: "save"; from: string; to: string }
  | { kind: "answer"; from: string; to: string; fault: string | undefined };

/** This identifies the page for as long as it is loaded. */
export const TAB = crypto.randomUUID();
const ANSWER_TIMEOUT_MS = 10_000;
const channel = new BroadcastChannel("canvasc");
const send = (message: Message) => channel.postMessage(message);

/** The last build or run was refused for this canvas, whose draft is in no tab that we can reach. */
export const useBlockingDraft = create<{ canvas?: Related }>(() => ({}));

/** Announces this tab. `save` saves its edits, and returns the reason if it cannot. */
export function joinTabs(key: string, save: () => Promise<string | undefined>) {
  // The browser releases a lock when its tab goes, however that happens.
  navigator.locks?.request(`${key} ${TAB}`, () => new Promise(() => {})).catch(() => {});
  channel.addEventListener("message", async ({ data }: MessageEvent<Message>) => {
    if (data.kind === "save" && data.to === TAB) {
      send({ kind: "answer", from: TAB, to: data.from, fault: await save() });
    }
  });
}

/** Returns the ids of this browser's tabs that have a canvas open. */
export async function tabsOn(key: string): Promise<string[]> {
  // A browser whose storage is turned off has no locks either.
  const locks = await navigator.locks?.query().catch(() => undefined);
  const names = (locks?.held ?? []).map(({ name = "" }) => name.split(" "));
  return names.filter(([other]) => other === key).map(([, tab]) => tab as string);
}

/** Has another tab save its edits, and returns the reason if it has not. */
function askToSave(tab: string): Promise<string | undefined> {
  const listening = new AbortController();
  return new Promise<string | undefined>((resolve) => {
    const onMessage = ({ data }: MessageEvent<Message>) => {
      if (data.kind === "answer" && data.from === tab && data.to === TAB) resolve(data.fault);
    };
    channel.addEventListener("message", onMessage, { signal: listening.signal });
    setTimeout(() => resolve("That tab does not answer."), ANSWER_TIMEOUT_MS);
    send({ kind: "save", from: TAB, to: tab });
  }).finally(() => listening.abort());
}

/** Has the tabs of this canvas's subflows and parents save, and throws if any edit is left out. */
export async function saveRelated(): Promise<void> {
  useBlockingDraft.setState({ canvas: undefined });
  const asked = new Set<string>();
  let related: Related[];
  let askedBefore: number;
  // A subflow that has just been saved may have new subflows of its own.
  do {
    askedBefore = asked.size;
    ({ related } = await request("related"));
    for (const { key, file } of related) {
      for (const tab of await tabsOn(key)) {
        if (asked.has(tab)) continue;
        asked.add(tab);
        const fault = await askToSave(tab);
        if (fault)
          throw new Error(`Nothing is built or run until the tab of ${file} is saved. ${fault}`);
      }
    }
  } while (asked.size > askedBefore);
  const canvas = related.find(({ key, drafts }) =>
    Object.keys(draftsOf(key, drafts)).some((tab) => !asked.has(tab)),
  );
  if (!canvas) return;
  useBlockingDraft.setState({ canvas });
  throw new Error(`Nothing is built or run while ${canvas.file} has unsaved changes.`);
}
