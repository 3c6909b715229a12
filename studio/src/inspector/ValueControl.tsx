/** Picks the control for a value that is edited as a whole. */

import { Braces, Type } from "lucide-react";
import { useState } from "react";
import { namesKey } from "../state/renaming";
import { asText, isEmpty } from "../text/fields";
import { type Json, typed } from "../text/json";
import { IconButton } from "../widgets";
import { ChoiceControl, JsonControl, NodeControl, NumberControl, TextControl } from "./controls";
import type { FieldProps } from "./fieldValues";
import { shownAt, useValue, write } from "./fieldValues";
import { KeyControl } from "./KeyControl";
import { PromptEditor } from "./PromptEditor";
import { TemplateControl, templateFormOf } from "./TemplateControl";

/** A value of the wrong shape is edited as JSON. */
export function ValueControl({ schema, isMain, ...props }: FieldProps) {
  const value = useValue(props.path);
  const fallback = isEmpty(schema.default) ? "" : asText(schema.default);
  const given = { ...props, placeholder: fallback };
  if (!schema.type && schema.format !== "expression")
    return <AnyValue {...props} schema={schema} />;
  if (schema.format === "template" && schema.type === "string" && templateFormOf(value)) {
    return <TemplateControl {...given} isMain={isMain} />;
  }
  if (["array", "object"].includes(schema.type ?? "") || (value && typeof value === "object")) {
    return <JsonControl {...props} />;
  }
  if (schema.format === "expression") return <PromptEditor {...given} language="expression" />;
  if (namesKey(props.path)) return <KeyControl {...given} />;
  if (schema.format === "node-id") return <NodeControl {...props} />;
  if (schema.enum || schema.type === "boolean") {
    const options = (schema.enum ?? [true, false]).map((item): [Json, string] => [
      item,
      String(item),
    ]);
    return (
      <ChoiceControl
        {...props}
        options={options}
        placeholder={fallback && `${fallback} (default)`}
      />
    );
  }
  if (schema.type === "string") return <TextControl {...given} examples={schema.examples} />;
  return <NumberControl {...given} />;
}

/** Edits a value of any type: text as it is, and anything else as JSON. */
function AnyValue({ schema, ...props }: FieldProps) {
  const value = useValue(props.path);
  const [wantsJson, setWantsJson] = useState(false);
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
  const text =
    schema.format === "template" ? (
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
