/** Renders the panel on the right: the inspector or the runs, above the generated code. */
import { type PointerEvent, useState } from "react";
import { dropEmptied } from "../inspector/fieldValues";
import { Inspector } from "../inspector/Inspector";
import { useEditor } from "../state/editor";
import { Python } from "./Python";
import { RunPanel } from "./RunPanel";

const TABS = [
  ["inspect", "Inspector"],
  ["run", "Runs"],
] as const;

export function Side() {
  const tab = useEditor((editor) => editor.tab);
  const selectedIndex = useEditor(
    (editor) => editor.graph.nodes.get(editor.selection[0] ?? "")?.entry.index,
  );
  const [size, setSize] = useState<{ width?: number; codeHeight?: number }>({});
  return (
    <aside
      style={{
        width: size.width,
        ["--code-height" as string]: size.codeHeight && `${size.codeHeight}px`,
      }}
    >
      <Splitter
        axis="x"
        onMove={({ clientX }) => setSize({ ...size, width: innerWidth - clientX })}
      />
      <div className="tabs" role="tablist">
        {TABS.map(([name, title]) => (
          <button
            key={name}
            type="button"
            role="tab"
            aria-selected={name === tab}
            onClick={() => useEditor.setState({ tab: name })}
          >
            {title}
          </button>
        ))}
      </div>
      <div
        className="sheet"
        role="tabpanel"
        onBlur={dropEmptied}
        key={tab === "inspect" ? selectedIndex : tab}
      >
        {tab === "inspect" ? <Inspector /> : <RunPanel />}
      </div>
      <div className="code-dock" hidden={tab === "run"}>
        <Splitter
          axis="y"
          onMove={({ clientY }) => setSize({ ...size, codeHeight: innerHeight - clientY })}
        />
        <Python />
      </div>
    </aside>
  );
}

function Splitter({ axis, onMove }: { axis: "x" | "y"; onMove: (event: PointerEvent) => void }) {
  return (
    <div
      className="splitter"
      data-axis={axis}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && onMove(event)
      }
    />
  );
}
