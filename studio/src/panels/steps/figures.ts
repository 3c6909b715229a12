/** Writes a step's time, tokens and cost. */
import type { Usage } from "./types";

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function secondsText(seconds: number): string {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return `${seconds.toFixed(seconds < 100 ? 1 : 0)} s`;
}

/** A small cost has three significant digits, so that none is rounded to nothing. */
export function costText(cost: number | null): string {
  if (cost === null) return "unknown";
  if (!cost) return "$0";
  return `$${cost.toFixed(Math.min(Math.max(2, 2 - Math.floor(Math.log10(cost))), 20))}`;
}

export function usageTexts({ calls, tokens, cost }: Usage): string[] {
  if (!calls && !tokens) return [];
  return [counted(tokens, "token"), cost === null ? "cost unknown" : costText(cost)];
}
