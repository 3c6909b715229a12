/** Switches a field between its rows and its raw JSON. */
import { Braces } from "lucide-react";
import { type ReactNode, useState } from "react";
import { JsonControl } from "../controls";
import { useIsUnfinished } from "../fieldParts";
import type { ControlProps } from "../fieldValues";

export function JsonSwitch({ path, label, children }: ControlProps & { children: ReactNode }) {
  const [isJson, setJson] = useState(false);
  // Unfinished JSON would be out of sight behind the rows.
  const isUnfinished = useIsUnfinished(path);
  if (isUnfinished && !isJson) setJson(true);
  return (
    <>
      <button
        type="button"
        className="add json-switch"
        aria-label={`Edit ${label} as JSON`}
        aria-pressed={isJson}
        disabled={isUnfinished}
        onClick={() => setJson(!isJson)}
      >
        <Braces size={13} /> JSON
      </button>
      {isJson ? <JsonControl path={path} label={label} /> : children}
    </>
  );
}
