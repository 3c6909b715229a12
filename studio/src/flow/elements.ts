/** A scene as React Flow's nodes and edges. */
import { type Edge, type Node, Position } from "@xyflow/react";
import { endOf, type Route, startOf } from "../model/edgeRouting";
import type { Link, Port } from "../model/edges";
import { minus, ORIGIN, type Point } from "../model/geometry";
import type { Scene } from "../model/graph";
import { ancestorsOf, type Box } from "../model/nodes";
import { entryOf } from "../model/sizes";
import { summaryOf } from "../model/summary";
import { textAt } from "../text/fields";

export type BoxNode = Node<{
  nodeKey: string;
  type: string;
  label: string;
  summary: string;
  writes: string;
  isRoot: boolean;
  isEcho: boolean;
  isEmpty: boolean;
  isAcross: boolean;
  entry: Point;
  ports: Port[];
}>;

export type Wire = Edge<
  Route & Pick<Link, "kind" | "label" | "isLoop"> & { start: Point; end: Point }
>;

export const IN = "in";
/** The size of a handle, as in the style sheet. */
export const HANDLE = 12;

export function nodesOf(scene: Scene, selection: string[]): BoxNode[] {
  const selected = new Set(selection);
  return scene.inOrder.map((box) => {
    const { node, width, height } = box;
    return {
      id: box.key,
      type: box.isFrame ? "frame" : "card",
      parentId: box.parent?.key,
      position: minus(box, box.parent ?? ORIGIN),
      width,
      height,
      measured: { width, height },
      handles: handlesOf(box),
      zIndex: box.isFrame ? ancestorsOf(box).length : 200,
      selected: selected.has(box.key),
      ariaLabel: node.label,
      data: {
        nodeKey: node.key,
        type: node.type,
        label: node.label,
        summary: summaryOf(box),
        writes: textAt(node.config, "outputKey"),
        isRoot: box.key === scene.canvas.rootId,
        isEcho: box.isEcho,
        isEmpty: !box.members.length,
        isAcross: box.isAcross,
        entry: entryOf(box),
        ports: box.ports,
      },
    };
  });
}

function handlesOf(box: Box): BoxNode["handles"] {
  const { entry, exit } = sidesOf(box.isAcross);
  const around = ({ x, y }: Point) => ({
    x: x - HANDLE / 2,
    y: y - HANDLE / 2,
    width: HANDLE,
    height: HANDLE,
  });
  return [
    { id: IN, type: "target", position: entry, ...around(entryOf(box)) },
    ...box.ports.map(({ id, at }) => ({
      id,
      type: "source" as const,
      position: exit,
      ...around(at),
    })),
  ];
}

export function sidesOf(isAcross: boolean) {
  return isAcross
    ? { entry: Position.Left, exit: Position.Right }
    : { entry: Position.Top, exit: Position.Bottom };
}

export function edgesOf(scene: Scene, selection: string[]): Wire[] {
  return [...scene.routes].map(([link, route]) => {
    const { key, kind, label, isLoop, source, target } = link;
    return {
      id: key,
      type: "wire",
      zIndex: 100,
      source: source.key,
      sourceHandle: link.port,
      target: target.key,
      targetHandle: IN,
      selectable: kind !== "next",
      focusable: kind !== "next",
      selected: selection.includes(key),
      ariaLabel: `From ${source.node.label} to ${target.node.label}`,
      data: { ...route, kind, label, isLoop, start: startOf(link), end: endOf(link) },
    };
  });
}

/** Gives the same object for an element that has not changed, so that it is not drawn again. */
export function steadier<T extends { id: string }>(): (elements: T[]) => T[] {
  let known = new Map<string, [string, T]>();
  return (elements) => {
    const before = known;
    known = new Map();
    return elements.map((element) => {
      const [text, old] = [JSON.stringify(element), before.get(element.id)];
      const kept = old?.[0] === text ? old[1] : element;
      known.set(element.id, [text, kept]);
      return kept;
    });
  };
}
