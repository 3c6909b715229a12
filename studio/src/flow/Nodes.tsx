/** Renders the two types of React Flow node: a card, and a container around other nodes. */
import { Handle, type NodeProps } from "@xyflow/react";
import { CircleAlert, Link2, TriangleAlert } from "lucide-react";
import { memo } from "react";
import type { Point } from "../model/geometry";
import { StatusIcon } from "../panels/steps/StatusIcon";
import { severityAt, useEditor } from "../state/editor";
import { type NodeStatus, useNodeStatus } from "../state/trace";
import { CardBody } from "./CardBody";
import { type FlowNode, handleSides, TARGET_HANDLE } from "./elements";
import { appearanceOf, TypeIcon } from "./nodeIcons";
import { NodeFigures } from "./RunMarks";

export const CardNode = memo(({ data }: NodeProps<FlowNode>) => {
  const severity = useEditor((editor) => severityAt(editor.problems, data.entryKey));
  const status = useNodeStatus(data.entryKey);
  return (
    <div
      className={data.isAlias ? "card alias" : "card"}
      data-horizontal={data.isHorizontal}
      data-severity={severity}
      data-node-status={status}
    >
      <Header data={data} severity={severity} status={status} />
      {!data.isAlias && <CardBody data={data} />}
      {!data.isAlias && data.outputKey && <OutputKey name={data.outputKey} />}
      <NodeFigures nodeKey={data.entryKey} />
      <Handles data={data} />
    </div>
  );
});

export const ContainerNode = memo(({ data }: NodeProps<FlowNode>) => {
  const severity = useEditor((editor) => severityAt(editor.problems, data.entryKey));
  const status = useNodeStatus(data.entryKey);
  return (
    <div
      className="container"
      data-hue={appearanceOf(data.type).hue}
      data-severity={severity}
      data-node-status={status}
    >
      <Header data={data} severity={severity} status={status} note={data.summary} />
      {data.isEmpty && <p className="empty-hint">Drag nodes in here</p>}
      {data.outputKey && <OutputKey name={data.outputKey} />}
      <NodeFigures nodeKey={data.entryKey} />
      <Handles data={data} />
    </div>
  );
});

interface HeaderProps {
  data: FlowNode["data"];
  severity?: "error" | "warning";
  status?: NodeStatus;
  note?: string;
}

export function Header({ data, severity, status, note }: HeaderProps) {
  return (
    <header>
      <TypeIcon type={data.type} />
      <b title={data.label}>{data.label}</b>
      {note && <small title={note}>{note}</small>}
      <span className="badges">
        {data.isAlias && <Link2 size={14} aria-label="Also drawn in another place" />}
        {data.isRoot && <span className="root">root</span>}
        {severity === "error" && (
          <CircleAlert size={16} className="error" aria-label="Has an error" />
        )}
        {severity === "warning" && (
          <TriangleAlert size={16} className="warning" aria-label="Has a warning" />
        )}
        <StatusIcon status={status} />
      </span>
    </header>
  );
}

function OutputKey({ name }: { name: string }) {
  return (
    <code className="output-key" title={`It writes the key ${name}`}>
      {name}
    </code>
  );
}

export function Handles({ data }: { data: FlowNode["data"] }) {
  const sides = handleSides(data.isHorizontal);
  const styleFor = ({ x, y }: Point) => (data.isHorizontal ? { top: y } : { left: x });
  return (
    <>
      <Handle
        id={TARGET_HANDLE}
        type="target"
        position={sides.target}
        style={styleFor(data.targetOffset)}
        isConnectableStart={false}
      />
      {data.sourceHandles.map(({ id, label, offset, isConnected }) => (
        <Handle
          key={id}
          id={id}
          type="source"
          position={sides.source}
          style={styleFor(offset)}
          data-connected={isConnected}
        >
          {label && (
            <span className="handle-label" title={label}>
              {label}
            </span>
          )}
        </Handle>
      ))}
    </>
  );
}
