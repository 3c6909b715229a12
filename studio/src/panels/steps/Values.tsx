/** Renders texts and data of any size. Only what has been unfolded is in the page. */
import { ChevronDown, ChevronRight, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { notify, notifyError } from "../../state/notices";
import { asShown, LargeInteger } from "../../text/exactJson";
import type { Json, JsonObject } from "../../text/json";
import { IconButton } from "../../widgets";
import { counted } from "./figures";

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = { inBlock: 20_000, inTree: 300 };
/** A value unfolds by itself if it has at most so many members, near the top of its tree. */
const SMALL = 6;

export type Changes = Record<string, string>;

function CopyButton({ value, name }: { value: Json; name: string }) {
  const copy = () =>
    navigator.clipboard.writeText(asShown(value)).then(() => notify("Copied."), notifyError);
  return <IconButton icon={Copy} label={`Copy ${name}`} onClick={copy} />;
}

function LongText({ text, atFirst }: { text: string; atFirst: number }) {
  const [length, setLength] = useState(atFirst);
  if (text.length <= length) return text;
  return (
    <>
      {text.slice(0, length)}…{" "}
      <button type="button" className="more" onClick={() => setLength(length * 10 + 20_000)}>
        Show more of {counted(text.length, "character")}
      </button>
    </>
  );
}

interface BlockProps {
  title: string;
  kind?: string;
}

function Block({
  title,
  kind,
  value,
  children,
}: BlockProps & { value: Json; children: ReactNode }) {
  return (
    <figure className="text-block" data-kind={kind} aria-label={title}>
      <figcaption>
        {title} <CopyButton value={value} name={title} />
      </figcaption>
      {children}
    </figure>
  );
}

export function TextBlock({ text, ...block }: BlockProps & { text: string }) {
  return (
    <Block {...block} value={text}>
      <pre>
        {text ? <LongText text={text} atFirst={CHARACTERS_AT_ONCE.inBlock} /> : <i>empty</i>}
      </pre>
    </Block>
  );
}

/** Shows data as a tree, and anything else as text. `changes` marks some of its members. */
export function ValueBlock(props: BlockProps & { value: Json; changes?: Changes }) {
  const { value, changes, ...block } = props;
  if (!membersOf(value)?.length) return <TextBlock {...block} text={asShown(value)} />;
  return (
    <Block {...block} value={value}>
      <div className="value-tree">
        <Members value={value} depth={0} changes={changes} />
      </div>
    </Block>
  );
}

function membersOf(value: Json): Json[] | string[] | undefined {
  if (typeof value !== "object" || value === null || value instanceof LargeInteger) return;
  return Array.isArray(value) ? value : Object.keys(value);
}

function Members({ value, depth, changes }: { value: Json; depth: number; changes?: Changes }) {
  const [most, setMost] = useState(MEMBERS_AT_ONCE);
  const members = membersOf(value) ?? [];
  const names = members
    .slice(0, most)
    .map((name, index) => `${Array.isArray(value) ? index : name}`);
  return (
    <ul>
      {names.map((name) => (
        <Member
          key={name}
          name={name}
          value={(value as JsonObject)[name] as Json}
          depth={depth}
          change={changes && Object.hasOwn(changes, name) ? changes[name] : undefined}
        />
      ))}
      {members.length > most && (
        <li>
          <button type="button" className="more" onClick={() => setMost(most * 3)}>
            Show more of {members.length.toLocaleString("en")}
          </button>
        </li>
      )}
    </ul>
  );
}

function Member(props: { name: string; value: Json; depth: number; change?: string }) {
  const { name, value, depth, change } = props;
  const size = membersOf(value)?.length;
  const [isOpen, setIsOpen] = useState(depth < 1 && (size ?? 0) <= SMALL);
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <li data-change={change}>
      <div className="member">
        {size ? (
          <button type="button" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
            <Chevron size={12} />
            <b>{name}</b> <small>{counted(size, Array.isArray(value) ? "item" : "field")}</small>
          </button>
        ) : (
          <p>
            <b>{name}</b>{" "}
            <span data-type={typeof value === "string" ? "text" : "other"}>
              <LongText
                text={typeof value === "string" ? `"${value}"` : asShown(value)}
                atFirst={CHARACTERS_AT_ONCE.inTree}
              />
            </span>
          </p>
        )}
        {change && <small className="change">{change}</small>}
        <CopyButton value={value} name={name} />
      </div>
      {isOpen && size ? <Members value={value} depth={depth + 1} /> : null}
    </li>
  );
}

/** Renders its children only while it is open. */
export function Fold(props: { title: ReactNode; isOpenAtFirst?: boolean; children: ReactNode }) {
  const [isOpen, setIsOpen] = useState(props.isOpenAtFirst ?? false);
  return (
    <div className="fold">
      <button type="button" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        <ChevronRight size={14} /> <span>{props.title}</span>
      </button>
      {isOpen && props.children}
    </div>
  );
}
