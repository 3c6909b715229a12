/** Lists the node types that the server offers, to be clicked or dragged onto the canvas. */
import { useMemo } from "react";
import { nodeTypes, titleOf } from "../model/schema";
import { useSchema } from "../state/editor";
import { TypeIcon } from "./nodeIcons";

export const DRAGGED_TYPE = "application/x-canvasc-node";

export function Palette({ onPick, label }: { onPick: (type: string) => void; label: string }) {
  const schema = useSchema();
  const types = useMemo(() => nodeTypes(schema), [schema]);
  const groups = [...new Set(types.map(({ group }) => group))];
  return (
    <nav className="palette" aria-label={label}>
      {groups.map((group) => (
        <section key={group}>
          <h2>{group}</h2>
          {types
            .filter((nodeType) => nodeType.group === group)
            .map(({ type, description }) => (
              <button
                key={type}
                type="button"
                title={`${titleOf(type)}: ${description}`}
                aria-label={titleOf(type)}
                draggable
                onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, type)}
                onClick={() => onPick(type)}
              >
                <TypeIcon type={type} />
                <span>{titleOf(type)}</span>
              </button>
            ))}
        </section>
      ))}
    </nav>
  );
}
