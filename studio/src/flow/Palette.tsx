/** Lists the kinds of node, to be searched, and then clicked or dragged onto the board. */
import { type KeyboardEvent, useMemo, useRef, useState } from "react";
import { groupBy } from "../model/collections";
import { type PaletteEntry, paletteEntries, search } from "../model/palette";
import { useSchema } from "../state/editor";
import { TypeIcon } from "./nodeIcons";

/** A drag from the palette carries its entry as JSON of this type. */
export const DRAGGED_ENTRY = "application/x-canvasc-node";
/** A window that is lower than this has no room for all groups, so the last starts folded. */
const HEIGHT_FOR_ALL = 780;

interface PaletteProps {
  label: string;
  onPick: (entry: PaletteEntry) => void;
}

export function Palette({ onPick, label }: PaletteProps) {
  const schema = useSchema();
  const entries = useMemo(() => paletteEntries(schema), [schema]);
  const [query, setQuery] = useState("");
  const [activeIndex, setActiveIndex] = useState(0);
  const [isLow] = useState(innerHeight < HEIGHT_FOR_ALL);
  const list = useRef<HTMLDivElement>(null);
  const found = query.trim() ? search(entries, query) : undefined;
  const groups = [...groupBy(entries, ({ group }) => group)];

  const changeQuery = (text: string) => {
    setQuery(text);
    setActiveIndex(0);
  };
  const pick = (entry: PaletteEntry) => {
    changeQuery("");
    onPick(entry);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const active = found?.[activeIndex];
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter" && active) {
      event.preventDefault();
      pick(active);
    } else if (found && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
      event.preventDefault();
      const index = (activeIndex + (event.key === "ArrowUp" ? found.length - 1 : 1)) % found.length;
      setActiveIndex(index);
      list.current?.children[index]?.scrollIntoView({ block: "nearest" });
    }
  };
  const buttonFor = (entry: PaletteEntry) => (
    <button
      key={entry.title}
      type="button"
      title={`${entry.title}: ${entry.description}`}
      aria-label={entry.title}
      aria-current={entry === found?.[activeIndex]}
      draggable
      onDragStart={(event) => event.dataTransfer.setData(DRAGGED_ENTRY, JSON.stringify(entry))}
      onDragEnd={() => changeQuery("")}
      onClick={() => pick(entry)}
    >
      <TypeIcon type={entry.type} />
      <span>
        {entry.title}
        {found && <small>{entry.description}</small>}
      </span>
    </button>
  );

  return (
    <nav className="palette" aria-label={label}>
      <input
        type="search"
        aria-label="Search nodes"
        placeholder="Search nodes"
        spellCheck={false}
        data-own-undo
        value={query}
        onChange={(event) => changeQuery(event.target.value)}
        onKeyDown={onKeyDown}
      />
      {found ? (
        <div className="found" ref={list}>
          {found.map(buttonFor)}
          {!found.length && <p>No node matches. A Python step can do whatever else you need.</p>}
        </div>
      ) : (
        <div className="groups">
          {groups.map(([group, members], index) => (
            <details key={group} open={!isLow || index < groups.length - 1}>
              <summary>{group}</summary>
              {members.map(buttonFor)}
            </details>
          ))}
        </div>
      )}
    </nav>
  );
}
