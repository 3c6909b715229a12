/** Heads a form with what is selected and the commands that apply to it. */
import { Copy, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { TypeIcon } from "../flow/nodeIcons";
import { deleteSelection, duplicateSelection } from "../state/commands";
import { IconButton } from "../widgets";

interface HeadingProps {
  title: string;
  note?: string;
  type?: string;
  canDuplicate?: boolean;
  children?: ReactNode;
}

export function Heading({ title, note, type, canDuplicate, children }: HeadingProps) {
  return (
    <header className="heading">
      {type !== undefined && <TypeIcon type={type} />}
      <div className="wide">
        <h2>{title}</h2>
        <small>{note}</small>
      </div>
      {children}
      {canDuplicate && (
        <IconButton icon={Copy} label="Duplicate" keys="Ctrl+D" onClick={duplicateSelection} />
      )}
      <IconButton icon={Trash2} label="Delete" keys="Delete" onClick={deleteSelection} />
    </header>
  );
}
