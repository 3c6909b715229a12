/** Renders the bar at the top of the page. */
import { Hammer, LayoutGrid, Moon, Play, Redo2, Save, Sun, Undo2 } from "lucide-react";
import { useEffect, useState } from "react";
import { storedItem, storeItem } from "../state/browserStorage";
import { layOutAll } from "../state/commands";
import { redo, select, undo, useEditor } from "../state/editor";
import { build, saveAndNotify, useFile, useHasEdits } from "../state/file";
import { sendOrShowChat } from "../state/runs";
import { textAt } from "../text/fields";
import { ActionButton, IconButton } from "../widgets";
import { SaveStatus } from "./SaveStatus";

function useTheme(): [boolean, () => void] {
  const [isDark, setDark] = useState(() => {
    const chosen = storedItem("theme");
    return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  });
  useEffect(() => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  }, [isDark]);
  const toggle = () => {
    storeItem("theme", isDark ? "light" : "dark");
    setDark(!isDark);
  };
  return [isDark, toggle];
}

export function Toolbar() {
  const name = useEditor((editor) => textAt(editor.graph.canvas.raw, "name"));
  const canUndo = useEditor((editor) => editor.past.length > 0);
  const canRedo = useEditor((editor) => editor.future.length > 0);
  const file = useFile((state) => state.file);
  const hasEdits = useHasEdits();
  const [isDark, toggleTheme] = useTheme();
  const showSettings = () => {
    select([]);
    useEditor.setState({ tab: "inspect" });
  };
  return (
    <header className="toolbar">
      <title>{`${hasEdits ? "• " : ""}${name || file} · canvasc`}</title>
      <span className="brand">canvasc</span>
      <button
        type="button"
        className="document"
        title="The canvas's own fields"
        onClick={showSettings}
      >
        <b>{name || "Unnamed"}</b>
        <small>{file}</small>
      </button>
      <SaveStatus />
      <IconButton
        icon={Undo2}
        label="Undo"
        keys="Ctrl+Z"
        disabled={!canUndo}
        data-repeats
        onClick={undo}
      />
      <IconButton
        icon={Redo2}
        label="Redo"
        keys="Ctrl+Shift+Z"
        disabled={!canRedo}
        data-repeats
        onClick={redo}
      />
      <IconButton icon={LayoutGrid} label="Lay out" onClick={layOutAll} />
      <IconButton
        icon={isDark ? Sun : Moon}
        label={isDark ? "Light theme" : "Dark theme"}
        onClick={toggleTheme}
      />
      <ActionButton className="plain" title="Ctrl+S" onClick={saveAndNotify}>
        <Save size={14} /> Save
      </ActionButton>
      <ActionButton
        className="plain"
        title="Saves, and writes the package (Ctrl+B)"
        onClick={build}
      >
        <Hammer size={14} /> Build
      </ActionButton>
      <ActionButton className="primary" onClick={sendOrShowChat}>
        <Play size={14} /> Run
      </ActionButton>
    </header>
  );
}
