/** Edits the list of a container's children, however the file gives them. */
import { ArrowUp, X } from "lucide-react";
import type { GraphNode } from "../model/nodes";
import { clearParentId } from "../model/references";
import { edit, useEditor } from "../state/editor";
import { IconButton } from "../widgets";

export function Children({ container }: { container: GraphNode }) {
  const { nodes, byKey } = useEditor((editor) => editor.graph.canvas);
  const { children } = container.entry;
  const labelOf = (id: string) => byKey.get(id)?.label ?? id;
  const change = (ids: string[]) =>
    edit((draft) => {
      draft.setChildren(draft.entryOf(container), ids);
      const removed = container.members.filter(
        ({ entry, childIndex }) => childIndex !== undefined && !ids.includes(entry.id),
      );
      for (const node of removed.filter(({ entry }) => entry.parentId === container.entry.id)) {
        clearParentId(draft.entryOf(node).raw);
      }
    });
  return (
    <div className="field children">
      <div className="caption">
        <b>Children</b>
      </div>
      {[...children.entries()].map(([index, id]) => (
        <div className="row" key={index}>
          <span className="wide">{labelOf(id)}</span>
          <IconButton
            icon={ArrowUp}
            label={`Move ${labelOf(id)} up`}
            disabled={!index}
            onClick={() => change(children.toSpliced(index, 1).toSpliced(index - 1, 0, id))}
          />
          <IconButton
            icon={X}
            label={`Remove ${labelOf(id)}`}
            onClick={() => change(children.toSpliced(index, 1))}
          />
        </div>
      ))}
      <select
        aria-label="Add a child"
        value=""
        onChange={(event) => change([...children, event.target.value])}
      >
        <option value="">Add a node that is on the canvas</option>
        {nodes
          .filter((entry) => entry.id === entry.key && entry !== container.entry)
          .map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
      </select>
    </div>
  );
}
