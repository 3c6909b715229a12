import { Handle, type NodeProps } from "@xyflow/react";
import { Check, CircleAlert, Hourglass, Link2, LoaderCircle, TriangleAlert, X } from "lucide-react";
import { memo } from "react";
import type { Point } from "../model/geometry";
import { severityAt, useEditor } from "../state/editor";
import { type Light, useLight } from "../state/runs";
import { WithPlaceholders } from "../widgets";
import { type BoxNode, IN, sidesOf } from "./elements";
import { KindIcon, kindOf } from "./nodeIcons";

const LIGHT_ICONS = {
  running: LoaderCircle,
  done: Check,
  current: Check,
  failed: X,
  waiting: Hourglass,
};

export const Card = memo(({ data }: NodeProps<BoxNode>) => {
  const severity = useEditor((editor) => severityAt(editor.problems, data.nodeKey));
  const light = useLight(
    data.nodeKey,
    !["condition", "start", "end", "exit", "noop"].includes(data.type),
  );
  return (
    <div className={data.isEcho ? "card echo" : "card"} data-severity={severity} data-light={light}>
      <Header data={data} severity={severity} light={light} />
      {!data.isEcho && data.summary && (
        <p className="summary">
          {data.summary.trim() ? <WithPlaceholders text={data.summary} /> : <i>Nothing set yet</i>}
        </p>
      )}
      {!data.isEcho && data.writes && (
        <code className="writes" title="The key that it writes">
          {data.writes}
        </code>
      )}
      <Ports data={data} />
    </div>
  );
});

export const Frame = memo(({ data }: NodeProps<BoxNode>) => {
  const severity = useEditor((editor) => severityAt(editor.problems, data.nodeKey));
  const light = useLight(data.nodeKey, false);
  return (
    <div
      className="frame"
      data-hue={kindOf(data.type).hue}
      data-severity={severity}
      data-light={light}
    >
      <Header data={data} severity={severity} light={light} note={data.summary} />
      {data.isEmpty && <p className="vacant">Drag nodes in here</p>}
      {data.writes && (
        <code className="writes" title="The key that it writes">
          {data.writes}
        </code>
      )}
      <Ports data={data} />
    </div>
  );
});

interface HeaderProps {
  data: BoxNode["data"];
  severity?: "error" | "warning";
  light?: Light;
  note?: string;
}

function Header({ data, severity, light, note }: HeaderProps) {
  const Lamp = light && light !== "unvisited" && LIGHT_ICONS[light];
  return (
    <header>
      <KindIcon type={data.type} />
      <b title={data.label}>{data.label}</b>
      {note && <small title={note}>{note}</small>}
      <span className="marks">
        {data.isEcho && <Link2 size={14} aria-label="Also drawn in another place" />}
        {data.isRoot && <span className="root">root</span>}
        {severity === "error" && (
          <CircleAlert size={16} className="error" aria-label="Has an error" />
        )}
        {severity === "warning" && (
          <TriangleAlert size={16} className="warning" aria-label="Has a warning" />
        )}
        {Lamp && <Lamp size={16} className="lamp" aria-label={light} />}
      </span>
    </header>
  );
}

function Ports({ data }: { data: BoxNode["data"] }) {
  const { entry, exit } = sidesOf(data.isAcross);
  const place = ({ x, y }: Point) => (data.isAcross ? { top: y } : { left: x });
  return (
    <>
      <Handle
        id={IN}
        type="target"
        position={entry}
        style={place(data.entry)}
        isConnectableStart={false}
      />
      {data.ports.map(({ id, label, at, isUsed }) => (
        <Handle key={id} id={id} type="source" position={exit} style={place(at)} data-used={isUsed}>
          {label && (
            <span className="port" title={label}>
              {label}
            </span>
          )}
        </Handle>
      ))}
    </>
  );
}
