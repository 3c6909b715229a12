/** Renders one step in full. Its details and its state are fetched only when they are shown. */
import { createElement, Fragment, type ReactNode, useEffect, useState } from "react";
import { request } from "../../api";
import { notifyError } from "../../state/notices";
import { setView } from "../../state/trace";
import { stringifyExactly } from "../../text/exactJson";
import type { JsonObject } from "../../text/json";
import { StepRerun } from "../rerun/RerunButtons";
import { secondsText, usageTexts } from "./figures";
import { Requests } from "./Requests";
import { STATUS_TEXTS, StatusIcon } from "./StatusIcon";
import type { StepDetails, StepState, StepStatus, Test } from "./types";
import { type Changes, Fold, TextBlock, ValueBlock } from "./Values";

const STREAM_TITLES = { stdout: "Printed", stderr: "Printed as an error", log: "Logged" };

interface StepProps {
  runId: string;
  id: string;
  /** The step is fetched again when this changes. */
  status: StepStatus;
}

function useFetched<T>(route: "step" | "state", { runId, id, status }: StepProps): T | undefined {
  const [fetched, setFetched] = useState<{ status: StepStatus; value: T }>();
  useEffect(() => {
    let isWanted = true;
    request(route, { run: runId, step: id }).then(
      (value) => isWanted && setFetched({ status, value: value as T }),
      (error) => isWanted && notifyError(error),
    );
    return () => {
      isWanted = false;
    };
  }, [route, runId, id, status]);
  return fetched?.value;
}

const hasAny = (object: JsonObject) => Object.keys(object).length > 0;

export function Details({ children, ...props }: StepProps & { children?: ReactNode }) {
  const step = useFetched<StepDetails>("step", props);
  if (!step) return <div className="step-loading" />;
  const figures = [STATUS_TEXTS[step.status], ...usageTexts(step.usage)];
  if (step.isReused) figures.push("reused from the earlier run");
  if (step.seconds) figures.splice(1, 0, secondsText(step.seconds));
  const hasReply = step.requests.at(-1)?.reply === step.result;
  const isReadAsGiven = stringifyExactly(step.reads) === stringifyExactly(step.arguments);
  const hasAnswer = step.exchanges.at(-1)?.value === step.result;
  return (
    <article aria-label={step.label}>
      <header>
        <h3>
          <StatusIcon status={step.status} /> {step.label}
        </h3>
        <small>{figures.join(" · ")}</small>
        {step.within.length > 0 && <small className="within">{step.within.join(" › ")}</small>}
      </header>
      {step.restart && <StepRerun place={{ runId: props.runId, ...step.restart }} />}
      {step.canEnter && (
        <div className="row">
          <button type="button" className="plain" onClick={() => setView({ scope: step.id })}>
            {step.kind === "element" ? "Show this element on the board" : "Go into the subflow"}
          </button>
        </div>
      )}
      <Failures {...step} />
      {step.decision && <p className="outcome">{step.decision.outcome}</p>}
      {listed(step.decision?.tests.map((test) => createElement(TestBlock, test)))}
      {hasAny(step.arguments) && <ValueBlock title="Called with" value={step.arguments} />}
      {hasAny(step.reads) && !step.requests.length && !isReadAsGiven && (
        <ValueBlock title="Read" value={step.reads} />
      )}
      {step.asked[0] && <TextBlock title="Asked" text={step.asked[0]} />}
      <Requests {...step} />
      {listed(step.printed.map((piece) => createElement(Printed, piece)))}
      {step.result !== null && !hasReply && !hasAnswer && (
        <ValueBlock title="Result" kind="reply" value={step.result} />
      )}
      {hasAny(step.writes) && <ValueBlock title="Wrote" kind="write" value={step.writes} />}
      {children}
      {step.hasState && (
        <Fold title={<b>The whole state</b>}>
          <State {...props} />
        </Fold>
      )}
    </article>
  );
}

/** These lists never change their order, so their items need no keys. */
function listed(items: ReactNode[] = []) {
  return createElement(Fragment, null, ...items);
}

function Failures({ error, traceback, isCaught, faults }: StepDetails) {
  const title = isCaught ? "Error, which was caught" : "Error";
  const blocks = (heading: string, kind: string, message: string, frames?: string | null) => (
    <>
      <TextBlock title={heading} kind={kind} text={message} />
      {frames && <TextBlock title="Traceback" kind="code" text={frames} />}
    </>
  );
  return listed([
    error && blocks(title, "error", error, traceback),
    ...faults.map((fault) => blocks("It went on after", "warning", fault.error, fault.traceback)),
  ]);
}

function Printed({ stream, text }: StepDetails["printed"][number]) {
  if (stream === "cut") return <p className="note">{text}</p>;
  return <TextBlock title={STREAM_TITLES[stream]} kind="code" text={text.replace(/\n$/, "")} />;
}

function TestBlock({ name, text, verdict, isLoose, values, unset }: Test) {
  return (
    <div className="test">
      <p>
        {name && <small>{name} </small>}
        <code>{text}</code>
        {verdict && <b data-verdict={verdict}>{verdict}</b>}
      </p>
      {hasAny(values) && <ValueBlock title="With" value={values} />}
      {unset.length > 0 && <p className="note">Not set: {unset.join(", ")}</p>}
      {isLoose && verdict !== "not tested" && (
        <p className="note">
          Text is compared loosely here, as a model's answers vary: case, outer spaces, quotes,
          emphasis and a final full stop don't count.
        </p>
      )}
    </div>
  );
}

function State(props: StepProps) {
  const state = useFetched<StepState>("state", props);
  if (!state?.before) return null;
  const { before, writes, removed, isExact } = state;
  const changes: Changes = Object.create(null);
  for (const [key, value] of Object.entries(writes)) {
    if (!Object.hasOwn(before, key)) changes[key] = "new";
    else if (stringifyExactly(value) !== stringifyExactly(before[key])) changes[key] = "changed";
  }
  const changed = Object.keys(changes);
  const pick = (from: JsonObject, isWanted: (key: string) => boolean): JsonObject =>
    Object.fromEntries(Object.entries(from).filter(([key]) => isWanted(key)));
  // What the step has changed comes first, where a long state does not hide it.
  const kept = pick(before, (key) => !(key in changes) && !removed.includes(key));
  const after = { ...pick(writes, (key) => key in changes), ...kept };
  const replaced = pick(before, (key) => key in changes || removed.includes(key));
  const oldChanges = Object.fromEntries(removed.map((key) => [key, "unset"]));
  return (
    <>
      {!isExact && (
        <p className="note">This may include what a parallel branch had written by then.</p>
      )}
      <ValueBlock
        title={changed.length || removed.length ? "State after this step" : "State"}
        value={after}
        changes={changes}
      />
      {hasAny(replaced) && (
        <ValueBlock title="Before, it had" value={replaced} changes={oldChanges} />
      )}
    </>
  );
}
