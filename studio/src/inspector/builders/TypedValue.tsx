/** Edits a default or a choice with the control for its type, so that it is stored as that type. */
import { useEditor } from "../../state/editor";
import { asText, type Path, plain, sourceAt } from "../../text/fields";
import { typed } from "../../text/json";
import { ChoiceControl, JsonControl, NumberControl, TextControl } from "../controls";
import { type ControlProps, type FieldProps, useValue, write } from "../fieldValues";
import { List } from "../List";

/** Only a value of these types can be one of a list of choices. */
export const HAS_CHOICES = ["string", "integer", "number"];

export function TypedValue({ type, ...props }: ControlProps & { type: string }) {
  const value = useValue(props.path);
  if (type === "array" || type === "object" || (value && typeof value === "object")) {
    return <JsonControl {...props} />;
  }
  if (type === "integer" || type === "number") return <NumberControl {...props} />;
  if (type !== "boolean") return <TextControl {...props} />;
  const options: [boolean, string][] = [
    [true, "true"],
    [false, "false"],
  ];
  return <ChoiceControl {...props} options={options} />;
}

function Choice({ schema, ...props }: FieldProps) {
  return <TypedValue {...props} type={schema.type as string} />;
}

export function Choices({ path, type }: { path: Path; type: string }) {
  const value = useValue(path);
  if (value && !Array.isArray(value)) return <JsonControl path={path} label="Choices" />;
  return (
    <List
      path={path}
      label="Choices"
      schema={{ items: { type }, "x-control": "words" }}
      Member={Choice}
    />
  );
}

/** Picks one of the choices. It goes by their JSON text, in which `5` is not `"5"`. */
export function OneOfChoices({ path, label, choices }: ControlProps & { choices: Path }) {
  const { raw } = useEditor((editor) => editor.graph.canvas);
  const listed = useValue(choices) as unknown[];
  const chosen = sourceAt(raw, path);
  const sources = new Set([...listed.keys()].map((index) => sourceAt(raw, [...choices, index])));
  if (chosen) sources.add(chosen);
  return (
    <select
      aria-label={label}
      data-path={JSON.stringify(plain(path))}
      value={chosen}
      onChange={({ target: { value } }) => write(path, value ? typed(value) : undefined)}
    >
      <option value="">None</option>
      {[...sources].map((source) => (
        <option key={source} value={source}>
          {source.startsWith('"') ? asText(JSON.parse(source)) : source}
        </option>
      ))}
    </select>
  );
}
