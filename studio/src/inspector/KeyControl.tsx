/** Edits a field that gives a key its name. A new name is a rename, which the readers follow. */
import { edit, texts } from "../state/editor";
import { renameAt } from "../state/renaming";
import { asText, put } from "../text/fields";
import { useFieldText } from "./fieldText";
import { type ControlProps, useValue } from "./fieldValues";

// If the last edit has cleared such a field, the next name in it still renames the old key.
let lastCleared: { field: string; name: string; text: string } | undefined;

/** The placeholder is the field's default, which is the key's name while the field is empty. */
export function KeyControl({ path, label, placeholder, keepsEmpty }: ControlProps) {
  const shown = asText(useValue(path));
  const commit = (typed: string) => {
    const [name, field] = [typed.trim(), JSON.stringify(path)];
    if (placeholder && (name || placeholder) !== (shown || placeholder)) {
      return renameAt(path, name || placeholder);
    }
    if (name && shown) return renameAt(path, name);
    const wasCleared = lastCleared?.field === field && lastCleared.text === texts().text;
    if (name && wasCleared && name !== lastCleared?.name) {
      return renameAt(path, name, { cleared: lastCleared?.name });
    }
    edit((draft) => put(draft.raw, path, name || (keepsEmpty ? "" : undefined)));
    lastCleared = name ? undefined : { field, name: shown, text: texts().text };
  };
  const field = useFieldText({ path, label, shown, commit, waitsForLeaving: true });
  return <input {...field.props} placeholder={placeholder} className="name" data-commits-on-blur />;
}
