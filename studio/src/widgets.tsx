/** Several panels share these small components. None treats the user's text as markup. */
import type { LucideIcon } from "lucide-react";
import { type ButtonHTMLAttributes, createElement, Fragment, type ReactNode } from "react";

/** Wraps every second piece in `tag`. Beyond 2,000 pieces, the rest stays plain text. */
function alternating(pieces: string[], tag: string): ReactNode {
  const marked = pieces.map((piece, index) =>
    index % 2 ? createElement(tag, null, piece) : piece,
  );
  return createElement(Fragment, null, ...marked.slice(0, 2000), pieces.slice(2000).join(""));
}

export function WithCode({ text }: { text: string }) {
  return alternating(text.split(/`([^`]*)`/), "code");
}

export function WithPlaceholders({ text }: { text: string }) {
  return alternating(
    text.split(/(?<![\\$])(\{[\p{L}_](?:[\p{L}\p{N}_.:]|\[-?\d+\])*\??\})/u),
    "mark",
  );
}

type IconButtonProps = ButtonHTMLAttributes<HTMLButtonElement> & {
  icon: LucideIcon;
  label: string;
  keys?: string;
};

export function IconButton({ icon: Icon, label, keys, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      className="icon"
      aria-label={label}
      title={keys ? `${label} (${keys})` : label}
      {...rest}
    >
      <Icon size={16} />
    </button>
  );
}

interface SegmentsProps<T> {
  options: [T, string][];
  chosen: T;
  onChoose: (value: T) => void;
}

export function Segments<T>({ options, chosen, onChoose }: SegmentsProps<T>) {
  return (
    <span className="segments">
      {options.map(([value, label]) => (
        <button
          key={label}
          type="button"
          aria-pressed={value === chosen}
          onClick={() => onChoose(value)}
        >
          {label}
        </button>
      ))}
    </span>
  );
}
