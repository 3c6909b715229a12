/** Keeping the diagnostics up to date with the text. */
import { ask, type Diagnostic } from "../api";
import type { Canvas } from "../model/canvas";
import { edgeKey } from "../model/edges";
import { textAt } from "../text/fields";
import { knownNow, type Problem, sceneFor, useEditor } from "./editor";

const PAUSE_MS = 60;

/** A function that has `work` done soon: once at a time, and again if it was asked meanwhile. */
export function coalesced(work: () => Promise<unknown>, pause: number): () => void {
  let [isBusy, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isBusy) return;
    for (isBusy = true; isWanted; ) {
      await new Promise((resolve) => setTimeout(resolve, pause));
      isWanted = false;
      // The page says by itself when the server is gone.
      await work().catch(() => {});
    }
    isBusy = false;
  };
}

export async function check(): Promise<void> {
  const { text, scene: checked } = useEditor.getState();
  const { problems, inputs, ...learnt } = await ask("check", { text });
  // Its paths may no longer hold, and the next check is on its way.
  if (useEditor.getState().text !== text) return;
  const known = { ...knownNow(), ...learnt };
  const isNews = JSON.stringify(known) !== JSON.stringify(knownNow());
  useEditor.setState({
    ...(isNews && { scene: sceneFor(text, known) }),
    problems: problems.flatMap((one) => atEachPlace(one, checked.canvas)),
    inputs,
  });
}

export const checkSoon = coalesced(check, PAUSE_MS);

function atEachPlace(found: Diagnostic, canvas: Canvas): Problem[] {
  // A field that reads the key twice is marked once.
  const paths = new Map([found.path, ...found.repeats].map((path) => [JSON.stringify(path), path]));
  return [...paths.values()].map((path, index) => {
    const here = index ? { ...found, path, nodeId: null } : found;
    return { ...here, key: keyOf(here, canvas), isRepeat: index > 0 };
  });
}

function keyOf({ path, file, nodeId }: Diagnostic, { nodes, byKey }: Canvas): string | undefined {
  if (!path) {
    const name = (text: string) => text.trim().split(/[/\\]/).at(-1);
    const subflows = nodes.filter((node) => node.type === "subflow");
    return (
      subflows.find((node) => name(textAt(node.config, "canvas")) === name(file)) ?? subflows[0]
    )?.key;
  }
  const [list, index] = path;
  if (list === "edges" && typeof index === "number") return edgeKey(index);
  return (list === "nodes" ? nodes.find((node) => node.index === index) : byKey.get(nodeId ?? ""))
    ?.key;
}
