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
import { useCallback, useEffect, useMemo, useRef, useState } from "react";
import { type Draft, EditRefused } from "../model/draft";
import type { DropTarget } from "../model/dropTargets";
import { centre, contains, type Point, type Rect } from "../model/geometry";
import { addAfter, addNode, canInsertOn, insertAfter, insertOn } from "../model/insertion";
import { type GraphNode, isWithin } from "../model/nodes";
import type { PaletteEntry } from "../model/palette";
import { HEADER_HEIGHT } from "../model/sizes";
import { Problems } from "../panels/Problems";
import { ImportNotes } from "../start/ImportNotes";
import { StartScreen } from "../start/StartScreen";
import { followFocus } from "../state/boardFocus";
import { select, useEditor } from "../state/editor";
import { applySelection, newCardPosition, pointerOf, useDragging } from "./dragging";
import { ArrowHeads, RoutedEdge } from "./Edges";
import { type FlowEdge, type FlowNode, flowEdges, flowNodes, newElementCache } from "./elements";
import { addAndShow, drawEdge } from "./gestures";
import { InsertButton, onEdgeMouseEnter, onEdgeMouseLeave } from "./InsertButton";
import { NodePicker, type NodeRequest } from "./NodePicker";
import { CardNode, ContainerNode } from "./Nodes";
import { Overview } from "./Overview";
import { Palette } from "./Palette";
import { RunBoard } from "./RunBoard";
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

/** The board may be drawn anew while the user picks a node, so a node is looked up again. */
function nodeIn({ graph }: Draft, key: string): GraphNode {
  const node = graph.nodes.get(key);
  if (!node) throw new EditRefused("That node is no longer there.");
  return node;
}

export function Flow() {
  const graph = useEditor((editor) => editor.graph);
  const selection = useEditor((editor) => editor.selection);
  const { screenToFlowPosition } = useReactFlow();
  const element = useRef<HTMLDivElement>(null);
  const { fit, visibleArea } = useViewportControl(element);
  const { dragPositions, dropTarget, handlers } = useDragging();
  const [nodeRequest, setNodeRequest] = useState<NodeRequest>();
  useEffect(followFocus, []);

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
        drawEdge(source, handle, target);
      } else if (source.isContainer || !contains(source, point)) {
        const onPick = (entry: PaletteEntry) =>
          addAndShow(entry, (draft) =>
            addAfter(draft, entry, nodeIn(draft, source.key), handle, newCardPosition(point)),
          );
        setNodeRequest({ onScreen, onPick });
      }
    },
    [screenToFlowPosition],
  );

  const addFromPalette = useCallback(
    (entry: PaletteEntry) =>
      addAndShow(entry, (draft) => {
        const { nodes, edges, canvas } = draft.graph;
        const [key = ""] = useEditor.getState().selection;
        const edge = edges.find((candidate) => candidate.key === key);
        if (edge && canInsertOn(edge)) return insertOn(draft, entry, edge);
        const selected = nodes.get(key);
        const container = selected ?? nodes.get(canvas.rootId);
        if (container?.isContainer) return addNode(draft, entry, { container });
        if (selected) return insertAfter(draft, entry, selected);
        return addNode(draft, entry, { container: null }, newCardPosition(centre(visibleArea())));
      }),
    [visibleArea],
  );

  const askWhatToInsert = (key: string, onScreen: Point) => {
    const onPick = (entry: PaletteEntry) =>
      addAndShow(entry, (draft) => {
        const edge = draft.graph.edges.find((candidate) => candidate.key === key);
        if (!edge) throw new EditRefused("That edge is no longer there.");
        return insertOn(draft, entry, edge);
      });
    setNodeRequest({ onScreen, onPick });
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
            onEdgeMouseEnter={onEdgeMouseEnter}
            onEdgeMouseLeave={onEdgeMouseLeave}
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
            {!dragPositions.size && <InsertButton onClick={askWhatToInsert} />}
            {dropTarget && <DropHighlight {...dropTarget} />}
          </ReactFlow>
          <RunBoard />
          {!nodes.length && <StartScreen />}
          <ImportNotes />
        </div>
        {problems}
      </main>
      {nodeRequest && <NodePicker {...nodeRequest} onClose={() => setNodeRequest(undefined)} />}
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
