/** Edits an object whose keys the user names. */
import { X } from "lucide-react";
import { resolved } from "../model/schema";
import { edit, useSchema } from "../state/editor";
import { renameAt } from "../state/renaming";
import { freeName, type Path, put } from "../text/fields";
import { isObject, namesIn, newObject } from "../text/json";
import { IconButton } from "../widgets";
import { NameControl, NodeSelect } from "./controls";
import { AddButton } from "./fieldParts";
import { type HolderProps, useValue } from "./fieldValues";
import { WhenEmpty } from "./List";
import { McpListing } from "./pickers/McpListing";
import { OfferedKeys } from "./pickers/OfferedKeys";

export function Entries({ path, label, schema, Member }: HolderProps) {
  const value = useValue(path);
  const { additionalProperties: members } = schema;
  const inner = resolved(typeof members === "object" ? members : {}, useSchema());
  const names = isObject(value) ? namesIn(value) : [];
  const hasNodeKeys = schema.format === "node-id";
  const blank = () => (inner.properties ? newObject() : (inner.enum?.[0] ?? ""));
  const add = (key: string) => edit((draft) => put(draft.raw, [...path, { key }], blank()));
  const newName = hasNodeKeys ? "" : freeName(inner.properties ? "name" : "key", new Set(names));
  return (
    <div className="list">
      {[...names.entries()].map(([index, name]) => (
        <Entry
          key={`${index} of ${names.length}`}
          holder={path}
          name={name}
          schema={inner}
          Member={Member}
          isNode={hasNodeKeys}
        />
      ))}
      <AddButton to={label} onClick={() => add(newName)} />
      <OfferedKeys path={path} from={schema["x-keys-from"]} taken={names} onAdd={add} />
      <WhenEmpty path={path} label={label} schema={schema} />
    </div>
  );
}

interface EntryNameProps {
  holder: Path;
  name: string;
  label?: string;
  /** The name is a node's id. */
  isNode?: boolean;
}

export function EntryName({ holder, name, label = "Key", isNode }: EntryNameProps) {
  const path = [...holder, { key: name }];
  const onRename = (to: string) => renameAt(path, to);
  if (isNode) return <NodeSelect label="Node" id={name} onChoose={onRename} />;
  return <NameControl path={path} name={name} label={label} onRename={onRename} />;
}

type EntryProps = Pick<HolderProps, "schema" | "Member"> & EntryNameProps;

export function Entry({ schema, Member, ...props }: EntryProps) {
  const { holder, name } = props;
  const path = [...holder, { key: name }];
  const member = <Member path={path} label={name} schema={schema} keepsEmpty />;
  const remove = (
    <IconButton
      icon={X}
      label={`Remove ${name}`}
      onClick={() => edit((draft) => put(draft.raw, path, undefined))}
    />
  );
  if (!schema.properties) {
    return (
      <div className="key-value">
        <EntryName {...props} />
        <div>{member}</div>
        {remove}
      </div>
    );
  }
  return (
    <fieldset className="entry" aria-label={name}>
      <div className="row">
        <EntryName {...props} />
        {remove}
      </div>
      {member}
      {holder[0] === "mcpServers" && <McpListing name={name} showsTools />}
    </fieldset>
  );
}
