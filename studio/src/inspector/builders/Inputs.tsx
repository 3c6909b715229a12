/** Edits the canvas's inputs, with a row for each. */
import { useState } from "react";
import { definition } from "../../model/schema";
import { edit, useEditor, useSchema } from "../../state/editor";
import { freeName, get, isEmpty, type Path, put, spelling, textAt } from "../../text/fields";
import { isObject, namesIn, newObject } from "../../text/json";
import { NumberControl, TextControl } from "../controls";
import { Entry, EntryName } from "../Entries";
import { AddButton, useUrgentNames } from "../fieldParts";
import { type HolderProps, isUnder, useValue } from "../fieldValues";
import { ProblemMessages } from "../ProblemMessages";
import { detail, FieldRow, TYPE_TITLES, TypeSelect } from "./FieldRow";
import { Choices, HAS_CHOICES, OneOfChoices, TypedValue } from "./TypedValue";
import { convertValues, typeOf } from "./typedValues";

const TITLES = { ...TYPE_TITLES, file: "File", files: "Files", "": "Any" };

export function Inputs({ path, label, Member }: HolderProps) {
  const value = useValue(path);
  const names = isObject(value) ? namesIn(value) : [];
  const [added, setAdded] = useState<number>();
  const add = () => {
    const key = freeName("input", new Set(names));
    setAdded(names.length);
    edit((draft) =>
      put(draft.raw, [...path, { key }], Object.assign(newObject(), { type: "string" })),
    );
  };
  return (
    <div className="list">
      {[...names.entries()].map(([index, name]) => {
        const props = { holder: path, name, Member };
        const key = `${index} of ${names.length}`;
        if (!isObject(get(value, { key: name }))) return <Entry key={key} {...props} schema={{}} />;
        return <InputRow key={key} {...props} isNew={index === added} />;
      })}
      <AddButton to={label} text="Add an input" onClick={add} />
    </div>
  );
}

type InputRowProps = Pick<HolderProps, "Member"> & { holder: Path; name: string; isNew: boolean };

function InputRow({ holder, name, isNew, Member }: InputRowProps) {
  const path = [...holder, { key: name }];
  const spec = useValue(path);
  const urgent = useUrgentNames(path);
  const problems = useEditor((editor) => editor.problems).filter((found) =>
    isUnder(found.path, path),
  );
  const known = Object.keys(definition("InputSpec", useSchema()).properties ?? {});
  const unknown = (isObject(spec) ? namesIn(spec) : []).filter((key) =>
    known.every((field) => spelling(spec, field) !== key),
  );
  const declared = textAt(spec, "type").trim().toLowerCase();
  const [fallback, choices] = [get(spec, "default"), get(spec, "enum")];
  const hasDefault = fallback !== undefined;
  const hasChoices = Array.isArray(choices) && choices.length > 0;
  // With no type of its own, it is edited as what it holds.
  const sample = (hasChoices ? choices[0] : fallback) ?? "";
  const [heldType] = useState(typeOf(sample));
  const type = declared || (sample === "" ? heldType : typeOf(sample));
  const isFile = type === "file" || type === "files";

  const setType = (next: string) =>
    edit((draft) => {
      put(draft.raw, [...path, "type"], next || undefined);
      convertValues(draft.raw, path, next);
    });
  const require = (isRequired: boolean) =>
    edit((draft) => {
      put(draft.raw, [...path, "required"], isRequired || hasDefault ? undefined : false);
      if (!isRequired || !hasDefault) return;
      put(draft.raw, [...path, "default"], undefined);
      draft.notice = "A required input has no default, so that was taken out.";
    });

  const at = (field: string, label: string) => ({ path: [...path, field], label });
  const has = (field: string) => !isEmpty(get(spec, field)) || urgent.has(field);
  const details = [
    detail(
      "Description",
      has("description"),
      <TextControl {...at("description", "Description")} />,
    ),
  ];
  if (HAS_CHOICES.includes(type) || has("enum")) {
    details.push(detail("Choices", has("enum"), <Choices path={[...path, "enum"]} type={type} />));
  }
  if (!isFile || hasDefault) {
    const control = hasChoices ? (
      <OneOfChoices {...at("default", "Default")} choices={[...path, "enum"]} />
    ) : (
      <TypedValue {...at("default", "Default")} type={type} placeholder="None" />
    );
    details.push(detail("Default", hasDefault || urgent.has("default"), control));
  }
  if ((type === "string" && !hasChoices) || has("maxLength")) {
    const control = <NumberControl {...at("maxLength", "Max length")} placeholder="No limit" />;
    details.push(detail("Max length", has("maxLength"), control));
  }
  return (
    <FieldRow
      name={name}
      nameControl={<EntryName holder={holder} name={name} label="Input name" />}
      typeControl={<TypeSelect type={declared} titles={TITLES} onChoose={setType} />}
      isRequired={(get(spec, "required") ?? !hasDefault) === true}
      onRequire={require}
      onRemove={() => edit((draft) => put(draft.raw, path, undefined))}
      details={details}
      isNew={isNew}
    >
      {unknown.map((key) => (
        <Entry key={key} holder={path} name={key} schema={{}} Member={Member} />
      ))}
      <ProblemMessages problems={problems} />
    </FieldRow>
  );
}
