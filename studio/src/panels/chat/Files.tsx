/** Chooses files for a message or an input, and shows the files of a reply. */
import { Download, FileText, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { request } from "../../api";
import { notifyError } from "../../state/notices";
import { ActionButton } from "../../widgets";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

export function FileChooser(props: {
  label: string;
  className: string;
  multiple: boolean;
  onChoose: (files: File[]) => void;
  children: ReactNode;
}) {
  const { label, className, multiple, onChoose, children } = props;
  const chooser = useRef<HTMLInputElement>(null);
  return (
    <>
      <button
        type="button"
        className={className}
        aria-label={label}
        title={label}
        onClick={() => chooser.current?.click()}
      >
        {children}
      </button>
      <input
        ref={chooser}
        type="file"
        hidden
        multiple={multiple}
        onChange={({ target }) => {
          onChoose([...(target.files ?? [])]);
          // Otherwise the same file could not be chosen twice in a row.
          target.value = "";
        }}
      />
    </>
  );
}

/** Lists files by their names. With `onRemove`, each has a button that removes it. */
export function FileNames(props: { names: string[]; onRemove?: (index: number) => void }) {
  const { names, onRemove } = props;
  if (!names.length) return null;
  return (
    <ul className="chat-files">
      {names.map((name, index) => (
        <li key={index} title={name}>
          <FileText size={13} />
          <span>{name}</span>
          {onRemove && (
            <ActionButton aria-label={`Remove ${name}`} onClick={() => onRemove(index)}>
              <X size={13} />
            </ActionButton>
          )}
        </li>
      ))}
    </ul>
  );
}

export function ChosenFiles(props: { files: File[]; onChange: (files: File[]) => void }) {
  const { files, onChange } = props;
  return (
    <FileNames
      names={files.map((file) => file.name)}
      onRemove={(removed) => onChange(files.filter((_, index) => index !== removed))}
    />
  );
}

async function addressOfFile(run: string, index: number): Promise<string> {
  const { type, data } = await request("reply-file", { run, index });
  return `data:${type};base64,${data}`;
}

export function ReplyFile({ runId, index, name }: { runId: string; index: number; name: string }) {
  const [picture, setPicture] = useState<string>();
  useEffect(() => {
    if (PICTURE.test(name)) addressOfFile(runId, index).then(setPicture, notifyError);
  }, [runId, index, name]);
  const download = async () => {
    const link = document.createElement("a");
    link.href = await addressOfFile(runId, index);
    link.download = name;
    link.click();
  };
  return (
    <div className="reply-file">
      {picture && <img src={picture} alt={name} />}
      <ActionButton className="plain" onClick={() => download().catch(notifyError)}>
        <Download size={14} /> <span>{name}</span>
      </ActionButton>
    </div>
  );
}
