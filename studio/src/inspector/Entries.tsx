/** Edits an object whose keys the user names. */

import { X } from "lucide-react";
import { resolved } from "../model/schema";
import { edit, useSchema } from "../state/editor";
import { renameAt } from "../state/renaming";
import { freeName, type Path, put } from "../text/fields";
import { isObject, namesIn, newObject } from "../text/json";
import { IconButton } from "../widgets";
import { NameControl } from "./controls";
import type { HolderProps } from "./fieldValues";
import { useValue } from "./fieldValues";
import { AddButton } from "./List";

export function Entries({ path, label, schema, Member }: HolderProps) {
  const value = useValue(path);
  const inner = resolved(schema, useSchema());
  const names = isObject(value) ? namesIn(value) : [];
  const key = freeName("key", new Set(names));
  const add = () =>
    edit((draft) => put(draft.raw, [...path, { key }], inner.properties ? newObject() : ""));
  return (
    <>
      {[...names.entries()].map(([index, name]) => (
        <Entry
          key={`${index} of ${names.length}`}
          holder={path}
          name={name}
          schema={inner}
          Member={Member}
        />
      ))}
      <AddButton to={label} onClick={add} />
    </>
  );
}

type EntryProps = Pick<HolderProps, "schema" | "Member"> & { holder: Path; name: string };

export function Entry({ holder, name, schema, Member }: EntryProps) {
  const path = [...holder, { key: name }];
  return (
    <div className="entry">
      <div className="row">
        <NameControl path={path} name={name} label="Key" onRename={(to) => renameAt(path, to)} />
        <IconButton
          icon={X}
          label={`Remove ${name}`}
          onClick={() => edit((draft) => put(draft.raw, path, undefined))}
        />
      </div>
      <Member path={path} label={name} schema={schema} keepsEmpty />
    </div>
  );
}
