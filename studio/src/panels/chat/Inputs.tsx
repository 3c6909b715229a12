/** Has a control for each of the canvas's inputs. The server reads and checks what is entered. */
import { Upload } from "lucide-react";
import { type DragEvent, useEffect, useId, useRef, useState } from "react";
import type { Input } from "../../api";
import { own } from "../../model/collections";
import { useChatForm } from "../../state/chatForm";
import { useEditor } from "../../state/editor";
import { faultInFiles, useRuns } from "../../state/runs";
import { WithCode } from "../../widgets";
import { asShown } from "../Steps";
import { ChosenFiles, FileChooser } from "./Files";

const TYPE_NAMES: Record<string, string> = {
  integer: "a whole number",
  number: "a number",
  array: "a list, as JSON",
  object: "an object, as JSON",
};

export function Inputs() {
  const inputs = Object.entries(useEditor((editor) => editor.inputs));
  const isNew = useRuns((runs) => !runs.chat);
  const faults = useRuns((runs) => runs.refusal?.inputs);
  // Only a new refusal moves the focus, and not the mending of one of its faults.
  const hasFaults = Object.keys(faults ?? {}).length > 0;
  const details = useRef<HTMLDetailsElement>(null);
  const [isOpen, setOpen] = useState(isNew);
  useEffect(() => setOpen(isNew), [isNew]);
  useEffect(() => {
    if (hasFaults) setOpen(true);
  }, [hasFaults]);
  useEffect(() => {
    if (!hasFaults || !isOpen) return;
    const field = details.current?.querySelector(".field:has(.problem-message)");
    field?.querySelector<HTMLElement>("input, select, textarea, button")?.focus();
    field?.scrollIntoView({ block: "nearest" });
  }, [hasFaults, isOpen]);
  if (!inputs.length) return null;
  return (
    <details
      ref={details}
      className="chat-inputs"
      open={isOpen}
      onToggle={(e) => setOpen(e.currentTarget.open)}
    >
      <summary>
        Inputs <small>{inputs.map(([key]) => key).join(", ")}</small>
      </summary>
      {inputs.map(([key, input]) => (
        <InputField key={key} name={key} input={input} fault={own(faults ?? {}, key)} />
      ))}
    </details>
  );
}

/** A message about a field no longer holds once that has been edited. */
function setFault(name: string, fault?: string): void {
  const { refusal } = useRuns.getState();
  if (!fault && !own(refusal?.inputs ?? {}, name)) return;
  const { [name]: _, ...others } = refusal?.inputs ?? {};
  const inputs = fault ? { ...others, [name]: fault } : others;
  const error = "mend the inputs that are marked";
  useRuns.setState({ refusal: Object.keys(inputs).length ? { error, inputs } : undefined });
}

function InputField({ name, input, fault }: { name: string; input: Input; fault?: string }) {
  const faultId = useId();
  const isFile = input.type === "file" || input.type === "files";
  const isRequired = !("default" in input);
  const about = input.description || (input.enum ? "" : own(TYPE_NAMES, input.type ?? ""));
  const aria = {
    "aria-label": name,
    "aria-required": isRequired,
    "aria-invalid": Boolean(fault),
    "aria-describedby": fault && faultId,
  };
  return (
    <div className="field">
      <span className="caption">
        <b>{name}</b>
        <small>{[isRequired ? "required" : "optional", about].filter(Boolean).join(" · ")}</small>
      </span>
      {isFile ? (
        <FileControl name={name} multiple={input.type === "files"} />
      ) : (
        <TextControl name={name} input={input} aria={aria} />
      )}
      {fault && (
        <p id={faultId} className="problem-message" data-severity="error">
          <WithCode text={fault} />
        </p>
      )}
    </div>
  );
}

/** The value stays text, so that a number keeps all its digits. */
function TextControl({ name, input, aria }: { name: string; input: Input; aria: object }) {
  const text = useChatForm((form) => own(form.inputs, name) ?? "");
  const change = (value: string) => {
    useChatForm.setState((form) => ({ inputs: { ...form.inputs, [name]: value } }));
    setFault(name);
  };
  const fallback = asShown(input.default ?? "", 0);
  if (input.enum) {
    return (
      <select {...aria} value={text} onChange={(event) => change(event.target.value)}>
        <option value="">{fallback && `${fallback} (default)`}</option>
        {input.enum.map((value) => (
          <option key={asShown(value, 0)} value={asShown(value, 0)}>
            {asShown(value, 0)}
          </option>
        ))}
      </select>
    );
  }
  if (input.type === "boolean") {
    const isOn = (text || fallback) === "true";
    return (
      <label className="check">
        <input {...aria} type="checkbox" checked={isOn} onChange={() => change(String(!isOn))} />
        {isOn ? "true" : "false"}
      </label>
    );
  }
  const common = { ...aria, value: text, placeholder: fallback, "data-own-undo": true };
  if (input.type === "integer" || input.type === "number") {
    return <input {...common} inputMode="decimal" onChange={(e) => change(e.target.value)} />;
  }
  return <textarea {...common} rows={1} onChange={(event) => change(event.target.value)} />;
}

function FileControl({ name, multiple }: { name: string; multiple: boolean }) {
  const files = useChatForm((form) => own(form.inputFiles, name)) ?? [];
  const change = (chosen: File[]) => {
    const fault = faultInFiles(chosen);
    setFault(name, fault);
    if (fault) return;
    useChatForm.setState((form) => ({ inputFiles: { ...form.inputFiles, [name]: chosen } }));
  };
  const add = (added: File[]) => {
    if (multiple) change([...files, ...added]);
    else if (added.length > 1) setFault(name, `\`${name}\` takes one file`);
    else if (added.length) change(added);
  };
  const onDrag = (event: DragEvent) => {
    event.preventDefault();
    if (event.type === "drop") add([...event.dataTransfer.files]);
  };
  const label = multiple ? "Choose files" : "Choose a file";
  return (
    <fieldset className="file-input" aria-label={name} onDragOver={onDrag} onDrop={onDrag}>
      <FileChooser label={label} className="plain" multiple={multiple} onChoose={add}>
        <Upload size={14} /> {label}
      </FileChooser>
      <ChosenFiles files={files} onChange={change} />
    </fieldset>
  );
}
