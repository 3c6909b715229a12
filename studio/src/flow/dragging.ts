/** Moving boxes, and bringing new ones from the palette. The canvas changes only at the drop. */
import { type OnNodeDrag, type OnNodesChange, useReactFlow } from "@xyflow/react";
import { type DragEvent, useCallback, useMemo, useRef, useState } from "react";
import { type Slot, slotAt } from "../model/dropTargets";
import { addNode } from "../model/edits";
import { ORIGIN, type Point, plus } from "../model/geometry";
import { drop } from "../model/moves";
import { type Box, outermost } from "../model/nodes";
import { CARD_WIDTH, HEADER } from "../model/sizes";
import { edit, select, useEditor } from "../state/editor";
import type { BoxNode } from "./elements";
import { DRAGGED_TYPE } from "./Palette";

type Positions = Map<string, Point>;
const NONE: Positions = new Map();

export function pointerOf(event: MouseEvent | TouchEvent | DragEvent): Point {
  const { clientX, clientY } =
    "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
  return { x: clientX, y: clientY };
}

/** Of a new card that is held by the middle of its header. */
export const cornerAt = (point: Point) => plus(point, { x: -CARD_WIDTH / 2, y: -HEADER / 2 });

export function applySelection(changes: { id: string; selected: boolean }[]): void {
  if (!changes.length) return;
  const keys = new Set(useEditor.getState().selection);
  for (const { id, selected } of changes) keys[selected ? "add" : "delete"](id);
  select([...keys]);
}

/** From React Flow's positions, which count from the frame. */
function cornersOf(positions: Iterable<readonly [string, Point]>): Map<Box, Point> {
  const { boxes } = useEditor.getState().scene;
  const moved = [...positions].flatMap(([key, position]) => {
    const box = boxes.get(key);
    return box ? [[box, plus(position, box.parent ?? ORIGIN)] as const] : [];
  });
  const held = outermost(moved.map(([box]) => box));
  return new Map(moved.filter(([box]) => held.includes(box)));
}

export function useDragging() {
  const { screenToFlowPosition } = useReactFlow();
  const [moving, setMoving] = useState(NONE);
  const [slot, setSlot] = useState<Slot>();
  const isDragging = useRef(false);

  const slotFor = useCallback(
    (event: MouseEvent | TouchEvent | DragEvent, dragged: Box[] = []) =>
      slotAt(useEditor.getState().scene, screenToFlowPosition(pointerOf(event)), dragged),
    [screenToFlowPosition],
  );

  const handlers = useMemo(() => {
    const dragged = (nodes: BoxNode[]) => cornersOf(nodes.map((node) => [node.id, node.position]));
    const onNodesChange: OnNodesChange<BoxNode> = (changes) => {
      applySelection(changes.getByType("select"));
      const moves = changes.getByType("position").filter((change) => change.position);
      const positions = moves.map((change) => [change.id, change.position as Point] as const);
      const corners = cornersOf(positions);
      const [first] = corners.keys();
      if (!first) return;
      if (isDragging.current) setMoving(new Map(positions));
      // By an arrow key.
      else
        edit(
          (draft) => drop(draft, corners, { frame: first.parent, keepsOrder: true }),
          "position",
        );
    };
    const onNodeDragStart = () => {
      isDragging.current = true;
    };
    const onNodeDrag: OnNodeDrag<BoxNode> = (event, held, nodes) =>
      setSlot(slotFor(event, [...dragged([held, ...nodes]).keys()]));
    const onNodeDragStop: OnNodeDrag<BoxNode> = (event, held, nodes) => {
      const corners = dragged([held, ...nodes]);
      edit((draft) => drop(draft, corners, slotFor(event, [...corners.keys()])));
      isDragging.current = false;
      setMoving(NONE);
      setSlot(undefined);
    };
    const onDragOver = (event: DragEvent) => {
      if (!event.dataTransfer.types.includes(DRAGGED_TYPE)) return;
      event.preventDefault();
      setSlot(slotFor(event));
    };
    const onDrop = (event: DragEvent) => {
      event.preventDefault();
      const [type, point] = [
        event.dataTransfer.getData(DRAGGED_TYPE),
        screenToFlowPosition(pointerOf(event)),
      ];
      edit((draft) => addNode(draft, type, slotFor(event), cornerAt(point)));
      useEditor.setState({ tab: "inspect" });
      setSlot(undefined);
    };
    const onDragLeave = () => setSlot(undefined);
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
  }, [slotFor, screenToFlowPosition]);

  return { moving, slot, handlers };
}
