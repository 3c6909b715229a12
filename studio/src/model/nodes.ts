/** A box for each node, and which frame each is drawn in. */
import type { Canvas, CanvasNode } from "./canvas";
import type { Link, Port } from "./edges";
import type { Rect } from "./geometry";

export interface Box extends Rect {
  key: string;
  node: CanvasNode;
  /** A frame is a container, drawn around its members. */
  isFrame: boolean;
  /** It stands for a child that is drawn in full in another place. */
  isEcho: boolean;
  /** Whether its links come in on the left and leave on the right, and not from top to bottom. */
  isAcross: boolean;
  parent: Box | null;
  /** Its place in the parent's `children`. A branch is drawn inside without having one. */
  listedAt: number | undefined;
  /** The listed ones come first, in their order. */
  members: Box[];
  ports: Port[];
}

export type Boxes = Map<string, Box>;

export function ancestorsOf(box: Box | null): Box[] {
  const found = [];
  for (let outer = box?.parent; outer; outer = outer.parent) found.push(outer);
  return found;
}

export function isWithin(box: Box | null, outer: Box): boolean {
  for (let inner = box; inner; inner = inner.parent) if (inner === outer) return true;
  return false;
}

/** Without those that are inside another of them. */
export function outermost(boxes: Box[]): Box[] {
  return boxes.filter((box) => !boxes.some((outer) => isWithin(box.parent, outer)));
}

export function withAllInside(box: Box): Box[] {
  return [box, ...box.members.flatMap(withAllInside)];
}

export function listedIn(frame: Box): Box[] {
  return frame.members.filter((member) => member.listedAt !== undefined);
}

/** The box, or the frame around it, that is a member of `frame`. */
export function memberHolding(box: Box, frame: Box | null): Box | undefined {
  return [box, ...ancestorsOf(box)].find((one) => one.parent === frame);
}

export function commonFrame(a: Box | null, b: Box | null): Box | null {
  return (a && [a, ...ancestorsOf(a)].find((outer) => isWithin(b, outer))) ?? null;
}

export const echoKey = (holder: Box, index: number) => `child #${index} in ${holder.key}`;

/** With the nodes that a container names, or that name it, inside. */
export function boxesOf(canvas: Canvas): Boxes {
  const boxes: Boxes = new Map(canvas.nodes.map((node) => [node.key, newBox(node)]));
  const root = boxes.get(canvas.rootId);
  const echo = ({ node }: Box, holder: Box, index: number): Box => {
    const box = { ...newBox(node), key: echoKey(holder, index), isFrame: false, isEcho: true };
    boxes.set(box.key, box);
    return box;
  };
  const adopt = (frame: Box, id: string, index: number) => {
    let child = boxes.get(id);
    if (!child) return;
    if (child.parent || child === root || isWithin(frame, child)) {
      child = echo(child, frame, index);
    }
    frame.members.push(Object.assign(child, { parent: frame, listedAt: index }));
  };
  for (const frame of [...boxes.values()].filter((box) => box.isFrame)) {
    for (const [index, id] of frame.node.children.entries()) adopt(frame, id, index);
  }
  const branches = new Set<Box>();
  for (const condition of [...boxes.values()].filter(
    (box) => box.node.type === "condition" && !box.isEcho,
  )) {
    for (const [index, id] of condition.node.children.entries()) {
      const child = boxes.get(id);
      if (child && (child.parent || branches.has(child))) echo(child, condition, index);
      else if (child) branches.add(child);
    }
  }
  for (const box of [...boxes.values()].filter((one) => !one.isEcho)) {
    const frame = boxes.get(box.node.parentId);
    if (!box.parent && box !== root && frame?.isFrame && !isWithin(frame, box)) {
      box.parent = frame;
      frame.members.push(box);
    }
  }
  return boxes;
}

function newBox(node: CanvasNode): Box {
  return {
    key: node.key,
    node,
    isFrame: Boolean(node.order),
    isEcho: false,
    isAcross: false,
    parent: null,
    listedAt: undefined,
    members: [],
    ports: [],
    x: 0,
    y: 0,
    width: 0,
    height: 0,
  };
}

/** A node that no container lists runs in the place of the child that leads to it. */
export function drawBranchesInside(boxes: Boxes, links: Link[], rootId: string): void {
  const loose = new Set([...boxes.values()].filter((box) => !box.parent && box.key !== rootId));
  const leaving = groupBy(links, (link) => link.source);
  const entered = new Set(links.map((link) => link.target));
  const placed = new Set<Box>();
  const waiting = [...boxes.values()].filter(
    (box) => !box.parent && !(loose.has(box) && entered.has(box)),
  );
  for (const top of waiting) {
    placed.add(top);
    for (const link of withAllInside(top).flatMap((box) => leaving.get(box) ?? [])) {
      const { target } = link;
      if (!loose.has(target) || isWithin(link.source, target)) continue;
      const frame = frameAfter(link);
      const home = placed.has(target) ? commonFrame(target.parent, frame) : frame;
      if (placed.has(target) && home === target.parent) continue;
      target.parent = home;
      placed.add(target);
      waiting.push(target);
    }
  }
  for (const box of loose) box.parent?.members.push(box);
}

/** A plain edge from a container's last or parallel child means "after the container". */
function frameAfter(link: Link): Box | null {
  let box = link.source;
  while (!link.isBranch && box.parent && box.listedAt !== undefined) {
    if (box.parent.node.order === "ordered" && listedIn(box.parent).at(-1) !== box) break;
    box = box.parent;
  }
  return box.parent;
}

export function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
