import { type ReactNode, useState } from "react";

export function Collapsible(props: {
  title: string;
  summary?: string;
  mustOpen: boolean;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(false);
  if (props.mustOpen && !isOpen) setOpen(true);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {props.title} <small>{props.summary}</small>
      </summary>
      {isOpen && props.children}
    </details>
  );
}
