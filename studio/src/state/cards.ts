/** Holds what the compiler's latest check says that each card should show. */
import { create } from "zustand";

export interface CardTool {
  kind: "builtin" | "function" | "mcp" | "agent" | "knowledge";
  name: string;
  needsApproval: boolean;
}

export interface CardDetails {
  /** This is the model that the node calls, be it its own or inherited, after its provider. */
  model?: string;
  tools?: CardTool[];
  /** This is the start of a text that is in a file, or a URL without its credentials. */
  excerpt?: string;
}

const NO_DETAILS: CardDetails = {};

const useCards = create(() => ({ byId: new Map<string, CardDetails>() }));

/** Details that have not changed stay the same object, so that their card is not rendered again. */
export function showCards(cards: Record<string, CardDetails>): void {
  const before = useCards.getState().byId;
  const byId = new Map<string, CardDetails>();
  for (const [id, details] of Object.entries(cards)) {
    const old = before.get(id);
    byId.set(id, old && JSON.stringify(old) === JSON.stringify(details) ? old : details);
  }
  useCards.setState({ byId });
}

export const useCardDetails = (id: string) => useCards(({ byId }) => byId.get(id) ?? NO_DETAILS);
