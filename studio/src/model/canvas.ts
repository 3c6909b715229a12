/**
 * Reads as much of a canvas file as drawing it takes. It accepts fields of any shape, so that a
 * canvas with errors can still be drawn. What the canvas means is for the compiler to say.
 */
import { freeName, get, type Path, textAt, textsAt } from "../text/fields";
import { isObject, type Json, type JsonObject } from "../text/json";
import { own } from "./collections";
import type { Point } from "./geometry";

/** These facts about the format come from the compiler. */
export interface FormatFacts {
  /** These are the node types that have children, and whether those run in order. */
  containers: Record<string, "ordered" | "unordered">;
  /** These are the containers that run their children in rounds. */
  repeating: string[];
}

/** These come from the compiler's latest check of this canvas. */
export interface CompilerFacts extends FormatFacts {
  /** This is the order of each container whose children name it in `parentId`. */
  children: Record<string, string[]>;
  /** These are the values that each switch may be given, and that have no edge yet. */
  cases: Record<string, string[]>;
}

/** A node entry is one item of the file's `nodes`. */
export interface NodeEntry {
  /** The key is the id, or a made-up name if the id is missing or belongs to an earlier node. */
  key: string;
  id: string;
  index: number;
  type: string;
  label: string;
  config: Json | undefined;
  /** Only a container has an order. */
  order: "ordered" | "unordered" | undefined;
  children: string[];
  /** This is false if it has no children, or only nodes that name it in `parentId`. */
  listsChildren: boolean;
  /** The file lists the children at this path, or would if there were any. */
  childrenPath: Path;
  parentId: string;
  /** As in React Flow, the position is relative to the node in `parentId`, if there is one. */
  position: Point | undefined;
  raw: JsonObject;
}

/** An edge entry is one item of the file's `edges`. */
export interface EdgeEntry {
  index: number;
  source: string;
  target: string;
  type: string;
  sourceHandle: string;
  label: string;
  condition: string;
  maxIterations: string;
  raw: JsonObject;
}

export interface Canvas {
  raw: JsonObject;
  rootId: string;
  nodes: NodeEntry[];
  byKey: Map<string, NodeEntry>;
  edges: EdgeEntry[];
  facts: CompilerFacts;
}

/** Returns the path from a node's entry to a field of its config. */
export const configPath = (name: string): Path => ["data", "config", name];

export function readCanvas(raw: JsonObject, facts: CompilerFacts): Canvas {
  const byKey = new Map<string, NodeEntry>();
  for (const [object, index] of objectsIn(raw.nodes)) {
    const id = textAt(object, "id");
    const key = id && !byKey.has(id) ? id : freeName(`${id} #${index}`, byKey);
    byKey.set(key, readNode(object, key, index, facts));
  }
  const nodes = [...byKey.values()];
  for (const container of nodes) {
    if (!container.order || container.children.length) continue;
    const inside = nodes.filter((entry) => entry.parentId === container.id).map(({ id }) => id);
    const inOrder = own(facts.children, container.id);
    container.children = inOrder ? inOrder.filter((id) => inside.includes(id)) : inside;
  }
  const edges = objectsIn(raw.edges).map(([object, index]) => readEdge(object, index));
  return { raw, rootId: textAt(raw, "rootAgentId"), nodes, byKey, edges, facts };
}

/** Returns the items of a list that are objects, each with its index in that list. */
function objectsIn(list: Json | undefined): [JsonObject, number][] {
  if (!Array.isArray(list)) return [];
  return list.flatMap((item, index): [JsonObject, number][] =>
    isObject(item) ? [[item, index]] : [],
  );
}

function readNode(raw: JsonObject, key: string, index: number, facts: CompilerFacts): NodeEntry {
  const id = textAt(raw, "id");
  const type = textAt(raw, "type").trim().toLowerCase();
  const order = own(facts.containers, type);
  // Some editors list the children in `subAgents`.
  const usesSubAgents =
    (order || type === "condition") &&
    textsAt(raw, ...configPath("subAgents")).length > 0 &&
    textsAt(raw, "data", "children").length === 0;
  const childrenPath = usesSubAgents ? configPath("subAgents") : ["data", "children"];
  const x = Number.parseFloat(textAt(raw, "position", "x"));
  const y = Number.parseFloat(textAt(raw, "position", "y"));
  return {
    key,
    id,
    index,
    type,
    label: textAt(raw, "data", "label") || id,
    config: get(raw, "data", "config"),
    order,
    children: textsAt(raw, ...childrenPath),
    listsChildren: textsAt(raw, ...childrenPath).length > 0,
    childrenPath,
    parentId: textAt(raw, "parentId") || textAt(raw, "parentNode"),
    position: Number.isFinite(x) && Number.isFinite(y) ? { x, y } : undefined,
    raw,
  };
}

function readEdge(raw: JsonObject, index: number): EdgeEntry {
  return {
    index,
    source: textAt(raw, "source"),
    target: textAt(raw, "target"),
    type: textAt(raw, "type").trim().toLowerCase(),
    sourceHandle: textAt(raw, "sourceHandle"),
    label: textAt(raw, "data", "label") || textAt(raw, "label"),
    condition: textAt(raw, "data", "condition"),
    maxIterations: textAt(raw, "data", "maxIterations"),
    raw,
  };
}
