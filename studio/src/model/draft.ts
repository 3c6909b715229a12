/** Holds a canvas while one edit is made to it. `commit` turns the draft back into text. */
import { get, type Path, put, textsAt } from "../text/fields";
import { type Json, type JsonObject, parse } from "../text/json";
import { type Canvas, type CompilerFacts, configPath, type NodeEntry, readCanvas } from "./canvas";
import type { GraphEdge } from "./edges";
import { type Graph, type Structure, structureOf } from "./graph";
import type { GraphNode } from "./nodes";

/** An edit throws this if it would lose something. The message is shown to the user. */
export class EditRefused extends Error {}

export class Draft {
  /** This is the draft's own copy of the parsed file, which an edit changes in place. */
  readonly raw: JsonObject;
  /** These are the compiler's latest facts, with any ids that this edit has changed. */
  facts: CompilerFacts;
  /** This tells the user of anything that the edit has done besides what was asked. */
  notice = "";
  /** This says whether the edit has changed the children of any node. */
  hasReordered = false;
  /** These are the raw nodes whose position this edit has settled. */
  readonly positioned = new Set<JsonObject>();
  /** This is the last state whose edges are known to mean what they should. */
  baseline: Structure;
  private readonly nodesBefore = new Map<string, NodeEntry>();
  private edgesBefore = new Map<number, JsonObject>();

  /** `text` and `graph` are the file and its drawing from before the edit. Neither changes. */
  constructor(
    readonly text: string,
    readonly graph: Graph,
  ) {
    this.raw = parse(text) as JsonObject;
    this.facts = graph.canvas.facts;
    this.baseline = graph;
    this.index();
  }

  /** Makes the present state the baseline, and returns it. Its entries are the draft's own. */
  settle(): Structure {
    this.baseline = structureOf(this.read());
    this.hasReordered = false;
    this.index();
    return this.baseline;
  }

  private index(): void {
    const { byKey, edges } = this.read();
    for (const [key, entry] of byKey) this.nodesBefore.set(key, entry);
    this.edgesBefore = new Map(edges.map(({ index, raw }) => [index, raw]));
  }

  /** Reads the canvas as the edit has left it so far. */
  read(): Canvas {
    return readCanvas(this.raw, this.facts);
  }

  /** Returns the draft's own entry for a node of `graph`, which may be changed. */
  entryOf(node: GraphNode): NodeEntry {
    return this.nodesBefore.get(node.entry.key) as NodeEntry;
  }

  /** Returns the draft's own object for an explicit edge of `baseline`, which may be changed. */
  rawEdgeOf({ entry }: GraphEdge): JsonObject | undefined {
    return entry && this.edgesBefore.get(entry.index);
  }

  /** Returns the file's list of nodes or of edges, and adds it if it is missing. */
  list(name: "nodes" | "edges"): Json[] {
    this.raw[name] ||= [];
    const list = this.raw[name];
    if (!Array.isArray(list)) throw new EditRefused(`Make \`${name}\` a list in the file first.`);
    return list;
  }

  setChildren(entry: NodeEntry, ids: string[]): void {
    entry.children = ids;
    this.hasReordered = true;
    setTexts(entry.raw, entry.childrenPath, ids);
    // Some editors list the children a second time, and the two lists must agree.
    const subAgents = configPath("subAgents");
    if (textsAt(entry.raw, ...subAgents).length) setTexts(entry.raw, subAgents, ids);
  }
}

/** Sets a list of strings. A list that is there is changed in place, so it keeps its layout. */
export function setTexts(holder: JsonObject, path: Path, texts: string[]): void {
  const list = get(holder, ...path);
  if (!texts.length) put(holder, path, undefined);
  else if (Array.isArray(list)) list.splice(0, list.length, ...texts);
  else put(holder, path, texts);
}
