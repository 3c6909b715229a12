/** Helps the user to get about a large canvas, with a map of it and a search for a node. */
import { MiniMap, Panel, useReactFlow } from "@xyflow/react";
import { type KeyboardEvent, memo, useState } from "react";
import { boundsOf } from "../model/geometry";
import type { GraphNode } from "../model/nodes";
import { reveal, useEditor } from "../state/editor";
import { TypeIcon } from "./nodeIcons";

const MIN_NODES = 13;
const MIN_WIDTH = 2000;
const MAX_MATCHES = 8;
const MAP_SIZE = { width: 170, height: 90 };

export const Overview = memo(() => {
  const isLarge = useEditor(
    ({ graph }) => graph.inOrder.length >= MIN_NODES || boundsOf(graph.topLevel).width >= MIN_WIDTH,
  );
  const { setCenter, getZoom } = useReactFlow();
  if (!isLarge) return null;
  return (
    <>
      <Finder />
      <MiniMap
        ariaLabel="Map of the canvas"
        style={MAP_SIZE}
        maskStrokeWidth={1}
        pannable
        onClick={(_, { x, y }) => setCenter(x, y, { zoom: getZoom() })}
      />
    </>
  );
});

function matching(nodes: GraphNode[], query: string): GraphNode[] {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return [];
  const fits = ({ entry: { label, id, type } }: GraphNode) =>
    [label, id, type].some((text) => text.toLowerCase().includes(wanted));
  return nodes.filter((node) => !node.isAlias && fits(node)).slice(0, MAX_MATCHES);
}

function Finder() {
  const [query, setQuery] = useState("");
  const nodes = useEditor((editor) => editor.graph.inOrder);
  const matches = matching(nodes, query);
  const show = (node: GraphNode) => {
    setQuery("");
    reveal(node.key);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter" && matches[0]) show(matches[0]);
    // The page's shortcuts, such as Backspace, would act on the selected node.
    if (!(event.ctrlKey || event.metaKey) || "vzy".includes(event.key)) event.stopPropagation();
  };
  return (
    <Panel position="top-right" className="finder">
      <input
        type="search"
        aria-label="Find a node"
        placeholder="Find a node"
        value={query}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={onKeyDown}
      />
      {query.trim() && !matches.length && <p>No node has that name.</p>}
      <ul>
        {matches.map((node) => (
          <li key={node.key}>
            <button
              type="button"
              title={node.entry.label}
              // Safari gives a button no focus, so the list would close before the click.
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => show(node)}
            >
              <TypeIcon type={node.entry.type} />
              <span className="wide">{node.entry.label}</span>
            </button>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
