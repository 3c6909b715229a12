/** Renders the bars below the toolbar, which say when work is at risk or needs a decision. */
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { addressIn } from "../api";
import { discardRestored, discardWaiting, openDraft, useDrafts } from "../state/drafts";
import { useEditor } from "../state/editor";
import { openTheirs, saveMine, shownPath, unsavedFiles, useFile, useHasEdits } from "../state/file";
import { useBlockingDraft } from "../state/tabs";
import { ActionButton, IconButton, WithCode } from "../widgets";

export function Banners() {
  return (
    <>
      <Risk />
      <Conflict />
      <Restored />
      <Waiting />
      <Blocking />
    </>
  );
}

function Banner({
  text,
  isCalm,
  children,
}: {
  text: string;
  isCalm?: boolean;
  children: ReactNode;
}) {
  return (
    <div className="banner" role="alert" data-calm={isCalm}>
      <span className="wide">
        <WithCode text={text} />
      </span>
      {children}
    </div>
  );
}

/** Downloads the canvas, and each of its other files that has unsaved edits. */
export function Download() {
  const download = () => {
    const texts = { [useFile.getState().file]: useEditor.getState().text, ...unsavedFiles() };
    for (const [path, text] of Object.entries(texts)) {
      const href = URL.createObjectURL(new Blob([text]));
      const name = path.split(/[/\\]/).at(-1);
      Object.assign(document.createElement("a"), { href, download: name }).click();
    }
  };
  return (
    <ActionButton className="plain" onClick={download}>
      Download my version
    </ActionButton>
  );
}

function Risk() {
  const connectionError = useFile((file) => file.connectionError);
  const fault = useDrafts((drafts) => drafts.fault);
  const hasEdits = useHasEdits();
  if (!connectionError && !fault) return null;
  const sentences = [connectionError ?? `The studio cannot keep a draft: ${fault}`];
  if (connectionError)
    sentences.push(
      "Nothing is checked or saved until this page reconnects, which it does by itself",
    );
  if (fault)
    sentences.push(
      "No draft fits in this browser's storage either, so your changes are lost if you close or reload this page",
    );
  else if (hasEdits) sentences.push("Your changes are kept as a draft");
  return (
    <Banner text={sentences.map((text) => text.replace(/\.?$/, ".")).join(" ")}>
      <Download />
    </Banner>
  );
}

function Conflict() {
  const paths = Object.keys(useFile((file) => file.conflicts));
  const isDraft = useDrafts((drafts) => drafts.restoredFrom !== undefined);
  if (!paths.length) return null;
  const files = `${paths.map(shownPath).join(" and ")} ${paths.length > 1 ? "have" : "has"}`;
  const mine = isDraft ? "your restored draft has" : "you have";
  return (
    <Banner
      text={`${files} changed on disk, and ${mine} unsaved changes. The version that you do not choose is kept beside it.`}
    >
      <ActionButton className="plain" onClick={saveMine}>
        Save mine
      </ActionButton>
      <ActionButton className="plain" onClick={openTheirs}>
        Open theirs
      </ActionButton>
    </Banner>
  );
}

const timeOf = (time: number) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

function Restored() {
  const time = useDrafts((drafts) => drafts.restoredFrom);
  const hasConflict = useFile((file) => Object.keys(file.conflicts).length > 0);
  if (time === undefined || hasConflict) return null;
  return (
    <Banner isCalm text={`Your draft of ${timeOf(time)} is restored. It has unsaved changes.`}>
      <ActionButton className="plain" onClick={discardRestored}>
        Discard draft
      </ActionButton>
      <IconButton
        icon={X}
        label="Hide this notice"
        onClick={() => useDrafts.setState({ restoredFrom: undefined })}
      />
    </Banner>
  );
}

function Waiting() {
  const draft = useDrafts(({ waiting }) => waiting[0]);
  if (!draft) return null;
  return (
    <Banner isCalm text={`Another tab has left a different draft, of ${timeOf(draft.editedAt)}.`}>
      <ActionButton
        className="plain"
        title="What you see now is kept as a draft"
        onClick={() => openDraft(draft)}
      >
        Open that draft
      </ActionButton>
      <ActionButton className="plain" onClick={() => discardWaiting(draft)}>
        Discard that draft
      </ActionButton>
    </Banner>
  );
}

function Blocking() {
  const { canvas } = useBlockingDraft();
  if (!canvas) return null;
  const hide = () => useBlockingDraft.setState({ canvas: undefined });
  return (
    <Banner text={`${canvas.file} has a draft. Open it, and save or discard the draft.`}>
      <a
        className="plain"
        href={addressIn(canvas.subflow)}
        target="_blank"
        rel="noopener"
        onClick={hide}
      >
        Open it
      </a>
      <IconButton icon={X} label="Hide this notice" onClick={hide} />
    </Banner>
  );
}
