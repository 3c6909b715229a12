/** Builds forms from the JSON Schema, so that a new field needs no code here. */
import { Fragment, type ReactNode, useEffect, useRef, useState } from "react";
import { resolved, type Schema, titleOf } from "../model/schema";
import { type Problem, useEditor, useSchema } from "../state/editor";
import { get, isEmpty, type Path, spelling } from "../text/fields";
import { isObject, type Json, namesIn } from "../text/json";
import { Alternatives } from "./Alternatives";
import { Inputs } from "./builders/Inputs";
import { JsonSwitch } from "./builders/JsonSwitch";
import { SchemaBuilder } from "./builders/SchemaBuilder";
import { Entries, Entry } from "./Entries";
import { Caption, type Foldable, Section, useUrgentNames } from "./fieldParts";
import {
  alternativesTo,
  applies,
  chosenAmong,
  type Fields,
  fieldsLostWith,
  isSet,
  meetsConditions,
} from "./fieldRules";
import { type FieldProps, isUnder, useValue } from "./fieldValues";
import { List } from "./List";
import { ProblemMessages } from "./ProblemMessages";
import { McpListings } from "./pickers/McpListing";
import { templateFormOf } from "./TemplateControl";
import { isShort, ValueControl } from "./ValueControl";

interface FormProps {
  fields: Fields;
  path: Path;
  required?: string[];
  /** The conditions of `x-only-if` may ask for these, beside the object's own fields. */
  facts?: Record<string, boolean>;
  /** These come after the common fields, and before the folded ones. */
  children?: ReactNode;
  /** These end the last section. */
  lastItems?: Foldable[];
  /** Its first template is given room, and shows at once which keys it can read. */
  hasMain?: boolean;
}

export function Form({ path, required = [], children, lastItems = [], ...props }: FormProps) {
  const root = useSchema();
  const object = useValue(path);
  const urgent = useUrgentNames(path);
  const fields: Fields = props.fields.map(([name, schema]) => [name, resolved(schema, root)]);
  const [choices, choose] = useChoices(fields, object);
  const form = { object, fields, facts: props.facts ?? {}, chosen: Object.values(choices) };
  // A field that does not apply is still shown while it is being cleared.
  const [focused, setFocused] = useState<string>();
  const isPinned = (name: string, schema: Schema) =>
    isSet(get(object, name), schema) || urgent.has(name) || urgent.has(spelling(object, name));
  const isInUse = (name: string) => name === focused && get(object, name) !== undefined;
  const shown = fields.filter(
    (field) => applies(field, form) || isPinned(...field) || isInUse(field[0]),
  );
  const main = shown.find(([, schema]) => schema.format === "template" && schema.type === "string");

  const itemFor = ([name, schema]: Fields[0]): Foldable => {
    const title = schema.title ?? titleOf(name);
    const element = (
      <Field
        key={name}
        path={[...path, name]}
        label={title}
        schema={schema}
        keepsEmpty={required.includes(name)}
        isMain={props.hasMain && name === main?.[0] && !schema["x-section"]}
        argumentsField={fields.find(([, other]) => other["x-keys-from"] === name)?.[0]}
        onFocus={() => setFocused(name)}
      />
    );
    return { name, title, isPinned: isPinned(name, schema), element };
  };
  const elementsFor = (some: Fields) =>
    shown.filter((field) => some.includes(field)).map((field) => itemFor(field).element);

  // A group of alternatives stands in the place of its first field.
  const common = fields.map((field) => {
    const [name, schema] = field;
    const group = alternativesTo(schema, fields);
    if (schema["x-section"] || (group.length && group[0] !== field)) return null;
    if (!group.length) return elementsFor([field])[0];
    const title = schema["x-one-of"]?.group as string;
    const hasChoice = meetsConditions(schema, form) || elementsFor(group).length > 0;
    return (
      <Fragment key={name}>
        {hasChoice && (
          <Alternatives
            path={path}
            group={group}
            chosen={choices[title] as string}
            fieldsLostWith={(other) => fieldsLostWith(other, group, form)}
            onChoose={(other) => choose({ ...choices, [title]: other })}
          />
        )}
        {elementsFor(group)}
      </Fragment>
    );
  });
  const sections = root["x-sections"] ?? [];
  return (
    <>
      {common}
      {children}
      {sections.map((title) => (
        <Section
          key={title}
          title={title}
          items={[
            ...shown.filter(([, schema]) => schema["x-section"] === title).map(itemFor),
            ...(title === sections.at(-1) ? lastItems : []),
          ]}
        />
      ))}
    </>
  );
}

