/** A canvas while one edit is made to it. `scene` is how it was drawn before that. */
import { get, type Path, put, textsAt } from "../text/fields";
import { type Json, type JsonObject, parse, print } from "../text/json";
import { type Canvas, type CanvasNode, config, type Knowledge, readCanvas } from "./canvas";
import type { Link } from "./edges";
import { type Scene, structureOf } from "./graph";
import { ancestorsOf, type Box } from "./nodes";
import { rewire } from "./reordering";

/** An edit that would lose something. The message is for the user. */
export class Refusal extends Error {}

export class Draft {
  readonly raw: JsonObject;
  private readonly before: Canvas;
  private readonly edgesBefore: Map<number, JsonObject>;
  private hasNewOrder = false;
  /** What the compiler last said, with the ids that this edit has given. */
  known: Knowledge;
  /** Something that this edit has done besides, for the user. */
  remark = "";
  /** The nodes that this edit has given their place. */
  readonly placed = new Set<JsonObject>();

  constructor(
    private readonly text: string,
    readonly scene: Scene,
  ) {
    this.raw = parse(text) as JsonObject;
    this.known = scene.canvas.known;
    this.before = this.read();
    this.edgesBefore = new Map(this.before.edges.map(({ index, raw }) => [index, raw]));
  }

  read(): Canvas {
    return readCanvas(this.raw, this.known);
  }

  /** The draft's own, to be changed. */
  nodeOf(box: Box): CanvasNode {
    return this.before.byKey.get(box.node.key) as CanvasNode;
  }

  edgeOf({ edge }: Link): JsonObject | undefined {
    return edge && this.edgesBefore.get(edge.index);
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
    const subAgents = config("subAgents");
    if (textsAt(node.raw, ...subAgents).length) setTexts(node.raw, subAgents, ids);
  }

  finish(): string {
    if (this.hasNewOrder) rewire(this);
    this.keepOrders();
    this.forgetOldPlaces();
    return print(this.raw, this.text);
  }

  /** Children that name their parent are ordered by edges, so losing one could reorder them. */
  private keepOrders(): void {
    const { edges, byKey } = this.read();
    const left = new Set<JsonObject | undefined>(edges.map((edge) => edge.raw));
    const lost = this.scene.links.filter((link) => link.edge && !left.has(this.edgeOf(link)));
    const ends = lost.flatMap(({ source, target }) => [source, target]);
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
