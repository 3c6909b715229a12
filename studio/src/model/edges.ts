/** The arrows: the file's edges, and those that its other fields imply. */
import { textAt, textsAt } from "../text/fields";
import { type Canvas, type CanvasEdge, type CanvasNode, own } from "./canvas";
import { ORIGIN, type Point } from "./geometry";
import {
  type Box,
  type Boxes,
  commonFrame,
  echoKey,
  groupBy,
  isWithin,
  listedIn,
  memberHolding,
} from "./nodes";

export interface Link {
  key: string;
  /** "child" is a condition's. "next" is a container's own order, and "above" the same undrawn. */
  kind: "edge" | "child" | "handOver" | "tool" | "next" | "above";
  source: Box;
  port: string;
  target: Box;
  label: string;
  isBranch: boolean;
  isLoop: boolean;
  edge?: CanvasEdge;
}

export interface Port {
  id: string;
  label: string;
  isUsed: boolean;
  /** From the box's corner. */
  at: Point;
}

/** A link as a frame sees it: between the two members that hold its ends. */
export interface Arrow {
  from: Box;
  to: Box;
  link: Link;
}

export const OUT = "out";
/** Of a condition's loop edge that pays no heed to the condition. */
export const LOOP = "loop";
export const NEW_CASE = "new";
export const CASE = "case:";
export const TOOL = "agent:";
const MARKS: Record<string, string> = { true: "true", yes: "true", false: "false", no: "false" };

export const edgeKey = (index: number) => `edge #${index}`;

export function lifted(link: Link): Arrow | undefined {
  const frame = commonFrame(link.source.parent, link.target.parent);
  const [from, to] = [memberHolding(link.source, frame), memberHolding(link.target, frame)];
  return from && to && (from !== to || link.source === link.target)
    ? { from, to, link }
    : undefined;
}

/** What a condition decides by. One that says nothing yet is offered as an if/else. */
function formOf(node: CanvasNode, edges: CanvasEdge[]) {
  if (node.type !== "condition") return undefined;
  const form = (["condition", "switch", "router"] as const).find((f) => textAt(node.config, f));
  return form ?? (edges.every((edge) => markOf(edge)) ? "condition" : "guards");
}

function markOf(edge: CanvasEdge): string | undefined {
  const marks = [edge.handle, edge.label, edge.condition];
  return marks.map((text) => own(MARKS, text.trim().toLowerCase())).find(Boolean);
}

/** Also gives each box its ports. */
export function linksOf(canvas: Canvas, boxes: Boxes): Link[] {
  const leaving = groupBy(canvas.edges, (edge) => edge.source);
  return [...boxes.values()].flatMap((box) => {
    if (box.isEcho) return portsFor(box, [OUT], []);
    const edges = leaving.get(box.key) ?? [];
    const form = formOf(box.node, edges);
    const drawn = edges.flatMap((edge) => fromEdge(edge, edges, box, form, boxes));
    const implied = impliedBy(box, form, boxes);
    // An edge to a node that a field names only draws as much.
    for (const link of implied) {
      const same = drawn.find(
        (one) => one.target.node === link.target.node && !one.edge?.condition,
      );
      if (same && !markOf(same.edge as CanvasEdge) && form !== "switch") {
        Object.assign(same, { port: link.port, label: link.label, isBranch: true });
      } else if (!same) drawn.push(link);
    }
    const cases = (own(canvas.known.cases, box.key) ?? []).map((name) => CASE + name);
    const offered = {
      condition: ["true", "false"],
      switch: [...cases, `${CASE}default`, NEW_CASE],
    };
    return portsFor(box, own(offered, form ?? "") ?? [OUT], drawn);
  });
}

function portsFor(box: Box, offered: string[], links: Link[]): Link[] {
  const used = new Set(links.map((link) => link.port));
  box.ports = [...new Set([...used, ...offered])].map((id) => ({
    id,
    label: id === OUT ? "" : id === NEW_CASE ? "+" : id.replace(CASE, ""),
    isUsed: used.has(id),
    at: ORIGIN,
  }));
  return links;
}

