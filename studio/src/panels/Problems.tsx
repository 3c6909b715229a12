/** Lists the canvas's problems, and its advice on request. A click on one selects its text. */
import { CircleAlert, CircleCheck, Lightbulb, TriangleAlert } from "lucide-react";
import { useEffect, useState } from "react";
import { type Problem, useEditor } from "../state/editor";
import { showProblem, showProblemInAddress } from "../state/problems";
import { WithCode } from "../widgets";

const MAX_SHOWN = 100;
const ICONS = { error: CircleAlert, warning: TriangleAlert, advice: Lightbulb };

export function Problems() {
  const all = useEditor((editor) => editor.problems);
  useEffect(() => showProblemInAddress(all), [all]);
  const problems = all.filter((problem) => !problem.isRepeat);
  const isBlank = useEditor((editor) => !editor.graph.inOrder.length);
  const counts = (["error", "warning"] as const).flatMap((severity) => {
    const count = problems.filter((problem) => problem.severity === severity).length;
    return count ? counted(count, severity) : [];
  });
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  const advice = useEditor((editor) => editor.advice);
  const [wantsAdvice, setWantsAdvice] = useState(false);
  const showsAdvice = wantsAdvice && advice.length > 0;
  const listed = showsAdvice ? advice : errorsFirst.slice(0, MAX_SHOWN);
  return (
    <section className="problems" aria-label="Problems">
      <header className="row">
        <h2 className="wide" aria-live="polite">
          {!counts.length && <CircleCheck size={15} className="good" />}
          {isBlank ? "No nodes yet" : counts.join(" and ") || "No problems"}
        </h2>
        {advice.length > 0 && (
          <button
            type="button"
            title="Ways to save time or money. The canvas may well be right as it is"
            aria-pressed={showsAdvice}
            onClick={() => setWantsAdvice(!wantsAdvice)}
          >
            <Lightbulb size={14} /> {counted(advice.length, "suggestion")}
          </button>
        )}
      </header>
      {listed.length > 0 && !isBlank && (
        <ul>
          {listed.map((problem) => (
            <Row
              key={`${problem.code} ${problem.path} ${problem.file} ${problem.message}`}
              problem={problem}
            />
          ))}
        </ul>
      )}
    </section>
  );
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count > 1 ? "s" : ""}`;
}

function Row({ problem }: { problem: Problem }) {
  const { severity, code, message, hint, key, path, file, promptFile } = problem;
  const Icon = ICONS[severity];
  const label = useEditor((editor) => editor.graph.nodes.get(key ?? "")?.entry.label);
  const part = path?.[0] === "edges" ? "Edge" : label;
  const place = path ? part : file;
  const namesItsPlace = [`“${place}” `, `\`${place}\` `].some((name) => message.startsWith(name));
  const heading = promptFile ? `${place}, ${promptFile}` : !namesItsPlace && place;
  return (
    <li>
      <button type="button" onClick={() => showProblem(problem)}>
        <Icon size={15} className={severity} aria-label={severity} />
        <span className="wide">
          {place && heading && <b>{heading}: </b>}
          <WithCode text={message} />.{" "}
          <small>
            <WithCode text={hint.replace(/^./, (first) => first.toUpperCase())} />
          </small>
        </span>
        <small className="code">{code}</small>
      </button>
    </li>
  );
}
