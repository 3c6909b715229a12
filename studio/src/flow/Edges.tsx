/** Renders an edge along the path that `model/edgeRouting` has chosen for it. */
import { BaseEdge, EdgeLabelRenderer, type EdgeProps, getBezierPath } from "@xyflow/react";
import { memo } from "react";
import { minus, type Point, plus } from "../model/geometry";
import { labelLines } from "../model/sizes";
import { select, severityAt, useEditor } from "../state/editor";
import { isTaken, useMarks } from "../state/trace";
import { type FlowEdge, HANDLE_SIZE } from "./elements";

/** React Flow gives a point on the rim of a handle, which is this far from its middle. */
const RIM_OFFSETS = {
  top: { x: 0, y: -HANDLE_SIZE / 2 },
  bottom: { x: 0, y: HANDLE_SIZE / 2 },
  left: { x: -HANDLE_SIZE / 2, y: 0 },
  right: { x: HANDLE_SIZE / 2, y: 0 },
};

type EdgeData = NonNullable<FlowEdge["data"]>;

/**
 * Paths are worked out only at the drop. During a drag, an edge whose ends move together is
 * shifted, and any other is drawn as a plain curve.
 */
function currentPath(props: EdgeProps<FlowEdge>): { path: string; labelAt: Point; shift?: Point } {
  const { path, labelAt, start, end } = props.data as EdgeData;
  const source = minus({ x: props.sourceX, y: props.sourceY }, RIM_OFFSETS[props.sourcePosition]);
  const target = minus({ x: props.targetX, y: props.targetY }, RIM_OFFSETS[props.targetPosition]);
  const shift = minus(source, start);
  const stretch = minus(target, plus(end, shift));
  if (Math.hypot(stretch.x, stretch.y) <= 2) return { path, labelAt: plus(labelAt, shift), shift };
  const [curve, x, y] = getBezierPath(props);
  return { path: curve, labelAt: { x, y } };
}

export const RoutedEdge = memo((props: EdgeProps<FlowEdge>) => {
  const { id, selected } = props;
  const { kind, isLoop, label, ends } = props.data as EdgeData;
  const severity = useEditor((editor) => severityAt(editor.problems, id));
  const { path, labelAt, shift } = currentPath(props);
  const taken = useMarks((marks) => isTaken(marks, ends));
  const usualHead = taken ? "taken" : "plain";
  const arrowHead = severity ?? (selected ? "selected" : usualHead);
  const attributes = {
    "data-kind": isLoop ? "loop" : kind,
    "data-severity": severity,
    "data-selected": selected,
    "data-taken": taken,
  };
  return (
    <g className="edge" {...attributes} transform={shift && `translate(${shift.x} ${shift.y})`}>
      <BaseEdge path={path} markerEnd={`url(#arrow-${arrowHead})`} interactionWidth={18} />
      {(label || severity) && (
        <EdgeLabelRenderer>
          <button
            type="button"
            className="edge-label nopan"
            style={{ transform: `translate(-50%, -50%) translate(${labelAt.x}px, ${labelAt.y}px)` }}
            title={label}
            onClick={() => select([id])}
            {...attributes}
          >
            {labelLines(label).join("\n") || "!"}
          </button>
        </EdgeLabelRenderer>
      )}
    </g>
  );
});

export function ArrowHeads() {
  return (
    <svg className="arrow-heads" aria-hidden="true">
      {["plain", "selected", "taken", "error", "warning"].map((name) => (
        <marker
          key={name}
          id={`arrow-${name}`}
          markerWidth={10}
          markerHeight={10}
          refX={6}
          refY={5}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0,1L8,5L0,9z" />
        </marker>
      ))}
    </svg>
  );
}
