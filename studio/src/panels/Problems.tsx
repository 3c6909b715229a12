/** Lists the canvas's problems. A click on one selects its text. */
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import { useEffect } from "react";
import { type Problem, useEditor } from "../state/editor";
import { showProblem, showProblemInAddress } from "../state/problems";
import { WithCode } from "../widgets";

const MAX_SHOWN = 100;

export function Problems() {
  const all = useEditor((editor) => editor.problems);
  useEffect(() => showProblemInAddress(all), [all]);
  const problems = all.filter((problem) => !problem.isRepeat);
  const isBlank = useEditor((editor) => !editor.graph.inOrder.length);
  const counts = (["error", "warning"] as const).flatMap((severity) => {
    const count = problems.filter((problem) => problem.severity === severity).length;
    return count ? `${count} ${severity}${count > 1 ? "s" : ""}` : [];
  });
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  return (
    <section className="problems" aria-label="Problems">
      <h2 aria-live="polite">
        {!counts.length && <CircleCheck size={15} className="good" />}
        {isBlank ? "No nodes yet" : counts.join(" and ") || "No problems"}
      </h2>
      {problems.length > 0 && !isBlank && (
        <ul>
          {errorsFirst.slice(0, MAX_SHOWN).map((problem) => (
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

function Row({ problem }: { problem: Problem }) {
  const { severity, code, message, hint, key, path, file, promptFile } = problem;
  const Icon = severity === "error" ? CircleAlert : TriangleAlert;
  const place = useEditor((editor) =>
    path ? (editor.graph.nodes.get(key ?? "")?.entry.label ?? (key && "Edge")) : file,
  );
  return (
    <li>
      <button type="button" onClick={() => showProblem(problem)}>
        <Icon size={15} className={severity} aria-label={severity} />
        <span className="wide">
          {place && <b>{promptFile ? `${place}, ${promptFile}` : place}: </b>}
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
