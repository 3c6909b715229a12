/** Renders the panel on the right: the inspector or the runs, above the generated code. */
import type { KeyboardEvent, PointerEvent } from "react";
import { dropEmptied } from "../inspector/fieldValues";
import { Inspector } from "../inspector/Inspector";
import { useEditor } from "../state/editor";
import { useIsCodeOpen, usePanelSizes } from "../state/panelSizes";
import { Python } from "./Python";
import { RunPanel } from "./RunPanel";

const TABS = [
  ["inspect", "Inspector"],
  ["run", "Runs"],
] as const;
const KEY_STEP = 24;

export function Side() {
  const tab = useEditor((editor) => editor.tab);
  const selectedIndex = useEditor(
    (editor) => editor.graph.nodes.get(editor.selection[0] ?? "")?.entry.index,
  );
  const sizes = usePanelSizes();
  const isCodeOpen = useIsCodeOpen();
  const widthName = tab === "run" ? "runsWidth" : "inspectorWidth";
  return (
    <aside
      data-tab={tab}
      style={{
        width: sizes[widthName],
        ["--code-height" as string]: sizes.codeHeight && `${sizes.codeHeight}px`,
      }}
    >
      <Splitter
        axis="x"
        label="Width of the panel"
        onResize={(width) => usePanelSizes.setState({ [widthName]: width })}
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
        {isCodeOpen && (
          <Splitter
            axis="y"
            label="Height of the code"
            onResize={(codeHeight) => usePanelSizes.setState({ codeHeight })}
          />
        )}
        <Python />
      </div>
    </aside>
  );
}

interface SplitterProps {
  axis: "x" | "y";
  label: string;
  /** This is called with no size to go back to the default. */
  onResize: (size: number | undefined) => void;
}

/** Resizes its parent, which stands at the right or the bottom of the window. */
function Splitter({ axis, label, onResize }: SplitterProps) {
  const onPointerMove = ({ currentTarget, pointerId, clientX, clientY }: PointerEvent) => {
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    onResize(axis === "x" ? innerWidth - clientX : innerHeight - clientY);
  };
  const onKeyDown = ({ currentTarget, key }: KeyboardEvent) => {
    const { offsetWidth, offsetHeight } = currentTarget.parentElement as HTMLElement;
    const size = axis === "x" ? offsetWidth : offsetHeight;
    if (key === "ArrowLeft" || key === "ArrowUp") onResize(size + KEY_STEP);
    if (key === "ArrowRight" || key === "ArrowDown") onResize(size - KEY_STEP);
  };
  return (
    <button
      type="button"
      className="splitter"
      aria-label={label}
      title="Drag it, or use the arrow keys. A double click resets it."
      data-axis={axis}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={onPointerMove}
      onKeyDown={onKeyDown}
      onDoubleClick={() => onResize(undefined)}
    />
  );
}
