import { type Problem, useEditor } from "../state/editor";
import type { Path } from "../text/fields";
import { WithCode } from "../widgets";
import { isUnder } from "./fieldValues";

export function ProblemMessages({ problems }: { problems: Problem[] }) {
  return problems.map(({ code, severity, message, hint, path, file }) => (
    <p
      className="problem-message"
      data-severity={severity}
      key={`${code} ${path} ${file} ${message}`}
    >
      <WithCode text={path ? message : `${file}: ${message}`} />
      <span>
        <WithCode text={hint} />
      </span>
    </p>
  ));
}

/** Shows the problems of the selection that none of these fields shows. */
export function OtherProblems({ of, fields }: { of: string | undefined; fields: Path[] }) {
  const problems = useEditor((editor) => editor.problems).filter((problem) => problem.key === of);
  return (
    <ProblemMessages
      problems={problems.filter((problem) => !fields.some((path) => isUnder(problem.path, path)))}
    />
  );
}
