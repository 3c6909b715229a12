/** Forms and builders share these small parts. */
import { ChevronRight, Plus } from "lucide-react";
import { type MouseEvent, type ReactNode, useState } from "react";
import { flushSync } from "react-dom";
import { useEditor } from "../state/editor";
import { idOf, unfinishedAt, unfinishedFields, useUnfinished } from "../state/unfinished";
import { type Path, plain } from "../text/fields";
import { WithCode } from "../widgets";
import { isUnder } from "./fieldValues";

export function Caption({ title, note }: { title: string; note?: string }) {
  return (
    <div className="caption">
      <b>{title}</b>
      {note && (
        <small>
          <WithCode text={note} />
        </small>
      )}
    </div>
  );
}

/** Returns the members of an object that hold a problem or unfinished text, or are asked for. */
export function useUrgentNames(path: Path): Set<unknown> {
  const problems = useEditor((editor) => editor.problems);
  const request = useEditor((editor) => editor.revealRequest);
  const unfinished = unfinishedFields(useUnfinished((state) => state.fields));
  const paths = [
    ...problems.map((problem) => problem.path),
    request?.path,
    ...unfinished.map((field) => plain(field.path)),
  ];
  return new Set(paths.filter((found) => isUnder(found, path)).map((at) => at?.[path.length]));
}

/** Tells whether the value itself, and not its name or a part of it, has unfinished text. */
export function useIsUnfinished(path: Path): boolean {
  return useUnfinished(({ fields }) => Boolean(unfinishedAt(idOf({ path, part: "" }), fields)));
}

export interface Foldable {
  name: string;
  title: string;
  /** It is shown even while its section is closed. */
  isPinned: boolean;
  element: ReactNode;
}

/** Returns the items to show. One that has been pinned stays, so that clearing it moves nothing. */
export function useUnfolded(items: Foldable[], isOpen: boolean): Foldable[] {
  const [pinned, setPinned] = useState<string[]>([]);
  const fresh = items.filter(({ name, isPinned }) => isPinned && !pinned.includes(name));
  if (fresh.length) setPinned([...pinned, ...fresh.map(({ name }) => name)]);
  return items.filter(({ name }) => isOpen || pinned.includes(name));
}

/** Folds away the fields that are not set, and names them in its heading. */
export function Section({ title, items }: { title: string; items: Foldable[] }) {
  const [isOpen, setOpen] = useState(false);
  const shown = useUnfolded(items, isOpen);
  const hidden = items.filter((item) => !shown.includes(item));
  if (!items.length) return null;
  return (
    <section className="fold">
      <button
        type="button"
        aria-label={title}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <ChevronRight size={14} />
        <b>{title}</b>
        <small>{hidden.map((item) => item.title).join(", ")}</small>
      </button>
      {shown.map((item) => item.element)}
    </section>
  );
}

/** After a click, this button focuses the new row, which comes right before it. */
export function AddButton(props: { to: string; text?: string; onClick: () => void }) {
  const add = ({ currentTarget }: MouseEvent) => {
    flushSync(props.onClick);
    const row = currentTarget.previousElementSibling;
    const field =
      row?.querySelector<HTMLElement>("input[aria-label=Model]") ??
      row?.querySelector<HTMLElement>("input, textarea") ??
      row?.querySelector("select");
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  };
  return (
    <button type="button" className="add" aria-label={`Add to ${props.to}`} onClick={add}>
      <Plus size={13} /> {props.text ?? "Add"}
    </button>
  );
}

export function Checkbox(props: {
  label: string;
  isChecked: boolean;
  onChange: (isChecked: boolean) => void;
}) {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={props.isChecked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      {props.label}
    </label>
  );
}
