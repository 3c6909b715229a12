/** Every input whose text does not go into the canvas at each keystroke uses this hook. */
import { type ChangeEvent, type KeyboardEvent, useEffect, useRef, useState } from "react";
import { useEditor } from "../state/editor";
import {
  commitField,
  contentAt,
  finishers,
  idOf,
  keepUnfinished,
  unfinishedAt,
  useUnfinished,
} from "../state/unfinished";
import { type Path, plain } from "../text/fields";

interface FieldTextOptions {
  path: Path;
  /** The part tells apart the inputs of one path. The part "name" is the member's own name. */
  part?: string;
  label: string;
  /** This is the canvas's value, as text. */
  shown: string;
  /** This puts the text in the canvas. It may return a promise, which a save waits for. */
  commit: (text: string) => unknown;
  /** This says why a text cannot go into the canvas. */
  faultIn?: (text: string) => string | undefined;
  /** The text is committed on Enter or when the field is left, as half a name is another name. */
  waitsForLeaving?: boolean;
}

type Input = HTMLInputElement & HTMLTextAreaElement;

/** Returns the properties for the input, and a message to show below it. */
export function useFieldText(options: FieldTextOptions) {
  const { path, part = "", label, shown, commit, faultIn, waitsForLeaving } = options;
  const place = { path, part };
  const id = idOf(place);
  const unfinished = useUnfinished(({ fields }) => unfinishedAt(id, fields)?.text);
  // A committed text stays as it was typed, for as long as the canvas has the value that it gave.
  const content = useEditor(() => contentAt(place));
  const [spelling, setSpelling] = useState<{ id: string; text: string; content: string }>();
  const committed = spelling?.id === id && spelling.content === content ? spelling.text : shown;
  const fault = unfinished === undefined ? undefined : faultIn?.(unfinished);

  const finish = async () => {
    const text = unfinishedAt(id)?.text;
    if (text?.trim() === shown) keepUnfinished(place, label, undefined);
    else if (text !== undefined && !faultIn?.(text)) await commitField(id, commit);
  };
  useEffect(() => {
    if (!waitsForLeaving) return;
    finishers.set(id, finish);
    return () => void finishers.delete(id);
  });

  const ref = useRef<Input>(null);
  const wantsFocus = useUnfinished(({ focusRequest }) => focusRequest === id);
  useEffect(() => {
    if (!wantsFocus) return;
    ref.current?.focus();
    useUnfinished.setState({ focusRequest: undefined });
  }, [wantsFocus]);

  const onChange = ({ target: { value } }: ChangeEvent<Input>) => {
    if (waitsForLeaving) return keepUnfinished(place, label, value === shown ? undefined : value);
    if (faultIn?.(value)) return keepUnfinished(place, label, value);
    keepUnfinished(place, label, undefined);
    commit(value);
    setSpelling({ id, text: value, content: contentAt(place) });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Escape") keepUnfinished(place, label, undefined);
    if (event.key === "Enter" && waitsForLeaving) finish();
  };

  return {
    text: unfinished ?? committed,
    props: {
      ref,
      value: unfinished ?? committed,
      spellCheck: false,
      "aria-label": label,
      "data-path": JSON.stringify(plain(path)),
      "data-part": part,
      "aria-invalid": Boolean(fault),
      "data-unfinished": unfinished === undefined ? undefined : true,
      // The canvas's undo does not know of unfinished text, so the browser's own is used for it.
      "data-own-undo": unfinished === undefined ? undefined : true,
      onChange,
      onKeyDown,
      onBlur: waitsForLeaving ? finish : undefined,
    },
    message: fault && (
      <p className="problem-message" data-severity="error">
        {fault}
        <span>Finish it, or press Escape to go back.</span>
      </p>
    ),
  };
}
