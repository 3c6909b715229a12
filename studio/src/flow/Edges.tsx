import { BaseEdge, EdgeLabelRenderer, type EdgeProps, getBezierPath } from "@xyflow/react";
import { memo } from "react";
import { minus, plus } from "../model/geometry";
import { select, severityAt, useEditor } from "../state/editor";
import { HANDLE, type Wire } from "./elements";

/** React Flow gives the rim of a handle, and routes go by its middle. */
const RIMS = {
  top: { x: 0, y: -HANDLE / 2 },
  bottom: { x: 0, y: HANDLE / 2 },
  left: { x: -HANDLE / 2, y: 0 },
  right: { x: HANDLE / 2, y: 0 },
};

export const WireLine = memo((props: EdgeProps<Wire>) => {
  const { id, selected, sourceX, sourceY, targetX, targetY } = props;
  const { kind, isLoop, label, start, end, ...route } = props.data as NonNullable<Wire["data"]>;
  const severity = useEditor((editor) => severityAt(editor.problems, id));
  // While an end is dragged, the route that was worked out does not hold.
  const shift = minus(minus({ x: sourceX, y: sourceY }, RIMS[props.sourcePosition]), start);
  const stretch = minus(
    minus({ x: targetX, y: targetY }, RIMS[props.targetPosition]),
    plus(end, shift),
  );
  const isStretched = Math.hypot(stretch.x, stretch.y) > 2;
  const [live, x, y] = getBezierPath(props);
  const at = isStretched
    ? { x, y }
    : { x: route.labelAt.x + shift.x, y: route.labelAt.y + shift.y };
  const look = {
    "data-kind": isLoop ? "loop" : kind,
    "data-severity": severity,
    "data-selected": selected,
  };
  return (
    <g
      className="wire"
      {...look}
      transform={isStretched ? undefined : `translate(${shift.x} ${shift.y})`}
    >
      <BaseEdge
        path={isStretched ? live : route.path}
        markerEnd={`url(#arrow-${severity ?? (selected ? "selected" : "plain")})`}
        interactionWidth={kind === "next" ? 0 : 18}
      />
      {(label || severity) && (
        <EdgeLabelRenderer>
          <button
            type="button"
            className="wire-label nopan"
            style={{ transform: `translate(-50%, -50%) translate(${at.x}px, ${at.y}px)` }}
            title={label}
            onClick={() => select([id])}
            {...look}
          >
            {label || "!"}
          </button>
        </EdgeLabelRenderer>
      )}
    </g>
  );
});

export function ArrowHeads() {
  return (
    <svg className="arrow-heads" aria-hidden="true">
      {["plain", "selected", "error", "warning"].map((name) => (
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
