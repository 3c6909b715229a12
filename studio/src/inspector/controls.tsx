/** Each of these controls edits one value. */
import { useState } from "react";
import { useShallow } from "zustand/shallow";
import { useEditor } from "../state/editor";
import { asText } from "../text/fields";
import { type Json, typed } from "../text/json";
import { type ControlProps, shownAt, useText, useValue, write, writeText } from "./fieldValues";

export function TextControl(props: ControlProps & { examples?: string[] }) {
  const text = useText(props.path);
  return (
    <>
      <textarea
        rows={1}
        spellCheck={false}
        value={text}
        placeholder={props.placeholder}
        aria-label={props.label}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && event.preventDefault()}
        onChange={(event) => writeText(props, event.target.value)}
      />
      {props.examples && (
        <div className="chips">
          {props.examples.map((example) => (
            <button
              key={example}
              type="button"
              aria-pressed={example === text}
              onClick={() => writeText(props, example)}
            >
              {example}
            </button>
          ))}
        </div>
      )}
    </>
  );
}

/** Keeps the text as it was typed, for as long as the file has the value that this text gave. */
function useTyping(path: ControlProps["path"]) {
  const stored = useEditor(() => shownAt(path));
  const [typing, setTyping] = useState<{ text: string; stored: string }>();
  const type = (text: string) => setTyping({ text, stored: shownAt(path) });
  return [typing?.stored === stored ? typing.text : stored, type] as const;
}

/** Text that is not a number is written as it is, so that the compiler reports it. */
export function NumberControl(props: ControlProps) {
  const { path, label, placeholder } = props;
  const [typing, type] = useTyping(path);
  const text = useValue(path) === null ? "" : typing;
  const change = (next: string) => {
    if (next.trim() && Number.isFinite(Number(next))) write(path, Number(next));
    else writeText(props, next.trim());
    type(next);
  };
  return (
    <input
      placeholder={placeholder}
      value={text}
      aria-label={label}
      inputMode="decimal"
      onChange={(e) => change(e.target.value)}
    />
  );
}

function jsonErrorIn(text: string): string | undefined {
  try {
    if (text.trim()) typed(text);
  } catch (error) {
    return (error as Error).message;
  }
}

/** Unfinished JSON is written as a string, so that it is neither lost nor overlooked. */
export function JsonControl({ path, label, keepsEmpty }: ControlProps) {
  const [text, type] = useTyping(path);
  const fault = jsonErrorIn(text);
  const change = (next: string) => {
    if (!next.trim()) write(path, keepsEmpty ? null : undefined);
    else if (!jsonErrorIn(next)) write(path, typed(next));
    type(next);
  };
  return (
    <>
      <textarea
        className="json"
        rows={1}
        spellCheck={false}
        value={text}
        placeholder="JSON"
        aria-label={label}
        aria-invalid={Boolean(fault)}
        data-own-undo
        data-commits-on-blur
        onBlur={() => fault && write(path, text)}
        onChange={(event) => change(event.target.value)}
      />
      {fault && (
        <p className="problem-message" data-severity="error">
          This is kept as plain text until it is JSON. {fault}
        </p>
      )}
    </>
  );
}

export function ChoiceControl(props: ControlProps & { options: [Json, string][] }) {
  const value = useValue(props.path) ?? "";
  const isListed = props.options.some(([option]) => asText(option) === asText(value));
  const options = [...props.options];
  if (!props.keepsEmpty || value === "") options.unshift(["", props.placeholder ?? ""]);
  // A value that the schema doesn't allow is still shown, so that it is not changed unseen.
  if (!isListed && value !== "") options.push([value, asText(value)]);
  const choose = (index: number) => {
    const option = options[index]?.[0];
    write(props.path, option === "" && !props.keepsEmpty ? undefined : option);
  };
  return (
    <select
      aria-label={props.label}
      value={asText(value)}
      onChange={(event) => choose(event.target.selectedIndex)}
    >
      {options.map(([option, text]) => (
        <option key={asText(option)} value={asText(option)}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function NodeControl(props: ControlProps) {
  // Ids and labels alternate in one flat list, so that a shallow comparison sees no change.
  const names = useEditor(
    useShallow(({ graph }) =>
      graph.canvas.nodes.flatMap(({ id, key, label }) => (id === key ? [id, label] : [])),
    ),
  );
  const options = names.flatMap((id, index): [Json, string][] => {
    const label = names[index + 1];
    return index % 2 ? [] : [[id, label === id ? id : `${label} (${id})`]];
  });
  return <ChoiceControl {...props} options={options} />;
}

interface NameProps {
  name: string;
  label: string;
  onRename: (name: string) => void;
}

/** A new name takes effect when the field loses the focus, as half of it may be another name. */
export function NameControl({ name, label, onRename }: NameProps) {
  const [text, setText] = useState<string>();
  return (
    <input
      className="name"
      spellCheck={false}
      value={text ?? name}
      aria-label={label}
      data-commits-on-blur
      onChange={(event) => setText(event.target.value)}
      onKeyDown={(event) => {
        if (event.key === "Enter") event.currentTarget.blur();
        if (event.key === "Escape") setText(undefined);
      }}
      onBlur={() => {
        setText(undefined);
        if (text !== undefined && text.trim() !== name) onRename(text.trim());
      }}
    />
  );
}
