import {
  Background,
  ControlButton,
  Controls,
  type NodeMouseHandler,
  type OnConnectEnd,
  type OnEdgesChange,
  ReactFlow,
  useReactFlow,
  ViewportPortal,
} from "@xyflow/react";
import { Maximize } from "lucide-react";
import { useCallback, useMemo, useRef, useState } from "react";
import type { Slot } from "../model/dropTargets";
import { addAfter, addNode, connect, insertAfter } from "../model/edits";
import { centre, contains, type Point, type Rect } from "../model/geometry";
import { type Box, isWithin } from "../model/nodes";
import { HEADER } from "../model/sizes";
import { Problems } from "../panels/Problems";
import { edit, seek, select, useEditor } from "../state/editor";
import { applySelection, cornerAt, pointerOf, useDragging } from "./dragging";
import { ArrowHeads, WireLine } from "./Edges";
import { type BoxNode, edgesOf, nodesOf, steadier, type Wire } from "./elements";
import { Card, Frame } from "./Nodes";
import { Palette } from "./Palette";
import { LEAST_ZOOM, MOST_ZOOM, useViewportKeeper } from "./viewport";

const NODE_TYPES = { card: Card, frame: Frame };
const EDGE_TYPES = { wire: WireLine };
const onEdgesChange: OnEdgesChange<Wire> = (changes) => applySelection(changes.getByType("select"));
// React Flow keeps the others selected, in case the click is the start of a drag.
const onNodeClick: NodeMouseHandler<BoxNode> = (event, { id }) =>
  event.ctrlKey || event.metaKey || event.shiftKey || select([id]);
const onPaneClick = () => select([]);

/** An edge that was let go over nothing, and waits for a type of node to lead to. */
interface LooseEnd {
  source: string;
  port: string;
  onScreen: Point;
}

export function Board() {
  const scene = useEditor((editor) => editor.scene);
  const selection = useEditor((editor) => editor.selection);
  const { screenToFlowPosition } = useReactFlow();
  const board = useRef<HTMLDivElement>(null);
  const { fit, inView } = useViewportKeeper(board);
  const { moving, slot, handlers } = useDragging();
  const [looseEnd, setLooseEnd] = useState<LooseEnd>();

  const [steady] = useState(() => ({ nodes: steadier<BoxNode>(), edges: steadier<Wire>() }));
  const atRest = useMemo(() => steady.nodes(nodesOf(scene, selection)), [scene, selection, steady]);
  const edges = useMemo(() => steady.edges(edgesOf(scene, selection)), [scene, selection, steady]);
  const nodes = useMemo(
    () =>
      atRest.map((node) => {
        const position = moving.get(node.id);
        return position ? { ...node, position, dragging: true, zIndex: 400 } : node;
      }),
    [atRest, moving],
  );

  const onConnectEnd = useCallback<OnConnectEnd>(
    (event, { fromHandle, toHandle }) => {
      const { boxes, inOrder } = useEditor.getState().scene;
      const [source, port] = [boxes.get(fromHandle?.nodeId ?? ""), fromHandle?.id];
      if (!source || !port) return;
      const onScreen = pointerOf(event);
      const point = screenToFlowPosition(onScreen);
      const isUnder = (box: Box) => contains(box.isFrame ? { ...box, height: HEADER } : box, point);
      const aimedAt = toHandle?.type === "target" ? boxes.get(toHandle.nodeId) : undefined;
      const target = aimedAt ?? inOrder.findLast((box) => isUnder(box) && !isWithin(source, box));
      if (target) edit((draft) => connect(draft, source, port, target));
      else if (source.isFrame || !contains(source, point))
        setLooseEnd({ source: source.key, port, onScreen });
    },
    [screenToFlowPosition],
  );

  const add = useCallback(
    (type: string) => {
      const { scene, selection } = useEditor.getState();
      const [box, root] = [selection[0], scene.canvas.rootId].map((key) =>
        scene.boxes.get(key ?? ""),
      );
      const frame = box ?? root;
      edit((draft) => {
        if (frame?.isFrame) return addNode(draft, type, { frame });
        if (!box) return addNode(draft, type, { frame: null }, cornerAt(centre(inView())));
        return insertAfter(draft, type, box);
      });
      seek(useEditor.getState().selection[0], null);
    },
    [inView],
  );

  const tieUp = ({ source, port, onScreen }: LooseEnd, type: string) => {
    const [box, corner] = [scene.boxes.get(source), cornerAt(screenToFlowPosition(onScreen))];
    if (box) edit((draft) => addAfter(draft, type, box, port, corner));
    setLooseEnd(undefined);
    seek(useEditor.getState().selection[0], null);
  };

  const palette = useMemo(() => <Palette label="Palette" onPick={add} />, [add]);
  const problems = useMemo(() => <Problems />, []);
  const onInit = useCallback(() => fit(), [fit]);

  return (
    <>
      {palette}
      <main>
        <div className="board" ref={board}>
          <ArrowHeads />
          <ReactFlow
            nodes={nodes}
            edges={edges}
            onEdgesChange={onEdgesChange}
            onConnectEnd={onConnectEnd}
            onPaneClick={onPaneClick}
            onNodeClick={onNodeClick}
            onInit={onInit}
            {...handlers}
            nodeTypes={NODE_TYPES}
            edgeTypes={EDGE_TYPES}
            minZoom={LEAST_ZOOM}
            maxZoom={MOST_ZOOM}
            zIndexMode="manual"
            deleteKeyCode={null}
            nodeDragThreshold={4}
            connectOnClick={false}
            zoomOnDoubleClick={false}
            panOnScroll
          >
            <Background gap={20} size={1.6} />
            <Controls showInteractive={false} showFitView={false}>
              <ControlButton title="Show all" aria-label="Show all" onClick={() => fit(true)}>
                <Maximize />
              </ControlButton>
            </Controls>
            {slot && <SlotMarks slot={slot} />}
          </ReactFlow>
          {!nodes.length && (
            <p className="welcome">
              <b>Drag a node here from the palette</b>
              Start with a Sequential, and drop an LLM into it for each step.
            </p>
          )}
        </div>
        {problems}
      </main>
      {looseEnd && (
        <dialog
          className="quick-add"
          ref={(dialog) => dialog?.showModal()}
          style={{
            left: Math.min(looseEnd.onScreen.x, innerWidth - 340),
            top: Math.max(Math.min(looseEnd.onScreen.y, innerHeight - 440), 0),
          }}
          onClose={() => setLooseEnd(undefined)}
          onPointerDown={(event) => event.target === event.currentTarget && setLooseEnd(undefined)}
        >
          <Palette label="Add a node" onPick={(type) => tieUp(looseEnd, type)} />
        </dialog>
      )}
    </>
  );
}

function SlotMarks({ slot: { frame, mark } }: { slot: Slot }) {
  const at = ({ x, y, width, height }: Rect) => ({ left: x, top: y, width, height });
  return (
    <ViewportPortal>
      {frame && <div className="slot-frame" style={at(frame)} />}
      {mark && <div className="slot-mark" style={at(mark)} />}
    </ViewportPortal>
  );
}
