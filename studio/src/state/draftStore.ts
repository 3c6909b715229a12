/**
 * Keeps drafts, each by its canvas's key and its tab's id. An empty text means that there is none.
 *
 * Drafts are kept by the server, where any browser finds them at any address. A draft is in the
 * browser's own storage only until the server has it.
 */
import { request } from "../api";
import { storedItem, storedItems, storeItem } from "./browserStorage";

const prefixOf = (key: string) => `draft ${key} `;

let sending: Promise<unknown> = Promise.resolve();

/** Keeps a draft of this page's canvas, and throws if it could be kept nowhere. */
export async function keepDraft(key: string, tab: string, draft: string): Promise<void> {
  const name = prefixOf(key) + tab;
  const isInBrowser = storeItem(name, draft);
  // Requests go in order, so that an older draft never replaces a newer one.
  const sent = sending.then(async () => {
    await request("keep-draft", { tab, draft });
    if (!isInBrowser || storedItem(name) === draft) storeItem(name, undefined);
  });
  sending = sent.catch(() => {});
  await (isInBrowser ? sending : sent);
}

/** Returns a canvas's drafts by their tabs, given those that the server has. */
export function draftsOf(key: string, onServer: Record<string, string>): Record<string, string> {
  const drafts = Object.entries({ ...onServer, ...storedItems(prefixOf(key)) });
  return Object.fromEntries(drafts.filter(([, draft]) => draft));
}

/** Gives the server what closed tabs have left in the browser. */
export async function sendLeftovers(key: string, openTabs: string[]): Promise<void> {
  for (const [tab, draft] of Object.entries(storedItems(prefixOf(key)))) {
    if (!openTabs.includes(tab)) await keepDraft(key, tab, draft);
  }
}
