/** Goes into a part of a run: it names the way there, and draws a subflow over the canvas. */
import {
  Background,
  BaseEdge,
  Controls,
  EdgeLabelRenderer,
  type EdgeProps,
  type NodeProps,
  ReactFlow,
  ReactFlowProvider,
} from "@xyflow/react";
import { ChevronRight } from "lucide-react";
import { Fragment, useMemo } from "react";
import { labelLines } from "../model/sizes";
import { currentFacts, graphFor, useEditor } from "../state/editor";
import { isTaken, setView, showStepsOf, statusIn, useTrace } from "../state/trace";
import { WithPlaceholders } from "../widgets";
import { type FlowEdge, type FlowNode, flowEdges, flowNodes } from "./elements";
import { Handles, Header } from "./Nodes";
import { appearanceOf } from "./nodeIcons";
import { RunFigures, runTextOf } from "./RunMarks";
import { MAX_ZOOM, MIN_ZOOM } from "./viewport";

const NODE_TYPES = { card: SubflowNode, container: SubflowNode };
const EDGE_TYPES = { routed: SubflowEdge };
const FIT = { maxZoom: 1, padding: 0.15 };

export function RunBoard() {
  const isShown = useEditor((editor) => editor.tab === "run");
  const shown = useTrace((trace) => trace.shown);
  if (!isShown || !shown?.path.length) return null;
  const { path, subflow } = shown;
  return (
    <>
      {subflow && (
        <ReactFlowProvider key={subflow.file} zIndexMode="manual">
          <SubflowBoard text={subflow.text} />
        </ReactFlowProvider>
      )}
      <nav className="run-path" aria-label="Part of the run">
        <button type="button" onClick={() => setView({})}>
          Whole run
        </button>
        {path.map(({ id, kind, label, places }) => (
          <Fragment key={id}>
            <ChevronRight size={12} />
            <button
              type="button"
              aria-current={id === path.at(-1)?.id}
              onClick={() => setView({ scope: id })}
            >
              {(kind === "element" ? places : [label, ...places]).join(", ")}
            </button>
          </Fragment>
        ))}
      </nav>
    </>
  );
}

/** The editor's own cards would show the problems of its nodes that have the same ids. */
function SubflowBoard({ text }: { text: string }) {
  const selected = useTrace((trace) => trace.view.node);
  const graph = useMemo(
    () => graphFor(text, { ...currentFacts(), children: {}, cases: {} }),
    [text],
  );
  const nodes = useMemo(() => flowNodes(graph, selected ? [selected] : []), [graph, selected]);
  const edges = useMemo(() => flowEdges(graph, []), [graph]);
  return (
    <section className="run-board" aria-label="Subflow">
      <ReactFlow
        id="subflow"
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodesChange={(changes) => {
          // A click selects a node, and so does Enter.
          const chosen = changes.getByType("select").find((change) => change.selected);
          if (chosen) showStepsOf(graph.nodes.get(chosen.id)?.entry.key);
        }}
        onPaneClick={() => showStepsOf(undefined)}
        minZoom={MIN_ZOOM}
        maxZoom={MAX_ZOOM}
        zIndexMode="manual"
        deleteKeyCode={null}
        nodesDraggable={false}
        nodesConnectable={false}
        zoomOnDoubleClick={false}
        fitViewOptions={FIT}
        fitView
        panOnScroll
      >
        <Background gap={20} size={1.6} />
        <Controls showInteractive={false} fitViewOptions={FIT} />
      </ReactFlow>
    </section>
  );
}

function SubflowNode({ data, type }: NodeProps<FlowNode>) {
  const status = useTrace(({ marks }) => statusIn(marks, data.entryKey));
  const figures = useTrace(({ marks }) => runTextOf(marks, data.entryKey));
  const isCard = type === "card";
  return (
    <div
      className={type}
      data-hue={isCard ? undefined : appearanceOf(data.type).hue}
      data-horizontal={data.isHorizontal}
      data-node-status={status}
    >
      <Header data={data} status={status} note={isCard ? undefined : data.summary} />
      {isCard && !data.isAlias && data.summary && (
        <p className="summary">
          <WithPlaceholders text={data.summary} />
        </p>
      )}
      <RunFigures text={figures} />
      <Handles data={data} />
    </div>
  );
}

function SubflowEdge({ data }: EdgeProps<FlowEdge>) {
  const { path, labelAt, label, kind, isLoop, ends } = data as NonNullable<FlowEdge["data"]>;
  const taken = useTrace(({ marks }) => isTaken(marks, ends));
  const attributes = { "data-kind": isLoop ? "loop" : kind, "data-taken": taken };
  const transform = `translate(-50%, -50%) translate(${labelAt.x}px, ${labelAt.y}px)`;
  return (
    <g className="edge" {...attributes}>
      <BaseEdge path={path} markerEnd={`url(#arrow-${taken ? "taken" : "plain"})`} />
      {label && (
        <EdgeLabelRenderer>
          <span className="edge-label" style={{ transform }} title={label} {...attributes}>
            {labelLines(label).join("\n")}
          </span>
        </EdgeLabelRenderer>
      )}
    </g>
  );
}
