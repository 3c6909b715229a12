import { useEffect, useRef } from "react";
import { resolved, type Schema, titleOf } from "../model/schema";
import { type Problem, useEditor, useSchema } from "../state/editor";
import { asText, get, isEmpty, type Path, spelling } from "../text/fields";
import { isObject, namesIn } from "../text/json";
import { WithCode } from "../widgets";
import { Collapsible } from "./Collapsible";
import { Entries, Entry } from "./Entries";
import type { FieldProps } from "./fieldValues";
import { isUnder, useValue } from "./fieldValues";
import { List } from "./List";
import { ProblemMessages } from "./ProblemMessages";
import { ValueControl } from "./ValueControl";

type Fields = [name: string, schema: Schema][];

export function Form({
  fields,
  path,
  required = [],
}: {
  fields: Fields;
  path: Path;
  required?: string[];
}) {
  const root = useSchema();
  const value = useValue(path);
  const shown = fields.filter(
    ([name, schema]) => !schema.doNotSuggest || !isEmpty(get(value, name)),
  );
  const main = shown.find(([, schema]) => schema.format === "template");
  return shown.map(([name, schema]) => (
    <Field
      key={name}
      path={[...path, name]}
      label={titleOf(name)}
      schema={resolved(schema, root)}
      keepsEmpty={required.includes(name)}
      isMain={name === main?.[0]}
    />
  ));
}

export function Field(props: FieldProps) {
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
    if (!revealRequest || !element.current) return;
    element.current.querySelector<HTMLElement>("textarea, input, select")?.focus();
    useEditor.setState({ revealRequest: undefined });
  }, [revealRequest]);

  if (schema.properties && (isObject(value) || isEmpty(value))) {
    const summary = isObject(value)
      ? Object.values(value).map(asText).filter(Boolean).join(", ")
      : "";
    return (
      <Collapsible title={label} summary={summary} mustOpen={problems.length > 0}>
        <ObjectFields path={path} properties={schema.properties} />
      </Collapsible>
    );
  }
  // Entries that are objects show their own problems, each beside its field.
  const hasObjectEntries =
    typeof schema.additionalProperties === "object" && schema.additionalProperties.$ref;
  const isInItem = (problem: Problem) =>
    schema.items?.$ref &&
    Array.isArray(value) &&
    value.some((item, index) => isObject(item) && isUnder(problem.path, [...path, index]));
  return (
    <div className="field" ref={element}>
      <div className="caption">
        <b>{label}</b>
        {schema.description && (
          <small>
            <WithCode text={schema.description} />
          </small>
        )}
      </div>
      <Control {...props} />
      {!hasObjectEntries && <ProblemMessages problems={problems.filter((p) => !isInItem(p))} />}
    </div>
  );
}

/** Shows an object's fields, below the problems that belong to none of them. */
export function ObjectFields({
  path,
  properties,
}: {
  path: Path;
  properties: Record<string, Schema>;
}) {
  const names = Object.keys(properties);
  const isOwn = (problem: Problem) =>
    isUnder(problem.path, path) && !names.some((name) => isUnder(problem.path, [...path, name]));
  return (
    <>
      <ProblemMessages problems={useEditor((editor) => editor.problems).filter(isOwn)} />
      <Form fields={Object.entries(properties)} path={path} />
      <UnknownFields path={path} known={names} />
    </>
  );
}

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
  // Where the schema allows it, a single string stands for a list of one.
  const isOneText = schema.allowsText && typeof value === "string";
  if (schema.type === "array" && (Array.isArray(value) || isEmpty(value) || isOneText)) {
    return <List {...props} Member={Member} schema={{ format: schema.format, ...schema.items }} />;
  }
  if (typeof schema.additionalProperties === "object" && (isObject(value) || isEmpty(value))) {
    return <Entries {...props} Member={Member} schema={schema.additionalProperties} />;
  }
  return <ValueControl {...props} />;
}

/** Edits one item of a list, or the value under one of the user's keys. */
function Member(props: FieldProps) {
  const { properties } = props.schema;
  const value = useValue(props.path);
  if (properties && (isObject(value) || isEmpty(value))) {
    return <ObjectFields path={props.path} properties={properties} />;
  }
  return <Control {...props} />;
}
