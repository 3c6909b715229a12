/** Chooses one of several fields that exclude each other, such as the bodies of a request. */
import { useRef } from "react";
import { edit, useEditor } from "../state/editor";
import { get, type Path, put, sourceAt } from "../text/fields";
import { typed } from "../text/json";
import { Caption } from "./fieldParts";
import { type Fields, isSet } from "./fieldRules";
import { valueAt } from "./fieldValues";

interface AlternativesProps {
  path: Path;
  group: Fields;
  chosen: string;
  /** This returns the fields that apply now, and would not with that other choice. */
  fieldsLostWith: (name: string) => Fields;
  onChoose: (name: string) => void;
}

export function Alternatives({ path, group, chosen, fieldsLostWith, onChoose }: AlternativesProps) {
  // For each option, this holds the JSON text of the fields that it had when it was left.
  const setAside = useRef(new Map<string, [name: string, source: string][]>());
  const { group: title = "", neither } = group[0]?.[1]["x-one-of"] ?? {};
  const options = new Map(neither ? [["", neither]] : []);
  for (const [name, schema] of group) options.set(name, schema["x-one-of"]?.option ?? name);

  const choose = (next: string) => {
    const { raw } = useEditor.getState().graph.canvas;
    const lost = fieldsLostWith(next);
    const filled = lost.filter(([name, schema]) => isSet(valueAt([...path, name]), schema));
    const sources = filled.map(([name]): [string, string] => [
      name,
      sourceAt(raw, [...path, name]),
    ]);
    const back = setAside.current.get(next) ?? [];
    setAside.current.set(chosen, sources);
    const startsMessages = !back.length && isMessages(next) && !valueAt([...path, next]);
    if (startsMessages) back.push([next, messagesFrom(new Map(sources).get(chosen))]);
    edit((draft) => {
      for (const [name, source] of back) put(draft.raw, [...path, name], typed(source));
      for (const [name] of lost) {
        if (get(draft.raw, ...path, name) !== undefined) put(draft.raw, [...path, name], undefined);
      }
      const gone = filled.filter(([name]) => !startsMessages || name !== chosen);
      if (!gone.length) return;
      const titles = gone.map(([, schema]) => schema.title).join(", ");
      draft.notice = `Taken out: ${titles}. Undo, or choose “${options.get(chosen)}” again, to go back.`;
    });
    onChoose(next);
  };
  const isMessages = (name: string) => new Map(group).get(name)?.["x-control"] === "messages";

  return (
    <div className="field" data-inline>
      <Caption title={title} />
      <select aria-label={title} value={chosen} onChange={(event) => choose(event.target.value)}>
        {[...options].map(([name, text]) => (
          <option key={name} value={name}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** Returns the JSON text of a first list of messages, which keeps the instruction. */
function messagesFrom(instruction: string | undefined): string {
  const rows = ['{"role": "user", "content": "{user_input}"}'];
  if (instruction) rows.unshift(`{"role": "system", "content": ${instruction}}`);
  return `[\n  ${rows.join(",\n  ")}\n]`;
}
