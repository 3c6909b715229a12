/** Edits a JSON Schema as rows of fields, which may hold fields in turn. */
import { useRef, useState } from "react";
import { edit } from "../../state/editor";
import { renameAt } from "../../state/renaming";
import { freeName, get, isEmpty, type Path, put, textsAt } from "../../text/fields";
import { copy, isObject, type Json, namesIn } from "../../text/json";
import { JsonControl, NameControl, TextControl } from "../controls";
import { AddButton } from "../fieldParts";
import { type FieldProps, shownAt, useValue, valueAt, write } from "../fieldValues";
import { detail, FieldRow, TYPE_TITLES, TypeSelect } from "./FieldRow";
import {
  addField,
  LIST_OF,
  OTHER_SHAPE,
  otherKeywords,
  removeMentions,
  setRequired,
  setShape,
  shapeOf,
  typeIn,
} from "./schemaEdits";
import { Choices, HAS_CHOICES } from "./TypedValue";

const { array: _, ...SINGLE_SHAPES } = TYPE_TITLES;
const LIST_SHAPES = {
  [`${LIST_OF}string`]: "List of texts",
  [`${LIST_OF}integer`]: "List of integers",
  [`${LIST_OF}number`]: "List of numbers",
  [`${LIST_OF}boolean`]: "List of booleans",
  [`${LIST_OF}object`]: "List of objects",
  [`${LIST_OF}array`]: "List of lists",
  [LIST_OF]: "List of anything",
};
const SHAPES = { ...SINGLE_SHAPES, ...LIST_SHAPES, "": "Any" };

export function SchemaBuilder({ path, label, schema }: FieldProps) {
  const value = useValue(path);
  const shape = isEmpty(value) ? "" : shapeOf(value);
  const isObjectOnly = schema["x-control"] === "fields" && ["", "object"].includes(shape);
  const changeShape = useShapeChanger(path);
  const choose = (next: string) => (next ? changeShape(next) : write(path, undefined));
  return (
    <>
      {!isObjectOnly && !isEmpty(value) && (
        <ShapeSelect
          path={path}
          label={`Type of ${label}`}
          titles={{ "": "None", object: "Object with fields", ...LIST_SHAPES }}
          onChoose={choose}
        />
      )}
      {isEmpty(value) || shape === "object" ? (
        <FieldRows path={path} label={label} isRoot />
      ) : (
        <Contents path={path} label={label} />
      )}
      {isEmpty(value) && !isObjectOnly && (
        <button type="button" className="add or-list" onClick={() => choose(`${LIST_OF}string`)}>
          Make it a list
        </button>
      )}
      {shape === `${LIST_OF}string` && <ChoicesOf path={path} />}
      <KeptKeywords path={path} />
    </>
  );
}

function ChoicesOf({ path }: { path: Path }) {
  return detail("Choices", true, <Choices path={[...path, "items", "enum"]} type="string" />)
    .element;
}

/**
 * Changes in a row each start from the schema as it was before the first. So going through the
 * types with the arrow keys loses neither fields nor choices.
 */
function useShapeChanger(path: Path) {
  const last = useRef<{ original: Json | undefined; result: string }>(undefined);
  return (shape: string) => {
    const original = last.current?.result === shownAt(path) ? last.current.original : valueAt(path);
    edit((draft) => {
      if (isObject(original)) put(draft.raw, path, copy(original));
      setShape(draft.raw, path, shape);
    });
    last.current = { original, result: shownAt(path) };
  };
}

interface ShapeSelectProps {
  path: Path;
  label?: string;
  titles?: Record<string, string>;
  onChoose?: (shape: string) => void;
}

function ShapeSelect({ path, label, titles = SHAPES, onChoose }: ShapeSelectProps) {
  const shape = shapeOf(useValue(path));
  const changeShape = useShapeChanger(path);
  const other = shape.endsWith(OTHER_SHAPE) && {
    [shape]: shape === OTHER_SHAPE ? "As in its JSON" : "List, as in its JSON",
  };
  return (
    <TypeSelect
      label={label}
      type={shape}
      titles={{ ...titles, ...other }}
      onChoose={onChoose ?? changeShape}
    />
  );
}

