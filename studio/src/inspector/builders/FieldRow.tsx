/** Shows one field of a schema, or one input: a row, above details that fold away while unset. */
import { ChevronRight, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "../../widgets";
import { Caption, Checkbox, type Foldable, useUnfolded } from "../fieldParts";

export const TYPE_TITLES: Record<string, string> = {
  string: "Text",
  integer: "Integer",
  number: "Number",
  boolean: "Boolean",
  object: "Object",
  array: "List",
};

interface TypeSelectProps {
  label?: string;
  type: string;
  titles: Record<string, string>;
  onChoose: (type: string) => void;
}

export function TypeSelect({ label = "Type", type, titles, onChoose }: TypeSelectProps) {
  // A type that is not offered is still shown, so that it is not changed unseen.
  const options = Object.hasOwn(titles, type) ? titles : { ...titles, [type]: type };
  return (
    <select aria-label={label} value={type} onChange={(event) => onChoose(event.target.value)}>
      {Object.entries(options).map(([value, title]) => (
        <option key={value} value={value}>
          {title}
        </option>
      ))}
    </select>
  );
}

export function detail(title: string, isPinned: boolean, control: ReactNode): Foldable {
  const element = (
    <div className="detail" key={title}>
      <Caption title={title} />
      <div>{control}</div>
    </div>
  );
  return { name: title, title, isPinned, element };
}

interface FieldRowProps {
  name: string;
  nameControl: ReactNode;
  typeControl: ReactNode;
  isRequired: boolean;
  onRequire: (isRequired: boolean) => void;
  onRemove: () => void;
  details: Foldable[];
  /** A new row starts with its details open. */
  isNew: boolean;
  children?: ReactNode;
}

export function FieldRow(props: FieldRowProps) {
  const { name } = props;
  const [isOpen, setOpen] = useState(props.isNew);
  const shown = useUnfolded(props.details, isOpen);
  return (
    <fieldset className="entry field-row" aria-label={name}>
      <div className="head">
        <IconButton
          icon={ChevronRight}
          label={`Details of ${name}`}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
        {props.nameControl}
        {props.typeControl}
        <Checkbox label="Required" isChecked={props.isRequired} onChange={props.onRequire} />
        <IconButton icon={X} label={`Remove ${name}`} onClick={props.onRemove} />
      </div>
      {shown.map((item) => item.element)}
      {props.children}
    </fieldset>
  );
}
