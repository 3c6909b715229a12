/** Shows a "+" on the edge that is under the pointer or selected. There is only one, for speed. */
import { type EdgeMouseHandler, ViewportPortal } from "@xyflow/react";
import { Plus } from "lucide-react";
import { create } from "zustand";
import type { Point } from "../model/geometry";
import { canInsertOn } from "../model/insertion";
import { labelBounds } from "../model/sizes";
import { useEditor } from "../state/editor";

/** The button stays for this long after the pointer has left the edge, so that it can be reached. */
const LINGER_MS = 400;
const GAP_TO_LABEL = 14;

const useHoveredEdge = create<{ key?: string }>(() => ({}));
let leaving: number | undefined;

const stay = () => clearTimeout(leaving);
export const onEdgeMouseEnter: EdgeMouseHandler = (_, { id }) => {
  stay();
  useHoveredEdge.setState({ key: id });
};
export function onEdgeMouseLeave(): void {
  stay();
  leaving = setTimeout(() => useHoveredEdge.setState({ key: undefined }), LINGER_MS);
}

export function InsertButton({ onClick }: { onClick: (key: string, onScreen: Point) => void }) {
  const hovered = useHoveredEdge((state) => state.key);
  const selected = useEditor(({ selection }) => (selection.length === 1 ? selection[0] : ""));
  const { edges, paths } = useEditor((editor) => editor.graph);
  const edge = edges.find(({ key }) => key === (hovered ?? selected));
  const middle = edge && paths.get(edge)?.labelAt;
  if (!edge || !middle || !canInsertOn(edge)) return null;
  const shift = edge.label ? labelBounds(edge.label).width / 2 + GAP_TO_LABEL : 0;
  return (
    <ViewportPortal>
      <button
        type="button"
        className="insert-step nopan nodrag"
        aria-label="Insert a step"
        title={`Insert a step between ${edge.source.entry.label} and ${edge.target.entry.label}`}
        style={{ left: middle.x + shift, top: middle.y }}
        onMouseEnter={stay}
        onMouseLeave={onEdgeMouseLeave}
        onClick={(event) => {
          const { right, top } = event.currentTarget.getBoundingClientRect();
          useHoveredEdge.setState({ key: undefined });
          onClick(edge.key, { x: right, y: top });
        }}
      >
        <Plus size={14} />
      </button>
    </ViewportPortal>
  );
}
