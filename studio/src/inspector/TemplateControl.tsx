/** Edits a template in any of its forms: plain text, `{"jinja": TEXT}` or `{"file": PATH}`. */
import { asText, get } from "../text/fields";
import { isObject, type Json, namesIn, newObject } from "../text/json";
import { Segments } from "../widgets";
import { TextControl } from "./controls";
import { type ControlProps, useValue, write } from "./fieldValues";
import { PromptEditor } from "./PromptEditor";

type TemplateForm = "text" | "jinja" | "file";

const FORMS: [TemplateForm, string][] = [
  ["text", "Text"],
  ["jinja", "Jinja"],
  ["file", "File"],
];

/** Returns the form that a value has, or nothing if it is no template. */
export function templateFormOf(value: Json | undefined): TemplateForm | undefined {
  if (!value || typeof value !== "object") return "text";
  const [name, ...others] = isObject(value) ? namesIn(value) : [];
  if ((name !== "jinja" && name !== "file") || others.length) return undefined;
  return typeof get(value, name) === "string" ? name : undefined;
}

export function TemplateControl(props: ControlProps & { isMain?: boolean }) {
  const { path, label, keepsEmpty } = props;
  const value = useValue(path);
  const form = templateFormOf(value) ?? "text";
  // The text goes along into the other form, so a click by mistake loses nothing.
  const changeForm = (next: TemplateForm) => {
    const text = asText(form === "text" ? value : get(value, form));
    if (next === "text") write(path, text || keepsEmpty ? text : undefined);
    else write(path, Object.assign(newObject(), { [next]: text }));
  };
  const inner = { ...props, path: [...path, form], keepsEmpty: true };
  return (
    <>
      {form === "text" && <PromptEditor {...props} language="template" />}
      {form === "jinja" && <PromptEditor {...inner} language="jinja" />}
      {form === "file" && <TextControl {...inner} placeholder="prompts/name.md" />}
      <fieldset className="template-form" aria-label={`Form of ${label}`}>
        <Segments options={FORMS} chosen={form} onChoose={changeForm} />
      </fieldset>
    </>
  );
}
