/** Edits a template in any of its forms: plain text, `{"jinja": TEXT}` or `{"file": PATH}`. */
import { useEffect, useRef } from "react";
import { useEditor } from "../state/editor";
import { lookAtDisk, useFile } from "../state/file";
import { notifyError } from "../state/notices";
import {
  changeFile,
  hasPrompt,
  moveIntoFile,
  moveOutOfFile,
  promptIn,
  templateObject,
  writePrompt,
} from "../state/promptFiles";
import { asText, get } from "../text/fields";
import { isObject, type Json, namesIn } from "../text/json";
import { isJinjaFile, promptPath } from "../text/paths";
import { Segments, WithCode } from "../widgets";
import { NameControl } from "./controls";
import { type ControlProps, useValue } from "./fieldValues";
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

type TemplateProps = ControlProps & { isMain?: boolean };

export function TemplateControl(props: TemplateProps) {
  const { path, label, keepsEmpty } = props;
  const value = useValue(path);
  const form = templateFormOf(value) ?? "text";
  const written = asText(form === "text" ? value : get(value, form));
  const lastFile = useRef<string>(undefined);
  // The prompt goes along into the other form, so a click by mistake loses nothing.
  const changeForm = (next: TemplateForm) => {
    if (next === form) return;
    if (next === "file") {
      const suffix = form === "jinja" ? ".j2" : ".md";
      moveIntoFile(path, written, suffix, lastFile.current).catch(notifyError);
      return;
    }
    const file = form === "file" ? promptPath(written) : undefined;
    const canBeRead = file && hasPrompt(file);
    const text = canBeRead ? promptIn(file) : written;
    lastFile.current = file ?? lastFile.current;
    if (next === "jinja") moveOutOfFile(path, templateObject(next, text));
    else moveOutOfFile(path, text || keepsEmpty ? text : undefined);
  };
  const inner = { ...props, path: [...path, form], keepsEmpty: true };
  return (
    <>
      {form === "text" && <PromptEditor {...props} language="template" />}
      {form === "jinja" && <PromptEditor {...inner} language="jinja" />}
      {form === "file" && <PromptFile {...props} written={written} />}
      <fieldset className="template-form" aria-label={`Form of ${label}`}>
        <Segments options={FORMS} chosen={form} onChoose={changeForm} />
      </fieldset>
    </>
  );
}

/** Edits the path of a prompt file, and below it the file's text. */
function PromptFile({ written, ...props }: TemplateProps & { written: string }) {
  const path = [...props.path, "file"];
  const file = promptPath(written) ?? "";
  const onDisk = useFile(({ others }) => others[file]);
  const text = useEditor(() => promptIn(file));
  const isEditable = useEditor(() => hasPrompt(file));
  useEffect(() => {
    if (file) lookAtDisk();
  }, [file]);
  const note =
    onDisk?.fault ??
    (onDisk?.version === "" && "This is a new file. Saving writes what is typed here into it.");
  return (
    <div className="prompt-file">
      <NameControl
        path={path}
        name={written}
        label={`File of ${props.label}`}
        onRename={(to) => changeFile(props.path, to).catch(notifyError)}
      />
      {isEditable && (
        <PromptEditor
          {...props}
          path={path}
          language={isJinjaFile(file) ? "jinja" : "template"}
          source={{ text, write: (next) => writePrompt(file, next) }}
        />
      )}
      {note && (
        <small>
          <WithCode text={note} />
        </small>
      )}
    </div>
  );
}
