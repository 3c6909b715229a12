/** Fills a new canvas with an example or an import, and holds what the start screen shows of that. */
import { create } from "zustand";
import { request } from "../api";
import { check } from "../state/checking";
import { useEditor } from "../state/editor";
import { lookAtDisk, useFile } from "../state/file";
import { dismiss, notify } from "../state/notices";
import { encoded } from "./chosenFiles";
import type { Example, ImportQuestion, ImportReport } from "./responses";

type Files = Record<string, string>;

interface Starting {
  /** This says what the server is doing, during which no other choice can be made. */
  activity?: string;
  fault?: string;
  question?: ImportQuestion & { files: Files };
  report?: ImportReport;
}

export const useStarting = create<Starting>(() => ({}));

async function attempt(activity: string, work: () => Promise<void>): Promise<void> {
  if (useStarting.getState().activity) return;
  useStarting.setState({ activity, fault: undefined, question: undefined });
  try {
    await work();
  } catch (error) {
    useStarting.setState({ fault: (error as Error).message });
  }
  useStarting.setState({ activity: undefined });
}

async function showWhatWasWritten(): Promise<void> {
  await lookAtDisk();
  // The page has said that the file changed on disk, which is no news here.
  dismiss();
  await check();
  useEditor.setState({ revealRequest: {} });
}

export function startFromExample({ name, title }: Example): Promise<void> {
  return attempt(`Copying ${title}…`, async () => {
    await request("copy-example", { name });
    await showWhatWasWritten();
    notify(
      `${useFile.getState().file} is now your copy of ${title}. Run tries it, with no API key.`,
    );
  });
}

async function send(files: Files, source?: string, trusted = false): Promise<void> {
  const answer = await request("import", { files, source, trusted });
  if (!("notes" in answer)) return useStarting.setState({ question: { ...answer, files } });
  await showWhatWasWritten();
  useStarting.setState({ report: answer });
}

type Chosen = Parameters<typeof encoded>[0];

export function importFiles(chosen: Chosen | Promise<Chosen>): Promise<void> {
  return attempt("Importing…", async () => send(await encoded(await chosen)));
}

/** Goes on with the import that has asked a question. Only a `trusted` source's code is run. */
export function importSource(files: Files, source: string, trusted: boolean): Promise<void> {
  return attempt("Importing…", () => send(files, source, trusted));
}
