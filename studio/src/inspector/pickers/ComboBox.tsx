/** A text field with a searchable list of suggestions. Any other text is taken as it is typed. */

import { ChevronDown } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { type Path, plain } from "../../text/fields";
import { WithCode } from "../../widgets";

export interface Option {
  value: string;
  /** The list shows this in place of the value. */
  title?: string;
  /** Typing this in full selects the option, as typing its value or its title does. */
  shortName?: string;
  /** Choosing it changes more than the text, so only a click or an arrow key selects it. */
  isDeliberate?: boolean;
  note?: string;
  group?: string;
}

interface ComboBoxProps<T> {
  label: string;
  /** A click on a problem at this path leads here. */
  path: Path;
  text: string;
  placeholder?: string;
  /** The text is a name for the value, so typing replaces the whole of it. */
  isAlias?: boolean;
  options: () => T[];
  /** These are said below the options. */
  remarks?: (hasOptions: boolean) => string[];
  onOpen?: () => void;
  onType: (text: string) => void;
  onChoose: (option: T) => void;
}

const MAX_SHOWN = 150;
const MAX_HEIGHT = 300;
const MIN_WIDTH = 300;
const MARGIN = 8;

function isExact({ value, title, shortName, isDeliberate }: Option, query: string): boolean {
  return query !== "" && !isDeliberate && [value, title, shortName].includes(query);
}

/** Returns the options that have every word of the query, with an exact match first. */
function matching<T extends Option>(options: T[], query: string): T[] {
  const words = query.toLowerCase().split(/[\s/]+/);
  const found = options.filter(({ value, title = "", group = "" }) =>
    words.every((word) => `${group} ${value} ${title}`.toLowerCase().includes(word)),
  );
  const exact = found.find((option) => isExact(option, query));
  return exact ? [exact, ...found.filter((option) => option !== exact)] : found;
}

export function ComboBox<T extends Option>(props: ComboBoxProps<T>) {
  const { label, text } = props;
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const popup = useRef<HTMLDivElement>(null);
  // The list is closed while there is no query. It opens with an empty one, and so shows all.
  const [query, setQuery] = useState<string>();
  const [arrowed, setArrowed] = useState<number>();
  const isOpen = query !== undefined;
  const all = isOpen ? props.options() : [];
  const found = matching(all, query ?? "");
  const shown = found.slice(0, MAX_SHOWN);
  // Enter never replaces what was typed with something else, unless an arrow key has chosen that.
  const active = arrowed ?? (shown[0] && isExact(shown[0], query ?? "") ? 0 : undefined);
  const remarks = isOpen ? (props.remarks?.(all.length > 0) ?? []) : [];
  if (found.length > shown.length) remarks.push("Type to search among more.");
  if (all.length && !found.length)
    remarks.push("Nothing matches. The text is used as you type it.");

  const search = (next: string | undefined) => {
    if (!isOpen && next !== undefined) props.onOpen?.();
    setQuery(next);
    setArrowed(undefined);
  };
  const choose = (option: T) => {
    props.onChoose(option);
    search(undefined);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.nativeEvent.isComposing || event.ctrlKey || event.metaKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const option = active === undefined ? undefined : shown[active];
    if (step && !isOpen) search("");
    else if (step)
      setArrowed(((active ?? (step > 0 ? -1 : 0)) + step + shown.length) % shown.length || 0);
    else if (event.key === "Enter" && option) choose(option);
    else if (isOpen && (event.key === "Enter" || event.key === "Escape")) search(undefined);
    else return;
    event.preventDefault();
  };

  // The list floats above the page, since the panel would clip it.
  const place = () => {
    if (!popup.current || !input.current) return;
    const { left, top, bottom, width } = input.current.getBoundingClientRect();
    const below = innerHeight - bottom - MARGIN;
    const isBelow = below >= Math.min(MAX_HEIGHT, top);
    const ownWidth = Math.max(width, MIN_WIDTH);
    Object.assign(popup.current.style, {
      left: `${Math.min(left, innerWidth - ownWidth - MARGIN)}px`,
      width: `${ownWidth}px`,
      top: isBelow ? `${bottom + 2}px` : "",
      bottom: isBelow ? "" : `${innerHeight - top + 2}px`,
      maxHeight: `${Math.min(MAX_HEIGHT, isBelow ? below : top - MARGIN)}px`,
    });
  };
  useLayoutEffect(place);
  useEffect(() => {
    if (!isOpen) return;
    addEventListener("scroll", place, true);
    return () => removeEventListener("scroll", place, true);
  }, [isOpen]);
  useEffect(() => {
    popup.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [active]);

  return (
    <div className="combo">
      <input
        ref={input}
        role="combobox"
        data-path={JSON.stringify(plain(props.path))}
        aria-label={label}
        aria-expanded={isOpen}
        aria-controls={id}
        aria-autocomplete="list"
        aria-activedescendant={active === undefined ? undefined : `${id}-${active}`}
        autoComplete="off"
        spellCheck={false}
        value={text}
        placeholder={props.placeholder}
        onFocus={({ target }) => (props.isAlias ? target.select() : text || search(""))}
        onClick={({ currentTarget }) => {
          if (props.isAlias) currentTarget.select();
          if (!isOpen) search("");
        }}
        onBlur={() => search(undefined)}
        onKeyDown={onKeyDown}
        onChange={({ target }) => {
          props.onType(target.value);
          search(target.value.trim());
        }}
      />
      <ChevronDown size={14} />
      {isOpen && (shown.length > 0 || remarks.length > 0) && (
        <div
          className="suggestions"
          ref={popup}
          id={id}
          role="listbox"
          tabIndex={-1}
          aria-label="Suggestions"
          onMouseDown={(event) => event.preventDefault()}
        >
          {shown.map((option, index) => (
            <div key={`${option.group} ${option.value}`}>
              {option.group && option.group !== shown[index - 1]?.group && <h4>{option.group}</h4>}
              <button
                type="button"
                role="option"
                id={`${id}-${index}`}
                tabIndex={-1}
                aria-selected={index === active}
                onClick={() => choose(option)}
              >
                <span>{option.title ?? option.value}</span>
                {option.note && <small>{option.note}</small>}
              </button>
            </div>
          ))}
          {remarks.map((remark) => (
            <p key={remark}>
              <WithCode text={remark} />
            </p>
          ))}
        </div>
      )}
    </div>
  );
}
