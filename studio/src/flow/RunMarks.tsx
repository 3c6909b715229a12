/** Renders what a run has left on a node's card: how often it ran, and at what cost. */
import { secondsText, usageTexts } from "../panels/steps/figures";
import { type Marks, useMarks } from "../state/trace";

export function runTextOf(marks: Marks | undefined, key: string): string {
  const mark = marks?.nodes.get(key);
  const texts = marks?.edited.has(key) ? ["edited since"] : [];
  if (!mark || mark.status === "unvisited" || !mark.runs) return texts.join("");
  const { runs, failures, seconds, usage } = mark;
  if (runs > 1) texts.push(failures ? `${failures} of ${runs} failed` : `${runs} runs`);
  if (seconds >= 0.001) texts.push(secondsText(seconds));
  return [...texts, ...usageTexts(usage)].join(" · ");
}

export function RunFigures({ text }: { text: string }) {
  if (!text) return null;
  return (
    <small className="run-figures" title={text}>
      {text}
    </small>
  );
}

export function NodeFigures({ nodeKey }: { nodeKey: string }) {
  return <RunFigures text={useMarks((marks) => runTextOf(marks, nodeKey))} />;
}
