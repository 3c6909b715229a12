/** A canvas while one edit is made to it. `scene` is how it was drawn before that. */
import { get, type Path, put, textsAt } from "../text/fields";
import { type Json, type JsonObject, parse, print } from "../text/json";
import type { Box } from "./boxes";
import { type Canvas, type CanvasNode, readCanvas } from "./canvas";
import { type Scene, structureOf } from "./scene";

/** An edit that would lose something. The message is for the user. */
export class Refusal extends Error {}

export class Draft {
  readonly raw: JsonObject;
  private readonly before: Canvas;
  /** The nodes that this edit has given their place. */
  readonly placed = new Set<JsonObject>();

  constructor(
    private readonly text: string,
    readonly scene: Scene,
  ) {
    this.raw = parse(text) as JsonObject;
    this.before = this.read();
  }

  read(): Canvas {
    return readCanvas(this.raw, this.scene.canvas.known);
  }

  /** The draft's own, to be changed. */
  nodeOf(box: Box): CanvasNode {
    return this.before.byKey.get(box.node.key) as CanvasNode;
  }

  list(name: "nodes" | "edges"): Json[] {
    this.raw[name] ||= [];
    const list = this.raw[name];
    if (!Array.isArray(list)) throw new Refusal(`Make \`${name}\` a list in the file first.`);
    return list;
  }

  setChildren(node: CanvasNode, ids: string[]): void {
    node.children = ids;
    setTexts(node.raw, node.childrenAt, ids);
    const subAgents = ["data", "config", "subAgents"];
    if (textsAt(node.raw, ...subAgents).length) setTexts(node.raw, subAgents, ids);
  }

  /** A node that an edge has taken into another frame, or out of one, is placed anew there. */
  finish(): string {
    const was = new Map(this.scene.inOrder.map((box) => [this.nodeOf(box).raw, box]));
    const frameOf = (box?: Box) => box?.parent && this.nodeOf(box.parent).raw;
    for (const { node, parent, isEcho } of structureOf(this.read()).boxes.values()) {
      const old = was.get(node.raw);
      const hasMoved = !old?.isEcho && (frameOf(old) ?? null) !== (parent?.node.raw ?? null);
      if (hasMoved && !isEcho && !this.placed.has(node.raw)) delete node.raw.position;
    }
    return print(this.raw, this.text);
  }
}

/** In the list that is there, which keeps its layout. */
export function setTexts(holder: JsonObject, path: Path, texts: string[]): void {
  const list = get(holder, ...path);
  if (!texts.length) put(holder, path, undefined);
  else if (Array.isArray(list)) list.splice(0, list.length, ...texts);
  else put(holder, path, texts);
}
