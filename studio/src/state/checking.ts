/** Keeps the diagnostics up to date with the text. */
import { type Diagnostic, request } from "../api";
import type { Canvas } from "../model/canvas";
import { edgeKey } from "../model/edges";
import { textAt } from "../text/fields";
import { showCards } from "./cards";
import { currentFacts, graphFor, type Problem, texts, useEditor } from "./editor";
import { withTypeTitles } from "./problems";

const CHECK_DELAY_MS = 60;
const ADVICE_DELAY_MS = 1000;

let adviceTimer: ReturnType<typeof setTimeout> | undefined;

/**
 * Returns a function that has `work` done after a delay. The work never runs twice at once, and
 * runs once more if the function was called meanwhile.
 */
export function coalesced(work: () => Promise<unknown>, delayMs: number): () => void {
  let isBusy = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      isWanted = false;
      // The banner already says so when the server is gone.
      await work().catch(() => {});
    }
    isBusy = false;
  };
}

export async function check(): Promise<void> {
  const { text, graph: checked } = useEditor.getState();
  const { problems, inputs, cards, ...newFacts } = await request("check", texts());
  // After an edit the paths in the answer may be wrong, and the next check is on its way.
  if (useEditor.getState().text !== text) return;
  if (cards) showCards(cards);
  const facts = { ...currentFacts(), ...newFacts };
  const haveFactsChanged = JSON.stringify(facts) !== JSON.stringify(currentFacts());
  useEditor.setState({
    ...(haveFactsChanged && { graph: graphFor(text, facts) }),
    // A canvas on which nothing is drawn yet is not at fault.
    problems: checked.inOrder.length
      ? problems.flatMap((diagnostic) => problemsFor(diagnostic, checked.canvas))
      : [],
    inputs,
  });
  clearTimeout(adviceTimer);
  if (problems.some(({ severity }) => severity === "error")) useEditor.setState({ advice: [] });
  else adviceTimer = setTimeout(() => advise(text).catch(() => {}), ADVICE_DELAY_MS);
}

/** Advice waits for a pause in typing, so that it does not hold up the diagnostics. */
async function advise(checkedText: string): Promise<void> {
  const { text, graph } = useEditor.getState();
  if (text !== checkedText) return;
  const { advice } = await request("advice", texts());
  if (useEditor.getState().text !== text) return;
  useEditor.setState({ advice: advice.flatMap((found) => problemsFor(found, graph.canvas)) });
}

export const checkSoon = coalesced(check, CHECK_DELAY_MS);

/** Returns one problem for each place that the diagnostic is about. */
function problemsFor(found: Diagnostic, canvas: Canvas): Problem[] {
  const [message, hint] = [withTypeTitles(found.message), withTypeTitles(found.hint)];
  const diagnostic = { ...found, message, hint };
  const repeats = diagnostic.repeats.map((place) => ({ ...diagnostic, ...place, nodeId: null }));
  return [diagnostic, ...repeats].map((here, index) => {
    return { ...here, key: keyOf(here, canvas), isRepeat: index > 0 };
  });
}

/** Returns the key of the node or edge to mark. A problem in a subflow marks the subflow's node. */
function keyOf({ path, file, nodeId }: Diagnostic, { nodes, byKey }: Canvas): string | undefined {
  if (!path) {
    const fileName = (text: string) => text.trim().split(/[/\\]/).at(-1);
    const subflows = nodes.filter((entry) => entry.type === "subflow");
    const match = subflows.find(
      ({ config }) => fileName(textAt(config, "canvas")) === fileName(file),
    );
    return (match ?? subflows[0])?.key;
  }
  const [list, index] = path;
  if (list === "edges" && typeof index === "number") return edgeKey(index);
  if (list === "nodes") return nodes.find((entry) => entry.index === index)?.key;
  return byKey.get(nodeId ?? "")?.key;
}