function fromEdge(
  edge: CanvasEdge,
  beside: CanvasEdge[],
  source: Box,
  form: ReturnType<typeof formOf>,
  boxes: Boxes,
): Link[] {
  const target = boxes.get(edge.target);
  if (!target) return [];
  const isLoop = edge.type === "loop";
  const guards = beside.filter((one) => one.condition && one.type !== "loop");
  let [port, label] = [OUT, edge.label];
  const isGuarded = Boolean(edge.condition) && !own(MARKS, edge.condition.trim().toLowerCase());
  const follows = !isLoop || (!isGuarded && (form === "switch" ? edge.label : markOf(edge)));
  if (form === "condition") [port, label] = [follows ? (markOf(edge) ?? "false") : LOOP, ""];
  else if (form === "switch")
    [port, label] = [follows ? CASE + (edge.label || "default") : LOOP, ""];
  else if (guards.length && !isLoop) {
    const number = guards.length > 1 ? `${guards.indexOf(edge) + 1}. ` : "";
    label = edge.condition ? number + edge.condition : "else";
  }
  if (isLoop) {
    const rules = [
      (isGuarded || form !== "condition") && edge.condition && `while ${edge.condition}`,
      edge.rounds && `at most ${edge.rounds} rounds`,
    ];
    label = rules.filter(Boolean).join("\n") || label || "loop";
  }
  const isBranch = !isLoop && Boolean(form || guards.length);
  const key = edgeKey(edge.index);
  return [{ key, kind: "edge", source, port, target, label, isBranch, isLoop, edge }];
}

function impliedBy(source: Box, form: ReturnType<typeof formOf>, boxes: Boxes): Link[] {
  const { node } = source;
  const link = (kind: Link["kind"], id: string, index: number, label: string): Link[] => {
    const target = (form && boxes.get(echoKey(source, index))) || boxes.get(id);
    const byForm = { condition: index ? "false" : "true", switch: `${CASE}default` };
    const [key, port] = [`${kind} #${index} of ${source.key}`, own(byForm, form ?? "") ?? OUT];
    return target
      ? [{ key, kind, source, port, target, label, isBranch: true, isLoop: false }]
      : [];
  };
  if (form) return node.children.flatMap((id, index) => link("child", id, index, ""));
  if (node.type !== "llm") return [];
  return [
    ...textsAt(node.config, "subAgents").flatMap((id, i) => link("handOver", id, i, "hands over")),
    ...textsAt(node.config, "tools").flatMap((tool, index) =>
      tool.startsWith(TOOL) ? link("tool", tool.slice(TOOL.length).trim(), index, "tool") : [],
    ),
  ];
}

/** From where each child of a container may end, to the child after it. */
export function nextLinks(frame: Box, leaving: Map<Box, Link[]>): Link[] {
  const children = frame.node.order === "ordered" ? listedIn(frame) : [];
  return children.slice(1).flatMap((target, index) => {
    const flow = new Set([children[index] as Box]);
    const found: Link[] = [];
    for (const source of flow) {
      const links = (leaving.get(source) ?? []).filter(
        (link) => link.kind !== "tool" && !link.isLoop && !isWithin(link.target, source),
      );
      for (const { target: on } of links) {
        if (on.parent === frame && on.listedAt === undefined) flow.add(on);
      }
      const isDrawn = links.some((link) => isWithin(link.target, target) && !link.isBranch);
      const ports = isDrawn ? [] : waysOn(source, links);
      const plain = { source, target, label: "", isBranch: false, isLoop: false };
      for (const port of ports) {
        found.push({
          ...plain,
          kind: "next",
          port,
          key: `${port} of ${source.key} to ${target.key}`,
        });
      }
      if (!ports.length && !links.length)
        found.push({ ...plain, kind: "above", port: OUT, key: "" });
    }
    return found;
  });
}

/** The ports by which a run goes on though no link leaves them. */
function waysOn(box: Box, links: Link[]): string[] {
  const { type, config } = box.node;
  if (type === "end" || (type === "exit" && !textAt(config, "when"))) return [];
  if (!box.ports.some((port) => port.id === OUT)) {
    if (!links.length && textAt(config, "switch")) return [`${CASE}default`];
    const isOpen = (id: string) => !links.some((link) => link.port === id);
    return ["true", "false"].filter((id) => box.ports.some((p) => p.id === id) && isOpen(id));
  }
  const isTaken = (link: Link) => link.kind !== "handOver" && !link.edge?.condition;
  const isOwnOrder = (link: Link) => !link.isBranch && link.target.listedAt !== undefined;
  return links.some((link) => isTaken(link) && !isOwnOrder(link)) ? [] : [OUT];
}
