/** Underlines the faulty parts of a text, in a layer that lies exactly behind its text area. */
import { useEditor } from "../state/editor";
import { rangesOf } from "../state/problems";
import { type Path, plain } from "../text/fields";

export function Underlines({ path, text }: { path: Path; text: string }) {
  const here = JSON.stringify(plain(path));
  const ranges = useEditor((editor) => editor.problems)
    .filter((problem) => JSON.stringify(problem.path) === here)
    .flatMap((problem) => rangesOf(problem, text).map((range) => ({ ...range, problem })))
    .toSorted((a, b) => a.start - b.start);
  const pieces = [];
  let done = 0;
  for (const { start, end, problem } of ranges) {
    if (start < done || start === end) continue;
    pieces.push(
      text.slice(done, start),
      <u key={start} data-start={start} data-severity={problem.severity}>
        {text.slice(start, end)}
      </u>,
    );
    done = end;
  }
  if (!done) return null;
  return (
    <div aria-hidden="true" className="underlines">
      {pieces}
      {text.slice(done)}
    </div>
  );
}
