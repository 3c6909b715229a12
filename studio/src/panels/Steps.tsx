/** Steps through a run, and shows what each step was given, said and wrote. */
import { ChevronLeft, ChevronRight, List } from "lucide-react";
import { createElement, Fragment, useEffect } from "react";
import type { Prompt, Step } from "../api";
import { select, useEditor } from "../state/editor";
import { nodeOf, stepTo, useTrace } from "../state/trace";
import { get } from "../text/fields";
import type { Json } from "../text/json";
import { IconButton } from "../widgets";

const MAX_LISTED = 200;
const MAX_OPEN = 20;

export function asShown(value: Json, indent = 2): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, indent);
}

export function TextBlock({ title, text, kind }: { title: string; text: string; kind?: string }) {
  return (
    <figure className="text-block" data-kind={kind}>
      <figcaption>{title}</figcaption>
      <pre>{text}</pre>
    </figure>
  );
}

/** Shows the run that `showTrace` has chosen. */
export function RunView() {
  const steps = useTrace((trace) => trace.run?.steps) ?? [];
  const cursor = useTrace((trace) => trace.cursor);
  const { canvas, nodes } = useEditor((editor) => editor.graph);
  const selected = useEditor((editor) => nodes.get(editor.selection[0] ?? "")?.entry);
  const isSelected = (step: Step) => selected !== undefined && nodeOf(step, canvas) === selected;
  const current = cursor === undefined ? undefined : steps[cursor];
  // Selecting another node ends the stepping.
  const hasLeft = Boolean(current && selected && !isSelected(current));
  useEffect(() => {
    if (hasLeft) stepTo(undefined);
  }, [hasLeft]);

  const nameOf = (step: Step) => {
    const node = nodeOf(step, canvas);
    if (step.within.length) return `${node?.label ?? "A subflow"} › ${step.node}`;
    return node ? node.label + step.node.slice(node.key.length) : step.node;
  };
  const open = current ? [current] : steps.filter(isSelected).slice(-MAX_OPEN);
  const at = cursor ?? (open[0] ? steps.indexOf(open.at(-1) as Step) : -1);
  const showAll = () => {
    stepTo(undefined);
    select([]);
  };
  if (!steps.length) return null;
  return (
    <section className="steps" aria-label="Steps">
      <div className="row stepper">
        <IconButton
          icon={ChevronLeft}
          label="Previous step"
          disabled={at <= 0}
          onClick={() => stepTo(at - 1)}
        />
        <input
          type="range"
          aria-label="Step"
          min={0}
          max={steps.length - 1}
          value={Math.max(at, 0)}
          onChange={(e) => stepTo(e.target.valueAsNumber)}
        />
        <IconButton
          icon={ChevronRight}
          label="Next step"
          disabled={at + 1 >= steps.length}
          onClick={() => stepTo(at + 1)}
        />
        <small>
          {at < 0
            ? `${steps.length} step${steps.length > 1 ? "s" : ""}`
            : `${at + 1} of ${steps.length}`}
        </small>
        <IconButton icon={List} label="All steps" disabled={!open.length} onClick={showAll} />
      </div>
      {open.map((step) => (
        <Details key={step.number} step={step} name={nameOf(step)} />
      ))}
      {!open.length && (
        <ol>
          {[...steps.entries()].slice(-MAX_LISTED).map(([index, step]) => (
            <li key={step.number}>
              <button type="button" data-failed={step.hasFailed} onClick={() => stepTo(index)}>
                <small>{index + 1}</small>
                <b>{nameOf(step)}</b>
                <small className="wide">
                  {endingOf(step) ??
                    asShown(step.result ?? Object.keys(step.writes).join(", "), 0).slice(0, 120)}
                </small>
              </button>
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}

function Details({ step, name }: { step: Step; name: string }) {
  const cost = [
    `${step.seconds.toFixed(2)} s`,
    step.tokens && `${step.tokens.toLocaleString()} tokens`,
  ];
  // Each later call of a step repeats the first prompt, with the tools' results.
  const prompt = step.calls.find((call) => call.kind === "prompts");
  const calls = step.calls.filter((call) => call.kind !== "prompts" || call === prompt);
  const hasReply = calls.some((call) => ["replies", "answers"].includes(call.kind));
  return (
    <article>
      <h3>
        {name} <small>{endingOf(step) ?? cost.filter(Boolean).join(", ")}</small>
      </h3>
      {createElement(Fragment, null, ...calls.map(blocksOf))}
      {!hasReply && step.result !== null && (
        <TextBlock title="Result" kind="reply" text={asShown(step.result)} />
      )}
      {Object.entries(step.writes).map(([key, value]) => (
        <TextBlock key={key} title={`Wrote ${key}`} kind="write" text={asShown(value)} />
      ))}
    </article>
  );
}

function endingOf(step: Step): string | undefined {
  if (step.hasFailed) return "failed";
  if (!step.hasPaused) return undefined;
  return step.calls.some((call) => call.kind === "answers") ? "answered" : "asked";
}

function blocksOf({ kind, name, value }: Step["calls"][number]) {
  if (kind !== "prompts") {
    const title = { replies: "Reply", answers: "Answer" }[kind] ?? `Tool ${name}`;
    return <TextBlock title={title} kind="reply" text={asShown(get(value, "returns") ?? value)} />;
  }
  const { instruction, leftOut, messages } = value as unknown as Prompt;
  return createElement(
    Fragment,
    null,
    <TextBlock title="Instruction" text={instruction} />,
    leftOut > 0 && <small>{leftOut} earlier messages are not kept.</small>,
    ...messages.map(({ role, text }) => <TextBlock title={`Shown as ${role}`} text={text} />),
  );
}
