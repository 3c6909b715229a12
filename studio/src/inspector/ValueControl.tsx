/** Picks the control for a value that is edited as a whole. */

import { Braces, Type } from "lucide-react";
import { useState } from "react";
import type { Schema } from "../model/schema";
import { namesKey } from "../state/renaming";
import { asText, isEmpty, plain } from "../text/fields";
import { type Json, typed } from "../text/json";
import { IconButton } from "../widgets";
import { ChoiceControl, JsonControl, NodeControl, NumberControl, TextControl } from "./controls";
import { useIsUnfinished } from "./fieldParts";
import { type FieldProps, shownAt, useValue, write } from "./fieldValues";
import { KeyControl } from "./KeyControl";
import { PromptEditor } from "./PromptEditor";
import { Picker } from "./pickers/Picker";
import { TemplateControl, templateFormOf } from "./TemplateControl";

/** Tells whether the control is small enough to stand beside its caption. */
export function isShort(schema: Schema, value: Json | undefined): boolean {
  if (value && typeof value === "object") return false;
  if (schema.type !== "string") return ["integer", "number", "boolean"].includes(schema.type ?? "");
  return Boolean(
    schema.enum || schema.format === "node-id" || /(key|variable)$/.test(schema.title ?? ""),
  );
}

/** A value of the wrong shape is edited as JSON. */
export function ValueControl({ schema, isMain, argumentsField, ...props }: FieldProps) {
  const value = useValue(props.path);
  const fallback = isEmpty(schema.default) ? "" : asText(schema.default);
  const given = { placeholder: fallback, ...props };
  if (!schema.type && schema.format !== "expression")
    return <AnyValue {...props} schema={schema} />;
  if (schema.format === "template" && schema.type === "string" && templateFormOf(value)) {
    return <TemplateControl {...given} isMain={isMain} />;
  }
  if (["array", "object"].includes(schema.type ?? "") || (value && typeof value === "object")) {
    return <JsonControl {...props} />;
  }
  if (schema["x-picker"])
    return <Picker {...props} schema={schema} argumentsField={argumentsField} />;
  if (schema.format === "expression") return <PromptEditor {...given} language="expression" />;
  if (namesKey(props.path)) return <KeyControl {...given} />;
  if (schema.format === "node-id") return <NodeControl {...props} />;
  if (schema.type === "boolean" && (isEmpty(value) || typeof value === "boolean")) {
    return (
      <input
        type="checkbox"
        data-path={JSON.stringify(plain(props.path))}
        aria-label={props.label}
        checked={Boolean(isEmpty(value) ? schema.default : value)}
        onChange={({ target: { checked } }) =>
          write(props.path, checked === schema.default ? undefined : checked)
        }
      />
    );
  }
  if (schema.enum || schema.type === "boolean") {
    const labelOf = (item: Json) => schema["x-labels"]?.[String(item)] ?? String(item);
    const options = (schema.enum ?? [true, false]).map((item): [Json, string] => [
      item,
      labelOf(item),
    ]);
    const unnamed = props.keepsEmpty ? "" : "Default";
    const placeholder = fallback ? `${labelOf(fallback)} (default)` : unnamed;
    return <ChoiceControl {...props} options={options} placeholder={placeholder} />;
  }
  if (schema.type === "string") return <TextControl {...given} examples={schema.examples} />;
  return <NumberControl {...given} />;
}

/** Edits a value of any type: text as it is, and anything else as JSON. */
function AnyValue({ schema, ...props }: FieldProps) {
  const value = useValue(props.path);
  const [wantsJson, setWantsJson] = useState(false);
  if (useIsUnfinished(props.path) && !wantsJson) setWantsJson(true);
  const isTemplate = schema.format === "template";
  if (isTemplate && !wantsJson && (templateFormOf(value) ?? "text") !== "text") {
    return <TemplateControl {...props} />;
  }
  const isText = !wantsJson && (value === undefined || typeof value === "string");
  const toggle = () => {
    setWantsJson(isText);
    if (value === undefined) return;
    try {
      write(props.path, isText ? typed(value as string) : shownAt(props.path));
    } catch {
      // The text is not valid JSON, so it stays a string.
    }
  };
  const text = isTemplate ? (
    <PromptEditor {...props} language="template" />
  ) : (
    <TextControl {...props} />
  );
  return (
    <div className="row">
      <div className="wide">{isText ? text : <JsonControl {...props} />}</div>
      <IconButton
        icon={isText ? Braces : Type}
        label={isText ? "Give it as JSON" : "Give it as text"}
        onClick={toggle}
      />
    </div>
  );
}
