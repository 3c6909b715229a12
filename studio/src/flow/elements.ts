/** Converts a graph to the nodes and edges that React Flow takes. */
import { type Edge, type Node, Position } from "@xyflow/react";
import { type EdgePath, endOf, startOf } from "../model/edgeRouting";
import type { GraphEdge } from "../model/edges";
import { minus, ORIGIN, type Point } from "../model/geometry";
import type { Graph } from "../model/graph";
import { ancestorsOf, type GraphNode, type SourceHandle } from "../model/nodes";
import { targetHandleOffset } from "../model/sizes";
import { summaryOf } from "../model/summary";
import type { EdgeEnds } from "../state/trace";
import { textAt } from "../text/fields";

export type FlowNode = Node<{
  /** An alias shares this key with its original, and so shows the same problems and status. */
  entryKey: string;
  type: string;
  label: string;
  summary: string;
  outputKey: string;
  isRoot: boolean;
  isAlias: boolean;
  isEmpty: boolean;
  isHorizontal: boolean;
  targetOffset: Point;
  sourceHandles: SourceHandle[];
}>;

export type FlowEdge = Edge<
  EdgePath &
    Pick<GraphEdge, "kind" | "label" | "isLoop"> & { start: Point; end: Point; ends: EdgeEnds }
>;

/** Every node has one handle with this id, by which all edges enter it. */
export const TARGET_HANDLE = "in";
/** This has to agree with the style sheet. */
export const HANDLE_SIZE = 12;
/** Edges are drawn above all containers, and cards above the edges. */
const Z_INDEX = { edge: 100, card: 200 };

export function flowNodes(graph: Graph, selection: string[]): FlowNode[] {
  const selected = new Set(selection);
  return graph.inOrder.map((node) => {
    const { entry, width, height } = node;
    return {
      id: node.key,
      type: node.isContainer ? "container" : "card",
      parentId: node.parent?.key,
      position: minus(node, node.parent ?? ORIGIN),
      width,
      height,
      // Given these two, React Flow draws the edges without first measuring the page.
      measured: { width, height },
      handles: handlesOf(node),
      zIndex: node.isContainer ? ancestorsOf(node).length : Z_INDEX.card,
      selected: selected.has(node.key),
      ariaLabel: entry.label,
      data: {
        entryKey: entry.key,
        type: entry.type,
        label: entry.label,
        summary: summaryOf(node),
        outputKey: textAt(entry.config, "outputKey"),
        isRoot: node.key === graph.canvas.rootId,
        isAlias: node.isAlias,
        isEmpty: !node.members.length,
        isHorizontal: node.isHorizontal,
        targetOffset: targetHandleOffset(node),
        sourceHandles: node.handles,
      },
    };
  });
}

function handlesOf(node: GraphNode): FlowNode["handles"] {
  const sides = handleSides(node.isHorizontal);
  const handle = (id: string, type: "source" | "target", { x, y }: Point) => ({
    id,
    type,
    position: sides[type],
    x: x - HANDLE_SIZE / 2,
    y: y - HANDLE_SIZE / 2,
    width: HANDLE_SIZE,
    height: HANDLE_SIZE,
  });
  return [
    handle(TARGET_HANDLE, "target", targetHandleOffset(node)),
    ...node.handles.map(({ id, offset }) => handle(id, "source", offset)),
  ];
}

export function handleSides(isHorizontal: boolean) {
  return isHorizontal
    ? { target: Position.Left, source: Position.Right }
    : { target: Position.Top, source: Position.Bottom };
}

export function flowEdges(graph: Graph, selection: string[]): FlowEdge[] {
  return [...graph.paths].map(([edge, path]) => {
    const { key, kind, label, isLoop, source, target } = edge;
    const index = edge.entry?.index;
    const ends = { kind, index, source: source.entry.key, target: target.entry.key };
    return {
      id: key,
      type: "routed",
      zIndex: Z_INDEX.edge,
      source: source.key,
      sourceHandle: edge.handle,
      target: target.key,
      targetHandle: TARGET_HANDLE,
      selected: selection.includes(key),
      ariaLabel: `From ${source.entry.label} to ${target.entry.label}`,
      data: { ...path, kind, label, isLoop, start: startOf(edge), end: endOf(edge), ends },
    };
  });
}

/**
 * Returns a function that replaces each element by the one from its last call, if they are equal.
 * React then renders only those that have changed.
 */
export function newElementCache<T extends { id: string }>(): (elements: T[]) => T[] {
  let cache = new Map<string, { json: string; element: T }>();
  return (elements) => {
    const previous = cache;
    cache = new Map();
    return elements.map((fresh) => {
      const json = JSON.stringify(fresh);
      const cached = previous.get(fresh.id);
      const element = cached?.json === json ? cached.element : fresh;
      cache.set(fresh.id, { json, element });
      return element;
    });
  };
}
