/** Shows the run that `showTrace` has chosen: its steps, one step, or its time and cost. */
import { ChevronLeft, ChevronRight, List, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useEditor } from "../state/editor";
import { goTo, setView, showStepsOf, useTrace } from "../state/trace";
import { IconButton, Segments } from "../widgets";
import { CostTable } from "./steps/CostTable";
import { Details } from "./steps/Details";
import { counted } from "./steps/figures";
import { StepList } from "./steps/StepList";
import type { TraceView, View } from "./steps/types";

export { asShown } from "../text/exactJson";
export { TextBlock } from "./steps/Values";

/** A node that has no more steps than this shows them in full, and not as a list. */
const MOST_IN_FULL = 2;

export function RunView() {
  const { runId, view, shown } = useTrace();
  const [showsCosts, setShowsCosts] = useState(false);
  const element = useRef<HTMLElement>(null);
  const { node, scope } = view;
  const currentId = shown?.current?.id;
  useEffect(() => {
    if (!(node || scope || currentId)) return;
    setShowsCosts(false);
    element.current?.scrollIntoView({ block: "start" });
  }, [node, scope, currentId]);
  if (!runId || !shown) return null;
  const showNode = (id: string) => {
    setShowsCosts(false);
    showStepsOf(id);
  };
  return (
    <section className="steps" aria-label="Steps" ref={element}>
      <div className="row steps-bar">
        <Segments
          options={[
            [false, "Steps"],
            [true, "Time and cost"],
          ]}
          chosen={showsCosts}
          onChoose={setShowsCosts}
        />
        {!showsCosts && (shown.failures > 0 || view.only_failures) && (
          <button
            type="button"
            className="filter"
            aria-pressed={Boolean(view.only_failures)}
            title="Lists only the steps that failed"
            onClick={() => setView({ scope, only_failures: !view.only_failures })}
          >
            {shown.failures.toLocaleString("en")} failed
          </button>
        )}
      </div>
      <Changes {...shown} />
      {showsCosts ? (
        <CostTable costs={shown.costs} onPick={showNode} />
      ) : (
        <Steps runId={runId} view={view} shown={shown} />
      )}
    </section>
  );
}

function Steps({ runId, view, shown }: { runId: string; view: View; shown: TraceView }) {
  const { current, steps, count, path } = shown;
  const depth = (path.at(-1)?.depth ?? -1) + 1;
  const isFiltered = Boolean(view.node || view.only_failures);
  const isInFull = view.node && count <= MOST_IN_FULL && !steps.some((s) => s.kind === "element");
  return (
    <>
      {view.node && <NodeFilter node={view.node} shown={shown} />}
      {count > 0 && <Stepper {...shown} />}
      {current && (
        <Details key={`${runId} ${current.id}`} runId={runId} {...current}>
          {current.scope !== (view.scope ?? null) && current.scope && (
            <div className="row">
              <button
                type="button"
                className="plain"
                onClick={() => setView({ scope: current.scope ?? undefined, step: current.id })}
              >
                Show it on the board
              </button>
            </div>
          )}
          {current.childCount > 0 && (
            <section aria-label="Inside">
              <small>Inside it: {counted(current.childCount, "step")}</small>
              <StepList steps={current.children} treeDepth={current.children[0]?.depth} />
            </section>
          )}
        </Details>
      )}
      {!current &&
        isInFull &&
        steps.map((step) => <Details key={`${runId} ${step.id}`} runId={runId} {...step} />)}
      {!current && !isInFull && (
        <StepList steps={steps} treeDepth={isFiltered ? undefined : depth} />
      )}
      {!current && <Pages {...shown} />}
    </>
  );
}

function NodeFilter({ node, shown }: { node: string; shown: TraceView }) {
  const drawn = useEditor((editor) => editor.graph.canvas.byKey.get(node)?.label);
  const label = shown.subflow ? shown.steps.find((step) => step.node === node)?.label : drawn;
  const name = label ?? "This node";
  const isNew = !Object.hasOwn(shown.board.nodes, node);
  let text = `Steps of ${label ?? "this node"}`;
  if (!shown.count) text = isNew ? `${name} was added after this run` : `${name} did not run`;
  return (
    <div className="row node-filter">
      <small className="wide">{text}</small>
      <IconButton icon={X} label="Show all nodes' steps" onClick={() => showStepsOf(undefined)} />
    </div>
  );
}

function Stepper({ current, count, page }: TraceView) {
  const asked = useTrace((trace) => trace.view.place);
  const at = asked ?? current?.place ?? -1;
  return (
    <div className="row stepper">
      <IconButton
        icon={ChevronLeft}
        label="Previous step"
        data-repeats
        disabled={at <= 0}
        onClick={() => goTo({ place: at - 1 })}
      />
      <input
        type="range"
        aria-label="Step"
        min={0}
        max={count - 1}
        value={Math.max(at, 0)}
        onChange={(event) => goTo({ place: event.target.valueAsNumber })}
      />
      <IconButton
        icon={ChevronRight}
        label="Next step"
        data-repeats
        disabled={at + 1 >= count}
        onClick={() => goTo({ place: at + 1 })}
      />
      <small>{at < 0 ? counted(count, "step") : `${at + 1} of ${count}`}</small>
      <IconButton
        icon={List}
        label="All steps"
        disabled={!current}
        onClick={() => goTo({ page })}
      />
    </div>
  );
}

function Pages({ page, pageSize, count }: TraceView) {
  if (count <= pageSize) return null;
  const starts = Array.from({ length: Math.ceil(count / pageSize) }, (_, at) => at * pageSize);
  return (
    <div className="row pages">
      <IconButton
        icon={ChevronLeft}
        label="Earlier steps"
        disabled={page === 0}
        onClick={() => goTo({ page: page - 1 })}
      />
      <select
        aria-label="Steps listed"
        value={page}
        onChange={(event) => goTo({ page: Number(event.target.value) })}
      >
        {starts.map((start) => (
          <option key={start} value={start / pageSize}>
            Steps {start + 1} to {Math.min(start + pageSize, count)}
          </option>
        ))}
      </select>
      <IconButton
        icon={ChevronRight}
        label="Later steps"
        disabled={page === starts.length - 1}
        onClick={() => goTo({ page: page + 1 })}
      />
    </div>
  );
}

/** Says how the board differs from the canvas that was run. */
function Changes({ board: { changes }, isOwnOutline }: TraceView) {
  if (!isOwnOutline) {
    return (
      <p className="note">
        This run was stored with fewer details. It is shown on the canvas as it is now, which may
        have changed since.
      </p>
    );
  }
  const { edited, added, removed, hasOtherEdges } = changes;
  const parts = [
    edited.length > 0 && `${counted(edited.length, "node")} edited`,
    added.length > 0 && `${counted(added.length, "node")} added`,
    removed.length > 0 &&
      `${removed.slice(0, 3).join(", ")}${removed[3] ? " and more" : ""} removed`,
    hasOtherEdges && "edges changed",
  ].filter(Boolean);
  if (!parts.length) return null;
  return (
    <p className="note changed-since">
      The canvas has changed since this run: {parts.join(", ")}. Its steps show what ran then.
    </p>
  );
}
