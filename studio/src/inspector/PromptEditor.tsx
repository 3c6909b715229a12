/** A template or an expression, with the keys that it can read. */
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { ask, type Key } from "../api";
import { useEditor } from "../state/editor";
import { type Path, plain, put } from "../text/fields";
import { type JsonObject, parse, print } from "../text/json";
import { WithPlaceholders } from "../widgets";
import { type ControlProps, useText, writeText } from "./fieldValues";

const MOST_OFFERED = 12;
const BEGUN = {
  template: /\{([\p{L}\p{N}_.:]*)$/u,
  expression: /(?<![\w'"])([\p{L}_][\p{L}\p{N}_.]*)$/u,
};
type Language = keyof typeof BEGUN;

/** The compiler is shown the field with a read in it, and asked what is set at that read. */
async function keysAt(path: Path, language: Language): Promise<Key[]> {
  const { text } = useEditor.getState();
  const probe = parse(text) as JsonObject;
  put(probe, path, language === "template" ? "{user_input}" : "user_input");
  return (await ask("keys", { text: print(probe, text), path: plain(path) })).keys;
}

function spelt({ name, isSure }: Key, language: Language): string {
  if (language === "template") return `{${name}${isSure ? "" : "?"}}`;
  const [key, ...fields] = name.split(".") as [string];
  const isPlain = /^[\p{L}_][\p{L}\p{N}_]*$/u.test(key);
  const read = !isSure
    ? `state.get(${JSON.stringify(key)})`
    : isPlain
      ? key
      : `state[${JSON.stringify(key)}]`;
  return [read, ...fields].join(".");
}

export function PromptEditor(props: ControlProps & { language: Language; isMain?: boolean }) {
  const { path, label, language, isMain } = props;
  const text = useText(path);
  const area = useRef<HTMLTextAreaElement>(null);
  const [keys, setKeys] = useState<Key[]>([]);
  const [caret, setCaret] = useState<number>();
  const [stepped, setStepped] = useState<number>();
  const wantedCaret = useRef<number>(undefined);
  const fetchKeys = () => void keysAt(path, language).then(setKeys, () => {});

  // Which keys are set here changes with the drawing.
  const drawing = useEditor(({ scene }) => isMain && scene.links.map((link) => link.key).join());
  useEffect(() => void (isMain && fetchKeys()), [drawing]);
  useLayoutEffect(() => {
    if (wantedCaret.current !== undefined)
      area.current?.setSelectionRange(wantedCaret.current, wantedCaret.current);
    wantedCaret.current = undefined;
  });

  const begun = caret === undefined ? null : BEGUN[language].exec(text.slice(0, caret));
  const matching = begun ? keys.filter((key) => key.name.startsWith(begun[1] as string)) : [];
  const isCompleting =
    matching.length > 0 && (language === "template" || matching[0]?.name !== begun?.[1]);
  const offered = (matching.length ? matching : keys).slice(0, MOST_OFFERED);

  // A brace alone may as well begin JSON, and then Enter is a new line.
  const choice = isCompleting ? (stepped ?? (begun?.[1] ? 0 : undefined)) : undefined;

  const insert = (key: Key) => {
    const element = area.current as HTMLTextAreaElement;
    const [from, to] =
      caret === undefined
        ? [text.length, text.length]
        : [element.selectionStart, element.selectionEnd];
    const start = begun && (matching.length || language === "template") ? begun.index : from;
    const rest =
      begun && language === "template" ? /^[\p{L}\p{N}_.:]*\??\}/u.exec(text.slice(to))?.[0] : "";
    const isDoubled = begun && !rest && language === "template" && text[start - 1] === "{";
    const before = text.slice(0, start) + spelt(key, language) + (isDoubled ? "}" : "");
    wantedCaret.current = before.length;
    element.focus();
    setCaret(before.length);
    writeText(props, before + text.slice(to + (rest?.length ?? 0)));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
    const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (isCompleting && step !== undefined)
      setStepped(choice === undefined ? 0 : (choice + step) % offered.length);
    else if (choice !== undefined && isPlain && ["Enter", "Tab"].includes(event.key))
      insert(offered[choice] as Key);
    else if (isCompleting && event.key === "Escape") setCaret(undefined);
    else if (event.key !== "Enter" || language === "template") return;
    event.preventDefault();
  };

  return (
    <div className="prompt-editor" data-language={language} data-main={isMain}>
      <div className="layers">
        <div aria-hidden="true">
          {language === "template" ? <WithPlaceholders text={`${text} `} /> : `${text} `}
        </div>
        <textarea
          onKeyDown={onKeyDown}
          ref={area}
          value={text}
          rows={1}
          spellCheck={false}
          aria-label={label}
          onFocus={fetchKeys}
          onBlur={() => setCaret(undefined)}
          onSelect={(event) => {
            setCaret(event.currentTarget.selectionStart);
            setStepped(undefined);
          }}
          onChange={(event) => {
            setCaret(event.target.selectionStart);
            setStepped(undefined);
            writeText(props, event.target.value);
          }}
        />
      </div>
      {offered.length > 0 && (
        <fieldset className="chips" aria-label="Keys that are set here">
          {offered.map((key, index) => (
            <button
              type="button"
              tabIndex={-1}
              aria-pressed={index === choice}
              key={key.name}
              title={key.isSure ? "Set on every path to here" : "Set on only some paths to here"}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => insert(key)}
            >
              {key.name + (key.isSure ? "" : "?")}
            </button>
          ))}
          {!matching.length && keys.length > MOST_OFFERED && (
            <small>and {keys.length - MOST_OFFERED} more</small>
          )}
        </fieldset>
      )}
    </div>
  );
}
