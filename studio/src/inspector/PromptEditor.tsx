/** Edits a template or an expression, and suggests the keys that it can read. */
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { type Key, request } from "../api";
import { texts, useEditor } from "../state/editor";
import { plain, put } from "../text/fields";
import { type JsonObject, parse, print } from "../text/json";
import { WithPlaceholders } from "../widgets";
import { accepted, completionAt, type Language, readOf } from "./completion";
import { type ControlProps, useText, writeText } from "./fieldValues";
import { Underlines } from "./Underlines";

const MAX_SUGGESTIONS = 12;

type PromptEditorProps = ControlProps & {
  language: Language;
  isMain?: boolean;
  /** The text is that of the file which the field at `path` names. */
  source?: { text: string; write: (text: string) => void };
};

/** Puts a read in a copy of the field, and asks the compiler which keys are set at that read. */
async function keysAt({ path: textPath, language, source }: PromptEditorProps): Promise<Key[]> {
  // Jinja and a file's name are inside an object, which the probe replaces with a plain template.
  const path = language === "jinja" || source ? textPath.slice(0, -1) : textPath;
  const { text } = useEditor.getState();
  const probe = parse(text) as JsonObject;
  put(probe, path, language === "expression" ? "user_input" : "{user_input}");
  return (await request("keys", { ...texts(), text: print(probe, text), path: plain(path) })).keys;
}

export function PromptEditor(props: PromptEditorProps) {
  const { path, label, language, isMain, source } = props;
  const fieldText = useText(path);
  const text = source?.text ?? fieldText;
  const write = source?.write ?? ((next: string) => writeText(props, next));
  const area = useRef<HTMLTextAreaElement>(null);
  const [keys, setKeys] = useState<Key[]>([]);
  // Only typing starts a completion, and moving the caret away from there ends it.
  const [typedUpTo, setTypedUpTo] = useState<number>();
  const [arrowChoice, setArrowChoice] = useState<number>();
  const wantedCaret = useRef<number>(undefined);
  const fetchKeys = () => void keysAt(props).then(setKeys, () => {});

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

  const completion =
    typedUpTo === undefined ? undefined : completionAt(text, typedUpTo, language, keys);
  const suggestions = (completion?.keys ?? keys).slice(0, MAX_SUGGESTIONS);
  const choice = completion && (arrowChoice ?? (completion.isUnfinished ? 0 : undefined));

  const completeAt = (caret: number | undefined) => {
    setTypedUpTo(caret);
    setArrowChoice(undefined);
  };

  const insert = (key: Key) => {
    const element = area.current as HTMLTextAreaElement;
    const hasFocus = document.activeElement === element;
    const start = hasFocus ? element.selectionStart : text.length;
    const end = hasFocus ? element.selectionEnd : text.length;
    const read = readOf(key, language);
    const next = completion
      ? accepted(text, completion, key, language)
      : { text: text.slice(0, start) + read + text.slice(end), caret: start + read.length };
    wantedCaret.current = next.caret;
    element.focus();
    completeAt(undefined);
    write(next.text);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    // An input method uses these keys itself. Safari marks its last one only by this code.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    const hasModifier = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    // In code a word may be meant as it is, so Tab leaves it unless the arrows chose a key.
    const tabAccepts = arrowChoice !== undefined || completion?.form === "placeholder";
    const accepts = event.key === "Enter" || (event.key === "Tab" && tabAccepts);
    const chosen = choice === undefined ? undefined : suggestions[choice];
    if (completion && step !== undefined && !hasModifier) {
      event.preventDefault();
      setArrowChoice(choice === undefined ? 0 : (choice + step) % suggestions.length);
    } else if (chosen && accepts && !hasModifier) {
      event.preventDefault();
      insert(chosen);
    } else if (completion && event.key === "Escape") {
      event.preventDefault();
      completeAt(undefined);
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
        <Underlines path={path} text={text} />
        <textarea
          onKeyDown={onKeyDown}
          ref={area}
          value={text}
          rows={1}
          spellCheck={false}
          aria-label={label}
          data-path={JSON.stringify(plain(path))}
          onFocus={fetchKeys}
          onBlur={() => completeAt(undefined)}
          onSelect={({ currentTarget: { selectionStart, selectionEnd } }) => {
            if (selectionStart !== typedUpTo || selectionEnd !== typedUpTo) completeAt(undefined);
          }}
          onChange={(event) => {
            completeAt(event.target.selectionStart);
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
          {!completion && keys.length > MAX_SUGGESTIONS && (
            <small>and {keys.length - MAX_SUGGESTIONS} more</small>
          )}
        </fieldset>
      )}
    </div>
  );
}
