/** Builds forms from the JSON Schema, so that a new field needs no code here. */
import { ArrowUp, Braces, Plus, Type, X } from "lucide-react";
import { type MouseEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { EditRefused } from "../model/draft";
import { resolved, type Schema, titleOf } from "../model/schema";
import { edit, type Problem, useEditor, useSchema } from "../state/editor";
import { asText, freeName, get, isEmpty, type Path, put, spelling } from "../text/fields";
import {
  isObject,
  type Json,
  type JsonObject,
  namesIn,
  newObject,
  rename,
  typed,
} from "../text/json";
import { IconButton, WithCode } from "../widgets";
import {
  ChoiceControl,
  JsonControl,
  NameControl,
  NodeControl,
  NumberControl,
  TextControl,
} from "./controls";
import { type ControlProps, isUnder, shownAt, useValue, write } from "./fieldValues";
import { PromptEditor } from "./PromptEditor";
import { TemplateControl, templateFormOf } from "./TemplateControl";

type Fields = [name: string, schema: Schema][];

export function ProblemMessages({ problems }: { problems: Problem[] }) {
  return problems.map(({ code, severity, message, hint, path, file }) => (
    <p
      className="problem-message"
      data-severity={severity}
      key={`${code} ${path} ${file} ${message}`}
    >
      <WithCode text={path ? message : `${file}: ${message}`} />
      <span>
        <WithCode text={hint} />
      </span>
    </p>
  ));
}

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

type FieldProps = ControlProps & { schema: Schema; isMain?: boolean };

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
function ObjectFields({ path, properties }: { path: Path; properties: Record<string, Schema> }) {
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

export function Collapsible(props: {
  title: string;
  summary?: string;
  mustOpen: boolean;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(false);
  if (props.mustOpen && !isOpen) setOpen(true);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {props.title} <small>{props.summary}</small>
      </summary>
      {isOpen && props.children}
    </details>
  );
}

/** Shows fields that the schema does not have. They stay in the file until they are removed. */
export function UnknownFields({ path, known }: { path: Path; known: string[] }) {
  const value = useValue(path);
  const spelt = new Set(known.map((name) => spelling(value, name)));
  const names = isObject(value) ? namesIn(value).filter((name) => !spelt.has(name)) : [];
  return names.map((name) => <Entry key={name} holder={path} name={name} schema={{}} />);
}

/** Picks the control for a field. A value of the wrong shape is edited as JSON. */
function Control({ schema, isMain, ...props }: FieldProps) {
  const value = useValue(props.path);
  const fallback = isEmpty(schema.default) ? "" : asText(schema.default);
  const given = { ...props, placeholder: fallback };
  // Where the schema allows it, a single string stands for a list of one.
  const isOneText = schema.allowsText && typeof value === "string";
  if (schema.type === "array" && (Array.isArray(value) || isEmpty(value) || isOneText)) {
    return <List {...props} schema={{ format: schema.format, ...schema.items }} />;
  }
  if (typeof schema.additionalProperties === "object" && (isObject(value) || isEmpty(value))) {
    return <Entries {...props} schema={schema.additionalProperties} />;
  }
  if (!schema.type && schema.format !== "expression")
    return <AnyValue {...props} schema={schema} />;
  if (schema.format === "template" && schema.type === "string" && templateFormOf(value)) {
    return <TemplateControl {...given} isMain={isMain} />;
  }
  if (["array", "object"].includes(schema.type ?? "") || (value && typeof value === "object")) {
    return <JsonControl {...props} />;
  }
  if (schema.format === "expression") return <PromptEditor {...given} language="expression" />;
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

/** After a click, this button focuses the new row, which comes right before it. */
function AddButton({ to, onClick }: { to: string; onClick: () => void }) {
  const add = ({ currentTarget }: MouseEvent) => {
    flushSync(onClick);
    const field =
      currentTarget.previousElementSibling?.querySelector<HTMLElement>("input, textarea, select");
    field?.focus();
    if (field instanceof HTMLInputElement) field.select();
  };
  return (
    <button type="button" className="add" aria-label={`Add to ${to}`} onClick={add}>
      <Plus size={13} /> Add
    </button>
  );
}

function List({ path, label, schema }: FieldProps) {
  const value = useValue(path);
  const inner = resolved(schema, useSchema());
  const blank = () => (inner.properties ? newObject() : "");
  const change = (index: number, item: Json | undefined) =>
    edit((draft) => put(draft.raw, [...path, index], item));
  const moveUp = (index: number) =>
    edit((draft) => {
      const list = get(draft.raw, ...path) as Json[];
      list.splice(index - 1, 0, ...list.splice(index, 1));
    });
  if (typeof value === "string") {
    return (
      <>
        <Control path={path} label={`${label} 1`} schema={inner} />
        <AddButton to={label} onClick={() => write(path, value ? [value, blank()] : [blank()])} />
      </>
    );
  }
  const items = Array.isArray(value) ? value : [];
  return (
    <>
      {[...items.keys()].map((index) => (
        <div className="row" key={index}>
          {inner.properties && isObject(items[index]) ? (
            <fieldset className="wide entry" aria-label={`${label} ${index + 1}`}>
              <ObjectFields path={[...path, index]} properties={inner.properties} />
            </fieldset>
          ) : (
            <div className="wide">
              <Control
                path={[...path, index]}
                label={`${label} ${index + 1}`}
                schema={inner}
                keepsEmpty
              />
            </div>
          )}
          <IconButton
            icon={ArrowUp}
            label="Move up"
            disabled={!index}
            onClick={() => moveUp(index)}
          />
          <IconButton icon={X} label="Remove" onClick={() => change(index, undefined)} />
        </div>
      ))}
      <AddButton to={label} onClick={() => change(items.length, blank())} />
    </>
  );
}

function Entries({ path, label, schema }: FieldProps) {
  const value = useValue(path);
  const inner = resolved(schema, useSchema());
  const names = isObject(value) ? namesIn(value) : [];
  const key = freeName("key", new Set(names));
  const add = () =>
    edit((draft) => put(draft.raw, [...path, { key }], inner.properties ? newObject() : ""));
  return (
    <>
      {[...names.entries()].map(([index, name]) => (
        <Entry key={`${index} of ${names.length}`} holder={path} name={name} schema={inner} />
      ))}
      <AddButton to={label} onClick={add} />
    </>
  );
}

function Entry({ holder, name, schema }: { holder: Path; name: string; schema: Schema }) {
  const path = [...holder, { key: name }];
  const onRename = (to: string) =>
    edit((draft) => {
      const object = get(draft.raw, ...holder) as JsonObject;
      if (!to) throw new EditRefused("It needs a name.");
      if (to in object) throw new EditRefused(`There is a \`${to}\` already.`);
      rename(object, name, to);
    });
  return (
    <div className="entry">
      <div className="row">
        <NameControl name={name} label="Key" onRename={onRename} />
        <IconButton
          icon={X}
          label={`Remove ${name}`}
          onClick={() => edit((draft) => put(draft.raw, path, undefined))}
        />
      </div>
      {schema.properties ? (
        <ObjectFields path={path} properties={schema.properties} />
      ) : (
        <Control path={path} label={name} schema={schema} keepsEmpty />
      )}
    </div>
  );
}
