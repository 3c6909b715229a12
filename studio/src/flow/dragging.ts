/** Handles dragging nodes, and new ones from the palette. The canvas changes only at the drop. */
import { type OnNodeDrag, type OnNodesChange, useReactFlow } from "@xyflow/react";
import { type DragEvent, useCallback, useMemo, useRef, useState } from "react";
import { type DropTarget, dropTargetAt } from "../model/dropTargets";
import { ORIGIN, type Point, plus } from "../model/geometry";
import { addNode } from "../model/insertion";
import { drop, type Positions } from "../model/moves";
import { type GraphNode, outermost } from "../model/nodes";
import type { PaletteEntry } from "../model/palette";
import { CARD_WIDTH, HEADER_HEIGHT } from "../model/sizes";
import { boardHasKeyboard } from "../state/boardFocus";
import { edit, select, useEditor } from "../state/editor";
import type { FlowNode } from "./elements";
import { addAndShow } from "./gestures";
import { DRAGGED_ENTRY } from "./Palette";

/** React Flow gives positions by node id, each relative to the node's container. */
type FlowPositions = Map<string, Point>;
const NOT_DRAGGING: FlowPositions = new Map();

export function pointerOf(event: MouseEvent | TouchEvent | DragEvent): Point {
  const { clientX, clientY } =
    "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
  return { x: clientX, y: clientY };
}

/** Returns the position of a new card that has the middle of its header at this point. */
export function newCardPosition(point: Point): Point {
  return plus(point, { x: -CARD_WIDTH / 2, y: -HEADER_HEIGHT / 2 });
}

export function applySelection(changes: { id: string; selected: boolean }[]): void {
  if (!changes.length) return;
  const keys = new Set(useEditor.getState().selection);
  for (const { id, selected } of changes) {
    if (selected) keys.add(id);
    else keys.delete(id);
  }
  select([...keys]);
}

/** Leaves out the nodes that only move along with a container around them. */
function absolutePositions(flowPositions: FlowPositions): Positions {
  const { nodes } = useEditor.getState().graph;
  const moved = [...flowPositions.keys()].flatMap((key) => nodes.get(key) ?? []);
  return new Map(
    outermost(moved).map((node) => [
      node,
      plus(flowPositions.get(node.key) as Point, node.parent ?? ORIGIN),
    ]),
  );
}

export function useDragging() {
  const { screenToFlowPosition } = useReactFlow();
  const [dragPositions, setDragPositions] = useState(NOT_DRAGGING);
  const [dropTarget, setDropTarget] = useState<DropTarget>();
  const isDragging = useRef(false);

  const dropTargetFor = useCallback(
    (event: MouseEvent | TouchEvent | DragEvent, dragged: GraphNode[] = []) =>
      dropTargetAt(useEditor.getState().graph, screenToFlowPosition(pointerOf(event)), dragged),
    [screenToFlowPosition],
  );

  const handlers = useMemo(() => {
    const positionsOf = (nodes: FlowNode[]) =>
      absolutePositions(new Map(nodes.map((node) => [node.id, node.position])));
    const onNodesChange: OnNodesChange<FlowNode> = (changes) => {
      applySelection(changes.getByType("select"));
      const flowPositions: FlowPositions = new Map();
      for (const { id, position } of changes.getByType("position")) {
        if (position) flowPositions.set(id, position);
      }
      const positions = absolutePositions(flowPositions);
      const [first] = positions.keys();
      if (!first) return;
      if (isDragging.current) {
        setDragPositions(flowPositions);
      } else if (boardHasKeyboard()) {
        // The nodes were moved with an arrow key.
        const target = { container: first.parent, keepsOrder: true };
        edit((draft) => drop(draft, positions, target), "position");
      }
    };
    const onNodeDragStart = () => {
      isDragging.current = true;
    };
    const onNodeDrag: OnNodeDrag<FlowNode> = (event, held, nodes) =>
      setDropTarget(dropTargetFor(event, [...positionsOf([held, ...nodes]).keys()]));
    const onNodeDragStop: OnNodeDrag<FlowNode> = (event, held, nodes) => {
      const positions = positionsOf([held, ...nodes]);
      edit((draft) => drop(draft, positions, dropTargetFor(event, [...positions.keys()])));
      isDragging.current = false;
      setDragPositions(NOT_DRAGGING);
      setDropTarget(undefined);
    };
    const onDragOver = (event: DragEvent) => {
      if (!event.dataTransfer.types.includes(DRAGGED_ENTRY)) return;
      event.preventDefault();
      setDropTarget(dropTargetFor(event));
    };
    const onDrop = (event: DragEvent) => {
      event.preventDefault();
      if (!event.dataTransfer.types.includes(DRAGGED_ENTRY)) return;
      const entry: PaletteEntry = JSON.parse(event.dataTransfer.getData(DRAGGED_ENTRY));
      const position = newCardPosition(screenToFlowPosition(pointerOf(event)));
      addAndShow(entry, (draft) => addNode(draft, entry, dropTargetFor(event), position));
      setDropTarget(undefined);
    };
    const onDragLeave = () => setDropTarget(undefined);
    return {
      onNodesChange,
      onNodeDragStart,
      onNodeDrag,
      onNodeDragStop,
      // Unless this is accepted too, a drop right after crossing onto another element is lost.
      onDragEnter: onDragOver,
      onDragOver,
      onDrop,
      onDragLeave,
    };
  }, [dropTargetFor, screenToFlowPosition]);

  return { dragPositions, dropTarget, handlers };
}
