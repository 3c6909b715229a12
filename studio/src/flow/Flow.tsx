/** Renders the middle of the page: the viewport, the palette and the list of problems. */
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
import type { DropTarget } from "../model/dropTargets";
import { addAfter, addNode, connect, insertAfter } from "../model/edits";
import { centre, contains, type Point, type Rect } from "../model/geometry";
import { type GraphNode, isWithin } from "../model/nodes";
import { HEADER_HEIGHT } from "../model/sizes";
import { Problems } from "../panels/Problems";
import { edit, reveal, select, useEditor } from "../state/editor";
import { applySelection, newCardPosition, pointerOf, useDragging } from "./dragging";
import { ArrowHeads, RoutedEdge } from "./Edges";
import { type FlowEdge, type FlowNode, flowEdges, flowNodes, newElementCache } from "./elements";
import { CardNode, ContainerNode } from "./Nodes";
import { Overview } from "./Overview";
import { Palette } from "./Palette";
import { MAX_ZOOM, MIN_ZOOM, useViewportControl } from "./viewport";

const NODE_TYPES = { card: CardNode, container: ContainerNode };
const EDGE_TYPES = { routed: RoutedEdge };

const onEdgesChange: OnEdgesChange<FlowEdge> = (changes) =>
  applySelection(changes.getByType("select"));
const onPaneClick = () => select([]);
// React Flow would keep the others selected, in case the click is the start of a drag.
const onNodeClick: NodeMouseHandler<FlowNode> = (event, { id }) => {
  if (!(event.ctrlKey || event.metaKey || event.shiftKey)) select([id]);
};

/** A pending edge was dropped on nothing, and waits for the user to pick a node for it. */
interface PendingEdge {
  source: string;
  handle: string;
  onScreen: Point;
}

export function Flow() {
  const graph = useEditor((editor) => editor.graph);
  const selection = useEditor((editor) => editor.selection);
  const { screenToFlowPosition } = useReactFlow();
  const element = useRef<HTMLDivElement>(null);
  const { fit, visibleArea } = useViewportControl(element);
  const { dragPositions, dropTarget, handlers } = useDragging();
  const [pendingEdge, setPendingEdge] = useState<PendingEdge>();

  const [reuseNodes] = useState(newElementCache<FlowNode>);
  const [reuseEdges] = useState(newElementCache<FlowEdge>);
  const nodesAtRest = useMemo(
    () => reuseNodes(flowNodes(graph, selection)),
    [graph, selection, reuseNodes],
  );
  const edges = useMemo(
    () => reuseEdges(flowEdges(graph, selection)),
    [graph, selection, reuseEdges],
  );
  const nodes = useMemo(
    () =>
      nodesAtRest.map((node) => {
        const position = dragPositions.get(node.id);
        return position ? { ...node, position, dragging: true, zIndex: 400 } : node;
      }),
    [nodesAtRest, dragPositions],
  );

  const onConnectEnd = useCallback<OnConnectEnd>(
    (event, { fromHandle, toHandle }) => {
      const { graph } = useEditor.getState();
      const source = graph.nodes.get(fromHandle?.nodeId ?? "");
      const handle = fromHandle?.id;
      if (!source || !handle) return;
      const onScreen = pointerOf(event);
      const point = screenToFlowPosition(onScreen);
      // An edge may be dropped anywhere on a card, but only on the header of a container.
      const isHit = (node: GraphNode) =>
        contains(node.isContainer ? { ...node, height: HEADER_HEIGHT } : node, point);
      const snappedTo = toHandle?.type === "target" ? graph.nodes.get(toHandle.nodeId) : undefined;
      const target =
        snappedTo ?? graph.inOrder.findLast((node) => isHit(node) && !isWithin(source, node));
      if (target) {
        edit((draft) => connect(draft, source, handle, target));
      } else if (source.isContainer || !contains(source, point)) {
        setPendingEdge({ source: source.key, handle, onScreen });
      }
    },
    [screenToFlowPosition],
  );

  const addFromPalette = useCallback(
    (type: string) => {
      const { graph, selection } = useEditor.getState();
      const selected = graph.nodes.get(selection[0] ?? "");
      const container = selected ?? graph.nodes.get(graph.canvas.rootId);
      edit((draft) => {
        if (container?.isContainer) return addNode(draft, type, { container });
        if (selected) return insertAfter(draft, type, selected);
        return addNode(draft, type, { container: null }, newCardPosition(centre(visibleArea())));
      });
      reveal(useEditor.getState().selection[0], null);
    },
    [visibleArea],
  );

  const finishPendingEdge = ({ source, handle, onScreen }: PendingEdge, type: string) => {
    const node = graph.nodes.get(source);
    const position = newCardPosition(screenToFlowPosition(onScreen));
    if (node) edit((draft) => addAfter(draft, type, node, handle, position));
    setPendingEdge(undefined);
    reveal(useEditor.getState().selection[0], null);
  };

  // These two are kept, so that they are not rendered again at each step of a drag.
  const palette = useMemo(
    () => <Palette label="Palette" onPick={addFromPalette} />,
    [addFromPalette],
  );
  const problems = useMemo(() => <Problems />, []);
  const onInit = useCallback(() => fit(), [fit]);

  return (
    <>
      {palette}
      <main>
        <div className="flow" ref={element}>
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
            minZoom={MIN_ZOOM}
            maxZoom={MAX_ZOOM}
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
            <Overview />
            {dropTarget && <DropHighlight {...dropTarget} />}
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
      {pendingEdge && (
        <dialog
          className="quick-add"
          ref={(dialog) => dialog?.showModal()}
          style={{
            left: Math.min(pendingEdge.onScreen.x, innerWidth - 340),
            top: Math.max(Math.min(pendingEdge.onScreen.y, innerHeight - 440), 0),
          }}
          onClose={() => setPendingEdge(undefined)}
          onPointerDown={(event) => {
            if (event.target === event.currentTarget) setPendingEdge(undefined);
          }}
        >
          <Palette label="Add a node" onPick={(type) => finishPendingEdge(pendingEdge, type)} />
        </dialog>
      )}
    </>
  );
}

function DropHighlight({ container, indicator }: DropTarget) {
  const styleFor = ({ x, y, width, height }: Rect) => ({ left: x, top: y, width, height });
  return (
    <ViewportPortal>
      {container && <div className="drop-container" style={styleFor(container)} />}
      {indicator && <div className="drop-indicator" style={styleFor(indicator)} />}
    </ViewportPortal>
  );
}
