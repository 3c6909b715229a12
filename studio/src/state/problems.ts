/** Fits a problem to the page, and leads from it to its field and its faulty characters. */
import { addressOf } from "../api";
import { titleOfNode } from "../model/palette";
import { nodeTypes } from "../model/schema";
import { textAt } from "../text/fields";
import { type Problem, reveal, useEditor } from "./editor";

// A section has to unfold, or a prompt file to load, before its field is on the page.
const MAX_FRAMES_WAITED = 30;
const PROBLEM_IN_ADDRESS = "#problem=";

// The compiler names a type as in "make it a `noop`" or "an `exit` node".
const TYPE_IN_TEXT = /\b(an?) `([a-z]+)`|`([a-z]+)`(?= (?:node|container)s?\b)/g;

/** Calls each type of node in a message what the palette calls it. */
export function withTypeTitles(text: string): string {
  return text.replace(TYPE_IN_TEXT, (whole, article, afterArticle, beforeNoun) => {
    const type = afterArticle ?? beforeNoun;
    const types = nodeTypes(useEditor.getState().schema);
    // The palette has two entries for each of these, and the message may mean either.
    if (["custom", "condition"].includes(type) || !types.some((own) => own.type === type))
      return whole;
    const title = titleOfNode(type, () => false);
    if (!article) return `“${title}”`;
    return `${/^([AEIOU]|[HLM][A-Z])/.test(title) ? "an" : "a"} “${title}”`;
  });
}

/** Returns a problem's ranges in the text that its field shows. */
export function rangesOf({ path, spans, promptFile }: Problem, shown: string) {
  const { raw } = useEditor.getState().graph.canvas;
  // The compiler counts characters, and sees the CRLF that a text area shows as LF.
  const characters = [...(promptFile ? shown : textAt(raw, ...(path ?? [])))];
  const offsetOf = (index: number) =>
    characters.slice(0, index).join("").replaceAll("\r\n", "\n").length;
  return spans.map(([start, end]) => ({ start: offsetOf(start), end: offsetOf(end) }));
}

export function showProblem(problem: Problem): void {
  reveal(problem.key, problem.path);
  if (problem.subflow) {
    const place = encodeURIComponent(JSON.stringify(problem.subflow.path));
    window.open(addressOf(problem.subflow.file) + PROBLEM_IN_ADDRESS + place);
    return;
  }
  let frames = 0;
  const select = () => {
    const field = fieldOf(problem);
    if (field) selectIn(field, problem);
    else if (++frames < MAX_FRAMES_WAITED) requestAnimationFrame(select);
  };
  requestAnimationFrame(select);
}

/** Shows the problem for which another tab has opened this page, once the problems are known. */
export function showProblemInAddress(problems: Problem[]): void {
  if (!location.hash.startsWith(PROBLEM_IN_ADDRESS) || !problems.length) return;
  const place = decodeURIComponent(location.hash.slice(PROBLEM_IN_ADDRESS.length));
  history.replaceState(null, "", location.pathname + location.search);
  const problem = problems.find(({ path }) => JSON.stringify(path) === place);
  if (problem) showProblem(problem);
}

function fieldOf({ path, isOnName, promptFile }: Problem): HTMLElement | undefined {
  // A single text may stand for a list of one.
  const paths = [path, path?.at(-1) === 0 ? path.slice(0, -1) : path].map((p) => JSON.stringify(p));
  const fields = [...document.querySelectorAll<HTMLElement>("[data-path]")].filter((field) =>
    paths.includes(field.dataset.path as string),
  );
  // A template's file has a field for its name and an editor for its text.
  if (promptFile) return fields.find((field) => field.closest(".prompt-editor"));
  return fields.find((field) => (field.dataset.part === "name") === isOnName) ?? fields[0];
}

function selectIn(field: HTMLElement, problem: Problem): void {
  field.focus();
  if (!(field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement)) return;
  const [range] = rangesOf(problem, field.value);
  if (range) field.setSelectionRange(range.start, range.end);
  // A long text is not selected as a whole, as the next key would replace it.
  else if (!field.closest("[data-language=template], [data-language=jinja]")) field.select();
  const underline = field.parentElement?.querySelector(`u[data-start="${range?.start}"]`);
  (underline ?? field).scrollIntoView({ block: underline ? "center" : "nearest" });
}
