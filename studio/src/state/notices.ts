/** One line for the user about what has just happened. */
import { create } from "zustand";

interface Notice {
  text: string;
  kind: "done" | "error" | "lasting";
}

export const useNotice = create<{ notice?: Notice }>(() => ({}));

export function tell(text: string, kind: Notice["kind"] = "done"): void {
  const notice = { text, kind };
  useNotice.setState({ notice });
  if (kind === "done") setTimeout(() => useNotice.getState().notice === notice && dismiss(), 4000);
}

export function dismiss(): void {
  useNotice.setState({ notice: undefined });
}

export function tellError(error: unknown): void {
  tell(error instanceof Error ? error.message : String(error), "error");
}
