/** Several panels share these small components. None treats the user's text as markup. */
import type { LucideIcon } from "lucide-react";
import {
  type ButtonHTMLAttributes,
  createElement,
  Fragment,
  type ReactNode,
  useRef,
  useState,
} from "react";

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

type ActionButtonProps = Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick"> & {
  onClick: () => unknown;
};

/** This button starts a request. It acts once for a double click, and not while it is at work. */
export function ActionButton({ onClick, ...rest }: ActionButtonProps) {
  const isAtWork = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const act = async () => {
    if (isAtWork.current) return;
    isAtWork.current = true;
    setBusy(true);
    try {
      await onClick();
    } finally {
      isAtWork.current = false;
      setBusy(false);
    }
  };
  // It is never disabled, which would take the keyboard's focus away.
  return <button type="button" aria-busy={isBusy} onClick={act} {...rest} />;
}

const REPEATING_BUTTONS = "[data-repeats], .react-flow__controls-button";

/**
 * A button often goes away when it is clicked, and something else moves under the pointer. This
 * drops the rest of a double click on a button, unless it reaches that same button and the button
 * is one that people press in quick succession.
 */
export function guardDoubleClicks(): void {
  let first: { button: Element; actsOnce: boolean } | undefined;
  const guard = (event: MouseEvent) => {
    const button = (event.target as Element).closest("button, a");
    if (event.detail === 1 && event.type === "mousedown") {
      first = button ? { button, actsOnce: !button.matches(REPEATING_BUTTONS) } : undefined;
    } else if (event.detail > 1 && first && (first.actsOnce || button !== first.button)) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of ["mousedown", "click", "dblclick"] as const) {
    addEventListener(type, guard, { capture: true });
  }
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
