/** As much of a canvas as drawing it takes. What it means is the compiler's to say. */
import { freeName, get, type Path, textAt, textsAt } from "../text/fields";
import { isObject, type Json, type JsonObject } from "../text/json";
import type { Point } from "./geometry";

/** The compiler's word on the types of node, and on this canvas when it last checked it. */
export interface Knowledge {
  containers: Record<string, "ordered" | "unordered">;
  /** For the containers whose children name them in `parentId`, and are ordered by edges. */
  children: Record<string, string[]>;
  /** The values that the subject of each switch may have, and that have no edge yet. */
  cases: Record<string, string[]>;
}

export interface CanvasNode {
  /** Its id, unless that is missing or an earlier node's. */
  key: string;
  id: string;
  index: number;
  type: string;
  label: string;
  config: Json | undefined;
  order: "ordered" | "unordered" | undefined;
  children: string[];
  /** Where the file lists its children, or would. */
  childrenAt: Path;
  parentId: string;
  /** As in React Flow: from the node in `parentId`, if there is one. */
  position: Point | undefined;
  raw: JsonObject;
}

export interface CanvasEdge {
  index: number;
  source: string;
  target: string;
  type: string;
  handle: string;
  label: string;
  condition: string;
  rounds: string;
  raw: JsonObject;
}

export interface Canvas {
  raw: JsonObject;
  rootId: string;
  nodes: CanvasNode[];
  byKey: Map<string, CanvasNode>;
  edges: CanvasEdge[];
  known: Knowledge;
}

/** The path of a config's field, from its node. */
export const config = (name: string): Path => ["data", "config", name];

export function own<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function readCanvas(raw: JsonObject, known: Knowledge): Canvas {
  const byKey = new Map<string, CanvasNode>();
  for (const [entry, index] of objectsIn(raw.nodes)) {
    const id = textAt(entry, "id");
    const key = id && !byKey.has(id) ? id : freeName(`${id} #${index}`, byKey);
    byKey.set(key, readNode(entry, key, index, known));
  }
  const nodes = [...byKey.values()];
  for (const node of nodes.filter((one) => one.order && !one.children.length)) {
    const inside = nodes.filter((one) => one.parentId === node.id).map((one) => one.id);
    node.children = own(known.children, node.id)?.filter((id) => inside.includes(id)) ?? inside;
  }
  const edges = objectsIn(raw.edges).map(([entry, index]) => readEdge(entry, index));
  return { raw, rootId: textAt(raw, "rootAgentId"), nodes, byKey, edges, known };
}

function objectsIn(list: Json | undefined): [JsonObject, number][] {
  if (!Array.isArray(list)) return [];
  return list.flatMap((item, index): [JsonObject, number][] =>
    isObject(item) ? [[item, index]] : [],
  );
}

function readNode(raw: JsonObject, key: string, index: number, known: Knowledge): CanvasNode {
  const [id, type] = [textAt(raw, "id"), textAt(raw, "type").trim().toLowerCase()];
  const order = own(known.containers, type);
  const subAgents = config("subAgents");
  const usesSubAgents = (order || type === "condition") && textsAt(raw, ...subAgents).length;
  const childrenAt =
    usesSubAgents && !textsAt(raw, "data", "children").length ? subAgents : ["data", "children"];
  const [x, y] = ["x", "y"].map((axis) => Number.parseFloat(textAt(raw, "position", axis)));
  return {
    key,
    id,
    index,
    type,
    label: textAt(raw, "data", "label") || id,
    config: get(raw, "data", "config"),
    order,
    children: textsAt(raw, ...childrenAt),
    childrenAt,
    parentId: textAt(raw, "parentId") || textAt(raw, "parentNode"),
    position: Number.isFinite(x) && Number.isFinite(y) ? ({ x, y } as Point) : undefined,
    raw,
  };
}

function readEdge(raw: JsonObject, index: number): CanvasEdge {
  return {
    index,
    source: textAt(raw, "source"),
    target: textAt(raw, "target"),
    type: textAt(raw, "type").trim().toLowerCase(),
    handle: textAt(raw, "sourceHandle"),
    label: textAt(raw, "data", "label") || textAt(raw, "label"),
    condition: textAt(raw, "data", "condition"),
    rounds: textAt(raw, "data", "maxIterations"),
    raw,
  };
}
