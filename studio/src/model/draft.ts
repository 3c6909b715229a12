/** A canvas while one edit is made to it. `scene` is how it was drawn before that. */
import { get, type Path, put, textsAt } from "../text/fields";
import { type Json, type JsonObject, parse, print } from "../text/json";
import { ancestorsOf, type Box } from "./boxes";
import { type Canvas, type CanvasNode, readCanvas } from "./canvas";
import { type Link, restated } from "./links";
import { type Scene, structureOf } from "./scene";

/** An edit that would lose something. The message is for the user. */
export class Refusal extends Error {}

export class Draft {
  readonly raw: JsonObject;
  private readonly before: Canvas;
  private hasNewOrder = false;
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
    this.hasNewOrder = true;
    setTexts(node.raw, node.childrenAt, ids);
    const subAgents = ["data", "config", "subAgents"];
    if (textsAt(node.raw, ...subAgents).length) setTexts(node.raw, subAgents, ids);
  }

  finish(): string {
    this.dropOutdatedEdges();
    this.keepOrders();
    this.forgetOldPlaces();
    return print(this.raw, this.text);
  }

  private rawOf({ edge }: Link): JsonObject | undefined {
    return this.before.edges.find(({ index }) => index === edge?.index)?.raw;
  }

  /** An edge that only drew a container's order would otherwise come to mean something. */
  private dropOutdatedEdges(): void {
    const old = this.scene.links.filter(restated);
    if (!old.length || !this.hasNewOrder) return;
    const now = new Map(structureOf(this.read()).links.map((link) => [link.edge?.raw, link]));
    for (const was of old) {
      const [raw, edges] = [this.rawOf(was), this.list("edges")];
      const link = now.get(raw);
      if (!link || restated(link) === restated(was)) continue;
      edges.splice(edges.indexOf(raw as JsonObject), 1);
      const key = get(raw, "data", "outputKey");
      if (key) put(link.source.node.raw, ["data", "config", "outputKey"], key);
    }
  }

  /** Children that name their parent are ordered by edges, so losing one could reorder them. */
  private keepOrders(): void {
    const { edges, byKey } = this.read();
    const left = new Set(edges.map((edge) => edge.raw));
    const lost = new Set(
      this.before.edges.filter((edge) => !left.has(edge.raw)).map((edge) => edge.index),
    );
    const ends = this.scene.links.flatMap(({ edge, source, target }) =>
      edge && lost.has(edge.index) ? [source, target] : [],
    );
    for (const frame of new Set(ends.flatMap(ancestorsOf))) {
      const node = this.nodeOf(frame);
      if (textsAt(node.raw, ...node.childrenAt).length) continue;
      this.setChildren(
        node,
        node.children.filter((id) => byKey.has(id)),
      );
    }
  }

  /** A node that an edge has taken into another frame, or out of one, is placed anew there. */
  private forgetOldPlaces(): void {
    const was = new Map(this.scene.inOrder.map((box) => [this.nodeOf(box).raw, box]));
    const frameOf = (box?: Box) => box?.parent && this.nodeOf(box.parent).raw;
    for (const { node, parent, isEcho } of structureOf(this.read()).boxes.values()) {
      const old = was.get(node.raw);
      const hasMoved = !old?.isEcho && (frameOf(old) ?? null) !== (parent?.node.raw ?? null);
      if (hasMoved && !isEcho && !this.placed.has(node.raw)) delete node.raw.position;
    }
  }
}

/** In the list that is there, which keeps its layout. */
export function setTexts(holder: JsonObject, path: Path, texts: string[]): void {
  const list = get(holder, ...path);
  if (!texts.length) put(holder, path, undefined);
  else if (Array.isArray(list)) list.splice(0, list.length, ...texts);
  else put(holder, path, texts);
}