/** Shows what an object or a list holds. */
function Contents({ path, label }: { path: Path; label: string }) {
  const shape = shapeOf(useValue(path));
  const items = [...path, "items"];
  if (shape.endsWith(OTHER_SHAPE))
    return <JsonControl path={path} label={`Schema of ${label}`} keepsEmpty />;
  if (shape === "object") return <FieldRows path={path} label={label} />;
  if (shape === `${LIST_OF}object`) return <FieldRows path={items} label={label} />;
  if (shape !== `${LIST_OF}array`) return null;
  return (
    <>
      {
        detail(
          "Each is a",
          true,
          <ShapeSelect path={items} label={`Items of ${label}`} titles={LIST_SHAPES} />,
        ).element
      }
      <Contents path={items} label={label} />
    </>
  );
}

function KeptKeywords({ path }: { path: Path }) {
  const value = useValue(path);
  const names = [...otherKeywords(value), ...otherKeywords(get(value, "items"))];
  if (!names.length || shapeOf(value).endsWith(OTHER_SHAPE)) return null;
  return <small className="kept">Also in its JSON: {[...new Set(names)].join(", ")}</small>;
}

function FieldRows({ path, label, isRoot }: { path: Path; label: string; isRoot?: boolean }) {
  const properties = useValue([...path, "properties"]);
  const names = isObject(properties) ? namesIn(properties) : [];
  const [added, setAdded] = useState<number>();
  const add = () => {
    setAdded(names.length);
    edit((draft) => addField(draft.raw, path, freeName("field", new Set(names))));
  };
  const remove = (name: string) =>
    edit((draft) => {
      removeMentions(draft.raw, path, name);
      put(draft.raw, [...path, "properties", { key: name }], undefined);
      // With its last field gone, a schema that says nothing else is no longer wanted.
      const rest = Object.keys(get(draft.raw, ...path) ?? {});
      if (isRoot && rest.join() === "type") put(draft.raw, path, undefined);
    });
  return (
    <div className="list">
      {[...names.entries()].map(([index, name]) => (
        <PropertyRow
          key={`${index} of ${names.length}`}
          holder={path}
          name={name}
          isNew={index === added}
          onRemove={() => remove(name)}
        />
      ))}
      <AddButton to={label} text="Add a field" onClick={add} />
    </div>
  );
}

function PropertyRow(props: { holder: Path; name: string; isNew: boolean; onRemove: () => void }) {
  const { holder, name } = props;
  const path = [...holder, "properties", { key: name }];
  const value = useValue(path);
  const required = textsAt(useValue(holder), "required");
  const onRename = (to: string) => renameAt(path, to);
  // The choices of a list are those of its items.
  const valuePath = typeIn(value) === "array" ? [...path, "items"] : path;
  const type = typeIn(useValue(valuePath));
  const hasChoices = !isEmpty(useValue([...valuePath, "enum"]));
  const description = <TextControl path={[...path, "description"]} label="Description" />;
  const details = [detail("Description", !isEmpty(get(value, "description")), description)];
  if (HAS_CHOICES.includes(type) || hasChoices) {
    details.push(
      detail("Choices", hasChoices, <Choices path={[...valuePath, "enum"]} type={type} />),
    );
  }
  return (
    <FieldRow
      {...props}
      nameControl={<NameControl path={path} name={name} label="Field name" onRename={onRename} />}
      typeControl={<ShapeSelect path={path} />}
      isRequired={required.includes(name)}
      onRequire={(isRequired) => edit((draft) => setRequired(draft.raw, holder, name, isRequired))}
      details={details}
    >
      <KeptKeywords path={path} />
      <Contents path={path} label={name} />
    </FieldRow>
  );
}
