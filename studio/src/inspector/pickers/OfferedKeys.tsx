/** Offers the parameters of a function, a tool or a subflow that have no row yet. */
import type { Path } from "../../text/fields";
import { useCatalogs } from "./catalogs";
import { parametersOf } from "./options";

interface OfferedKeysProps {
  path: Path;
  /** This is the field of the same object that names what has the parameters. */
  from: string | undefined;
  taken: string[];
  onAdd: (name: string) => void;
}

export function OfferedKeys({ path, from, taken, onAdd }: OfferedKeysProps) {
  const catalogs = useCatalogs();
  const parameters = from ? parametersOf(path.slice(0, -1), from, catalogs) : [];
  const offered = parameters.filter(({ name }) => !taken.includes(name));
  if (!offered.length) return null;
  return (
    <div className="chips offered">
      {offered.map(({ name, note, isRequired }) => (
        <button
          key={name}
          type="button"
          aria-label={`Add ${name}`}
          title={[isRequired ? "Required" : "Optional", note].filter(Boolean).join(". ")}
          onClick={() => onAdd(name)}
        >
          + {name}
        </button>
      ))}
    </div>
  );
}
