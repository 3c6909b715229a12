/** Renders a list of steps, each of which opens its details. */
import { goTo } from "../../state/trace";
import { WithCode } from "../../widgets";
import { secondsText } from "./figures";
import { StatusIcon } from "./StatusIcon";
import type { StepRow } from "./types";

const INDENT = 12;
const DEEPEST_INDENT = 6;

/** In a tree a row is indented, and need not repeat the places that its parent's row names. */
export function StepList({ steps, treeDepth }: { steps: StepRow[]; treeDepth?: number }) {
  return (
    <ol className="step-list">
      {steps.map((step) => {
        const isTree = treeDepth !== undefined;
        const indent = isTree ? Math.min(step.depth - treeDepth, DEEPEST_INDENT) : 0;
        // An element's label names it already.
        const all = isTree ? step.places : step.within;
        const places = step.kind === "element" ? all.slice(0, -1) : all;
        return (
          <li key={step.id} data-status={step.status} style={{ marginLeft: indent * INDENT }}>
            <button type="button" onClick={() => goTo({ step: step.id })}>
              <StatusIcon status={step.status} size={14} />
              <span className="wide">
                <b>{step.label}</b> <small>{places.join(" › ")}</small>
              </span>
              <small>
                {step.isReused ? "reused" : step.seconds > 0 && secondsText(step.seconds)}
              </small>
              {step.preview && (
                <small className="preview">
                  {step.status === "failed" ? <WithCode text={step.preview} /> : step.preview}
                </small>
              )}
            </button>
          </li>
        );
      })}
    </ol>
  );
}
