/** A container's children, however the file gives them. */
import { ArrowUp, X } from "lucide-react";
import type { Box } from "../model/nodes";
import { leaveParent } from "../model/references";
import { edit, useEditor } from "../state/editor";
import { IconButton } from "../widgets";

export function Children({ frame }: { frame: Box }) {
  const { nodes, byKey } = useEditor((editor) => editor.scene.canvas);
  const { children } = frame.node;
  const change = (ids: string[]) =>
    edit((draft) => {
      draft.setChildren(draft.nodeOf(frame), ids);
      const gone = frame.members.filter(
        ({ node, listedAt }) => listedAt !== undefined && !ids.includes(node.id),
      );
      for (const box of gone.filter(({ node }) => node.parentId === frame.node.id)) {
        leaveParent(draft.nodeOf(box).raw);
      }
    });
  return (
    <div className="field children">
      <div className="caption">
        <b>Children</b>
      </div>
      {[...children.entries()].map(([place, id]) => (
        <div className="row" key={place}>
          <span className="wide">{byKey.get(id)?.label ?? id}</span>
          <IconButton
            icon={ArrowUp}
            label={`Move ${id} up`}
            disabled={!place}
            onClick={() => change(children.toSpliced(place, 1).toSpliced(place - 1, 0, id))}
          />
          <IconButton
            icon={X}
            label={`Remove ${id}`}
            onClick={() => change(children.toSpliced(place, 1))}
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
          .filter((node) => node.id === node.key && node !== frame.node)
          .map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
      </select>
    </div>
  );
}
