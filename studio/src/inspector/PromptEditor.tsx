/** Edits a template or an expression, and suggests the keys that it can read. */
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { type Key, request } from "../api";
import { texts, useEditor } from "../state/editor";
import { type Path, plain, put } from "../text/fields";
import { type JsonObject, parse, print } from "../text/json";
import { WithPlaceholders } from "../widgets";
import { type ControlProps, useText, writeText } from "./fieldValues";

const MAX_SUGGESTIONS = 12;
/** Each pattern matches the part of a key that has been typed before the caret. */
const PARTIAL_KEY = {
  template: /\{([\p{L}\p{N}_.:]*)$/u,
  jinja: /\{\{\s*([\p{L}\p{N}_.]*)$/u,
  expression: /(?<![\w'"])([\p{L}_][\p{L}\p{N}_.]*)$/u,
};
type Language = keyof typeof PARTIAL_KEY;

/** Puts a read in a copy of the field, and asks the compiler which keys are set at that read. */
async function keysAt(textPath: Path, language: Language, isInFile: boolean): Promise<Key[]> {
  // Jinja's text and a file's path are inside an object, which the probe replaces with a plain template.
  const path = language === "jinja" || isInFile ? textPath.slice(0, -1) : textPath;
  const { text } = useEditor.getState();
  const probe = parse(text) as JsonObject;
  put(probe, path, language === "expression" ? "user_input" : "{user_input}");
  return (await request("keys", { ...texts(), text: print(probe, text), path: plain(path) })).keys;
}

/** Returns the text that reads a key. One that may be unset is read as optional. */
function readOf({ name, isSure }: Key, language: Language): string {
  if (language === "template") return isSure ? `{${name}}` : `{${name}?}`;
  if (language === "jinja") return isSure ? `{{ ${name} }}` : `{{ ${name} | default('') }}`;
  const [key, ...fields] = name.split(".") as [string];
  let read = key;
  if (!isSure) read = `state.get(${JSON.stringify(key)})`;
  else if (!/^[\p{L}_][\p{L}\p{N}_]*$/u.test(key)) read = `state[${JSON.stringify(key)}]`;
  return [read, ...fields].join(".");
}

interface PromptEditorProps extends ControlProps {
  language: Language;
  isMain?: boolean;
  /** For a prompt in a file, this is the file's text, and `path` leads to the file's path. */
  source?: { text: string; write: (text: string) => void };
}

export function PromptEditor(props: PromptEditorProps) {
  const { path, label, language, isMain, source } = props;
  const ownText = useText(path);
  const text = source?.text ?? ownText;
  const write = source?.write ?? ((next: string) => writeText(props, next));
  const area = useRef<HTMLTextAreaElement>(null);
  const [keys, setKeys] = useState<Key[]>([]);
  const [caret, setCaret] = useState<number>();
  const [arrowChoice, setArrowChoice] = useState<number>();
  const wantedCaret = useRef<number>(undefined);
  const fetchKeys = () => void keysAt(path, language, Boolean(source)).then(setKeys, () => {});

  // The edges decide which keys are set here, so the keys are fetched again when those change.
  const edgeKeys = useEditor(({ graph }) => isMain && graph.edges.map((edge) => edge.key).join());
  useEffect(() => {
    if (isMain) fetchKeys();
  }, [edgeKeys]);
  useLayoutEffect(() => {
    if (wantedCaret.current !== undefined)
      area.current?.setSelectionRange(wantedCaret.current, wantedCaret.current);
    wantedCaret.current = undefined;
  });

  const partial = caret === undefined ? null : PARTIAL_KEY[language].exec(text.slice(0, caret));
  const matching = partial ? keys.filter((key) => key.name.startsWith(partial[1] as string)) : [];
  const isCompleting =
    matching.length > 0 && (language !== "expression" || matching[0]?.name !== partial?.[1]);
  const suggestions = (matching.length ? matching : keys).slice(0, MAX_SUGGESTIONS);

  // Nothing is highlighted after a bare brace, which may as well begin JSON: Enter is a new line.
  const defaultChoice = partial?.[1] ? 0 : undefined;
  const choice = isCompleting ? (arrowChoice ?? defaultChoice) : undefined;

  const insert = (key: Key) => {
    const element = area.current as HTMLTextAreaElement;
    let start = caret === undefined ? text.length : element.selectionStart;
    let end = caret === undefined ? text.length : element.selectionEnd;
    let read = readOf(key, language);
    if (partial && language === "template") {
      // The read replaces the whole placeholder, and closes a second brace if one was opened.
      start = partial.index;
      const rest = /^[\p{L}\p{N}_.:]*\??\}/u.exec(text.slice(end));
      if (rest) end += rest[0].length;
      else if (text[start - 1] === "{") read += "}";
    } else if (partial && language === "jinja") {
      start = partial.index;
      end += /^[\p{L}\p{N}_.]*\s*\}\}/u.exec(text.slice(end))?.[0].length ?? 0;
    } else if (partial && matching.length) {
      start = partial.index;
    }
    wantedCaret.current = start + read.length;
    element.focus();
    setCaret(start + read.length);
    write(text.slice(0, start) + read + text.slice(end));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    const hasModifier = event.ctrlKey || event.metaKey || event.shiftKey;
    if (isCompleting && step !== undefined) {
      event.preventDefault();
      setArrowChoice(choice === undefined ? 0 : (choice + step) % suggestions.length);
    } else if (choice !== undefined && !hasModifier && ["Enter", "Tab"].includes(event.key)) {
      event.preventDefault();
      insert(suggestions[choice] as Key);
    } else if (isCompleting && event.key === "Escape") {
      event.preventDefault();
      setCaret(undefined);
    } else if (event.key === "Enter" && language === "expression") {
      // An expression has only one line.
      event.preventDefault();
    }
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
            setArrowChoice(undefined);
          }}
          onChange={(event) => {
            setCaret(event.target.selectionStart);
            setArrowChoice(undefined);
            write(event.target.value);
          }}
        />
      </div>
      {suggestions.length > 0 && (
        <fieldset className="chips" aria-label="Keys that are set here">
          {suggestions.map((key, index) => (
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
          {!matching.length && keys.length > MAX_SUGGESTIONS && (
            <small>and {keys.length - MAX_SUGGESTIONS} more</small>
          )}
        </fieldset>
      )}
    </div>
  );
}
