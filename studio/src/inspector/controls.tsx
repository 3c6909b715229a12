/** Each of these controls edits one value. */
import { useShallow } from "zustand/shallow";
import { groupBy } from "../model/collections";
import { useEditor } from "../state/editor";
import { asText, type Path, plain } from "../text/fields";
import { type Json, typed } from "../text/json";
import { useFieldText } from "./fieldText";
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
        data-path={JSON.stringify(plain(props.path))}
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

function numberFaultIn(text: string): string | undefined {
  return Number.isFinite(Number(text)) ? undefined : "This is not a number.";
}

export function NumberControl(props: ControlProps) {
  const { path, label, placeholder } = props;
  const stored = useEditor(() => shownAt(path));
  const commit = (text: string) => {
    if (!text.trim()) writeText(props, "");
    // A number that JSON can spell as it was typed keeps all its digits.
    else write(path, jsonFaultIn(text) ? Number(text) : typed(text));
  };
  const shown = useValue(path) === null ? "" : stored;
  const field = useFieldText({ path, label, shown, commit, faultIn: numberFaultIn });
  return (
    <>
      <input {...field.props} placeholder={placeholder} inputMode="decimal" />
      {field.message}
    </>
  );
}

function jsonFaultIn(text: string): string | undefined {
  try {
    if (text.trim()) typed(text);
  } catch (error) {
    return `This is not JSON yet. ${(error as Error).message}`;
  }
}

export function JsonControl({ path, label, keepsEmpty }: ControlProps) {
  const shown = useEditor(() => shownAt(path));
  const empty = keepsEmpty ? null : undefined;
  const commit = (text: string) => write(path, text.trim() ? typed(text) : empty);
  const field = useFieldText({ path, label, shown, commit, faultIn: jsonFaultIn });
  return (
    <>
      <textarea {...field.props} className="json" rows={1} placeholder="JSON" data-own-undo />
      {field.message}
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
      data-path={JSON.stringify(plain(props.path))}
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

/** Returns each node's id with its label. Nodes that share a label are told apart by their ids. */
function useNodeOptions(): [id: string, text: string][] {
  // Ids and labels alternate in one flat list, so that a shallow comparison sees no change.
  const names = useEditor(
    useShallow(({ graph }) =>
      graph.canvas.nodes.flatMap(({ id, key, label }) => (id === key ? [id, label] : [])),
    ),
  );
  const nodes = names.flatMap((id, index) =>
    index % 2 ? [] : [{ id, label: names[index + 1] as string }],
  );
  const byLabel = groupBy(nodes, ({ label }) => label);
  return nodes.map(({ id, label }) => [
    id,
    byLabel.get(label)?.length === 1 ? label : `${label} (${id})`,
  ]);
}

export function NodeControl(props: ControlProps) {
  return <ChoiceControl {...props} options={useNodeOptions()} />;
}

export function NodeSelect(props: { label: string; id: string; onChoose: (id: string) => void }) {
  const options = new Map(useNodeOptions());
  if (!options.has(props.id)) options.set(props.id, props.id || "Choose a node");
  return (
    <select
      aria-label={props.label}
      value={props.id}
      onChange={(e) => props.onChoose(e.target.value)}
    >
      {[...options].map(([id, text]) => (
        <option key={id} value={id}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface NameProps {
  /** The path leads to the field that holds the name, or to the member that has it as its key. */
  path: Path;
  name: string;
  label: string;
  onRename: (name: string) => unknown;
}

/** A new name takes effect on Enter, or when the field is left. One that is refused stays there. */
export function NameControl({ path, name, label, onRename }: NameProps) {
  const field = useFieldText({
    path,
    part: plain(path).at(-1) === name && typeof path.at(-1) === "object" ? "name" : "",
    label,
    shown: name,
    commit: (text) => onRename(text.trim()),
    waitsForLeaving: true,
  });
  return <input {...field.props} className="name" data-commits-on-blur />;
}