/** Returns the field that is in use in each group of alternatives. It stays when it is cleared. */
function useChoices(fields: Fields, object: Json | undefined) {
  const [last, setLast] = useState<Record<string, string>>({});
  const choices: Record<string, string> = {};
  for (const [, schema] of fields) {
    const title = schema["x-one-of"]?.group;
    if (title) choices[title] ??= chosenAmong(alternativesTo(schema, fields), object, last[title]);
  }
  if (JSON.stringify(choices) !== JSON.stringify(last)) setLast(choices);
  return [choices, setLast] as const;
}

export function Field(props: FieldProps & { onFocus?: () => void }) {
  const { onFocus, ...control } = props;
  const { path, label, schema } = props;
  const value = useValue(path);
  const problems = useEditor((editor) => editor.problems).filter((problem) =>
    isUnder(problem.path, path),
  );
  const revealRequest = useEditor((editor) =>
    isUnder(editor.revealRequest?.path, path) ? editor.revealRequest : undefined,
  );
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // A field inside this one may have taken the request already.
    if (!revealRequest || !element.current || !useEditor.getState().revealRequest) return;
    element.current.querySelector<HTMLElement>("textarea, input, select")?.focus();
    useEditor.setState({ revealRequest: undefined });
  }, [revealRequest]);

  if (schema.properties && (isObject(value) || isEmpty(value))) {
    return <ObjectField {...control} />;
  }
  // Members that are objects show their own problems, each beside its field.
  const members = schema.items ?? schema.additionalProperties;
  const isInMember = ({ path: found }: Problem) => {
    const step = found?.[path.length];
    if (typeof members !== "object" || !members.$ref || step === undefined) return false;
    return isObject(get(value, typeof step === "number" ? step : { key: step }));
  };
  return (
    <div
      className="field"
      ref={element}
      data-inline={isShort(schema, value) || undefined}
      data-control={schema["x-control"]}
      onFocusCapture={onFocus}
    >
      <Caption title={label} note={schema.description} />
      <Control {...control} />
      <ProblemMessages problems={problems.filter((problem) => !isInMember(problem))} />
    </div>
  );
}

/** Shows a field that is an object: a model, a wrapper around one field, or else a section. */
function ObjectField({ path, label, schema }: FieldProps) {
  const value = useValue(path);
  const urgent = useUrgentNames(path);
  const root = useSchema();
  const fields = Object.entries(schema.properties ?? {});
  if (fields.length === 1) return <ObjectFields path={path} schema={schema} />;
  if (schema.properties?.model) {
    return (
      <fieldset className="field" aria-label={`${label} and its settings`}>
        {label !== "Model" && <Caption title={label} note={schema.description} />}
        <ObjectFields path={path} schema={schema} />
      </fieldset>
    );
  }
  const items = fields.map(([name, inner]) => {
    const title = inner.title ?? titleOf(name);
    const field = { path: [...path, name], label: title, schema: resolved(inner, root) };
    const isPinned = !isEmpty(get(value, name)) || urgent.has(spelling(value, name));
    return { name, title, isPinned, element: <Field key={name} {...field} /> };
  });
  return (
    <>
      <OwnProblems path={path} names={fields.map(([name]) => name)} />
      <Section title={label} items={items} />
      <UnknownFields path={path} known={fields.map(([name]) => name)} />
    </>
  );
}

