/** Holds the one line that tells the user what has just happened. */
import { create } from "zustand";

interface Notice {
  text: string;
  /** A `done` notice goes away by itself. The others stay until they are dismissed. */
  kind: "done" | "error" | "lasting";
  /** A button in the notice offers this. */
  action?: { label: string; run: () => unknown };
}

const MS_TO_READ_A_LETTER = 80;

export const useNotice = create<{ notice?: Notice }>(() => ({}));

export function notify(
  text: string,
  kind: Notice["kind"] = "done",
  action?: Notice["action"],
): void {
  const notice = { text, kind, action };
  useNotice.setState({ notice });
  if (kind !== "done") return;
  setTimeout(
    () => {
      if (useNotice.getState().notice === notice) dismiss();
    },
    Math.max(action ? 12000 : 4000, text.length * MS_TO_READ_A_LETTER),
  );
}

export function dismiss(): void {
  useNotice.setState({ notice: undefined });
}

export function notifyError(error: unknown): void {
  notify(error instanceof Error ? error.message : String(error), "error");
}
