/** Asks for the state with which a run starts again, or with which one node runs alone. */
import { X } from "lucide-react";
import { useId, useState } from "react";
import { closeDialog, runAgain, runAlone, useRerun } from "../../state/rerun";
import { useRuns } from "../../state/runs";
import { ActionButton, IconButton, WithCode } from "../../widgets";
import { changesIn, type Typed, textOf, valuesIn } from "./edits";
import type { KeyField } from "./types";

function showModally(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

export function RerunDialog() {
  const isOpen = useRerun(({ dialog }) => Boolean(dialog));
  return isOpen ? <OpenDialog /> : null;
}

function OpenDialog() {
  const dialog = useRerun((rerun) => rerun.dialog);
  const isStarting = useRuns((runs) => Boolean(runs.driving));
  const [typed, setTyped] = useState<Typed>(new Map());
  const [typedMessage, setMessage] = useState<string>();
  const [chosenMock, setMock] = useState<boolean>();
  const titleId = useId();
  if (!dialog) return null;
  const { place, node, keys, failure, earlier } = dialog;
  const message = typedMessage ?? dialog.message ?? "";
  const mock = chosenMock ?? dialog.mock;
  const edits = { ...changesIn(keys ?? [], typed), mock: mock === dialog.mock ? undefined : mock };
  const run = () => {
    if (place) return runAgain(place, edits);
    if (node)
      return runAlone(node, message, { values: valuesIn(keys ?? [], typed), unset: [], mock });
  };
  const field = (key: KeyField) => (
    <KeyRow
      key={key.name}
      field={key}
      text={textOf(key, typed)}
      onChange={(text) => setTyped(new Map(typed).set(key.name, text))}
    />
  );
  const isFolded = (key: KeyField) => Boolean(place) && key.text === null;
  const folded = keys?.filter(isFolded) ?? [];
  return (
    <dialog
      className="rerun"
      aria-labelledby={titleId}
      ref={showModally}
      onClose={closeDialog}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <header className="row">
        <div className="wide">
          <h2 id={titleId}>
            {place ? `Run again from “${place.label}”` : `Run “${node?.label}” alone`}
          </h2>
          <small>
            {place
              ? "What comes before it is reused, and the first run stays as it is."
              : "It is given these values, and nothing else runs."}
          </small>
        </div>
        <IconButton icon={X} label="Close" onClick={closeDialog} />
      </header>
      {(dialog.isLoading || keys) && (
        <div className="rerun-fields">
          {dialog.isLoading && <small role="status">Reading the state…</small>}
          {node && keys && (
            <label className="field">
              <b>User’s message</b>
              <textarea value={message} onChange={(event) => setMessage(event.target.value)} />
            </label>
          )}
          {keys?.filter((key) => !isFolded(key)).map(field)}
          {folded.length > 0 && (
            <details>
              <summary>Keys that are not set here ({folded.length})</summary>
              {folded.map(field)}
            </details>
          )}
        </div>
      )}
      {failure && (
        <div className="problem-message" data-severity={earlier ? "warning" : "error"} role="alert">
          <WithCode text={failure.error} />
          {failure.hint && !earlier && (
            <span>
              <WithCode text={failure.hint} />
            </span>
          )}
        </div>
      )}
      <footer className="row">
        <span className="wide">
          {keys && (
            <label className="check">
              <input type="checkbox" checked={mock} onChange={() => setMock(!mock)} /> Mock replies
            </label>
          )}
        </span>
        {place && earlier ? (
          <>
            {earlier.canKeep && (
              <ActionButton
                className="plain"
                onClick={() => runAgain(place, edits, undefined, true)}
              >
                Keep the old result
              </ActionButton>
            )}
            <ActionButton
              className="primary"
              onClick={() => {
                const starts = [...earlier.starts, ...(earlier.canKeep ? [place.start] : [])];
                return runAgain(place, edits, starts);
              }}
            >
              {earlier.labels.length > 1 ? "Start at those" : `Start at “${earlier.labels[0]}”`}
            </ActionButton>
          </>
        ) : (
          keys && (
            <ActionButton className="primary" onClick={run}>
              {isStarting ? "Starting…" : "Run"}
            </ActionButton>
          )
        )}
      </footer>
    </dialog>
  );
}

interface KeyRowProps {
  field: KeyField;
  text: string | null;
  onChange: (text: string | null) => void;
}

function KeyRow({ field, text, onChange }: KeyRowProps) {
  const id = useId();
  const notes = [field.kind, !field.isText && "as JSON", field.isNeeded && "needed"];
  return (
    <div className="field">
      <div className="row">
        <label htmlFor={id}>
          <code>{field.name}</code>
        </label>
        <small className="wide">{notes.filter(Boolean).join(" · ")}</small>
        {text !== null && !field.isNeeded && (
          <button type="button" aria-label={`Unset ${field.name}`} onClick={() => onChange(null)}>
            Unset
          </button>
        )}
      </div>
      <textarea
        id={id}
        data-json={!field.isText || undefined}
        spellCheck={false}
        placeholder={text === null ? "Not set" : ""}
        value={text ?? ""}
        onChange={({ target }) => onChange(target.value || (field.isText ? "" : null))}
      />
    </div>
  );
}