/** Shows the problems of an object that belong to none of its fields. */
function OwnProblems({ path, names }: { path: Path; names: string[] }) {
  const isOwn = (problem: Problem) =>
    isUnder(problem.path, path) && !names.some((name) => isUnder(problem.path, [...path, name]));
  return <ProblemMessages problems={useEditor((editor) => editor.problems).filter(isOwn)} />;
}

function ObjectFields({ path, schema }: { path: Path; schema: Schema }) {
  const only = schema["x-only-fields"];
  const fields: Fields = Object.entries(schema.properties ?? {}).map(([name, inner]) => [
    name,
    !only || only.includes(name) ? inner : { ...inner, doNotSuggest: true },
  ]);
  const names = fields.map(([name]) => name);
  // A provider and a model share one row.
  const paired = fields.filter(([, inner]) =>
    ["provider", "model"].includes(inner["x-picker"] ?? ""),
  );
  return (
    <>
      {paired.length > 0 && (
        <div className="pair model">
          {paired.map(([name, inner]) => (
            <Field
              key={name}
              path={[...path, name]}
              label={inner.title as string}
              schema={{ ...inner, description: undefined }}
            />
          ))}
        </div>
      )}
      <Form
        fields={fields.map((field) => (paired.includes(field) ? withoutControl(field) : field))}
        path={path}
        required={schema.required}
      >
        <OwnProblems path={path} names={names} />
        <UnknownFields path={path} known={names} />
      </Form>
    </>
  );
}

/** A field in a section that no form has is not shown, and conditions can still ask for it. */
const withoutControl = ([name, schema]: Fields[0]): Fields[0] => [
  name,
  { ...schema, "x-section": "none" },
];

/** Shows fields that the schema does not have. They stay in the file until they are removed. */
export function UnknownFields({ path, known }: { path: Path; known: string[] }) {
  const value = useValue(path);
  const spelt = new Set(known.map((name) => spelling(value, name)));
  const names = isObject(value) ? namesIn(value).filter((name) => !spelt.has(name)) : [];
  return names.map((name) => (
    <Entry key={name} holder={path} name={name} schema={{}} Member={Member} />
  ));
}

function Control(props: FieldProps) {
  const { schema } = props;
  const value = useValue(props.path);
  const isObjectLike = isObject(value) || isEmpty(value);
  const control = schema["x-control"];
  if ((control === "schema" || control === "fields") && isObjectLike) {
    return (
      <JsonSwitch {...props}>
        <SchemaBuilder {...props} />
      </JsonSwitch>
    );
  }
  if (control === "inputs" && isObjectLike) return <Inputs {...props} Member={Member} />;
  if (control === "json-body") {
    const rows = <Entries {...props} Member={Member} schema={TEMPLATE_ENTRIES} />;
    const hasRows = isEmpty(value) || (isObject(value) && !templateFormOf(value));
    return <JsonSwitch {...props}>{hasRows ? rows : <ValueControl {...props} />}</JsonSwitch>;
  }
  // Where the schema allows it, a single string stands for a list of one.
  const isOneText = schema.allowsText && typeof value === "string";
  if (schema.type === "array" && (Array.isArray(value) || isEmpty(value) || isOneText)) {
    return (
      <>
        <List {...props} Member={Member} />
        {schema["x-picker"] === "tool" && <McpListings />}
      </>
    );
  }
  if (schema.type === "object" && isObjectLike) return <Entries {...props} Member={Member} />;
  return <ValueControl {...props} />;
}

const TEMPLATE_ENTRIES: Schema = { additionalProperties: { format: "template" } };

/** Edits one item of a list, or the value under one of the user's keys. */
function Member(props: FieldProps) {
  const value = useValue(props.path);
  if (props.schema.properties && (isObject(value) || isEmpty(value))) {
    return <ObjectFields path={props.path} schema={props.schema} />;
  }
  return <Control {...props} />;
}
