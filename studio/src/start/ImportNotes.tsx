/** Shows what the importer has to say, at once and then whenever the user asks again. */
import { memo, useEffect, useRef } from "react";
import { WithCode } from "../widgets";
import type { ImportReport } from "./responses";
import { useStarting } from "./starting";

const HEADINGS = {
  "to do": "To do before it can run",
  secret: "Secrets",
  "not carried over": "Not carried over",
  differs: "What works differently",
};

function sectionsOf({ notes, variables, written }: ImportReport): [string, string[]][] {
  const asCode = (names: string[]) => (names.length ? [`\`${names.join("`, `")}\``] : []);
  const sections = Object.entries(HEADINGS).map(([kind, heading]): [string, string[]] => [
    heading,
    notes.filter((note) => note.kind === kind).map((note) => note.text),
  ]);
  sections.push(["Set these in .env to use real models and services", asCode(variables)]);
  sections.push(["Written beside the canvas", asCode(written)]);
  return sections.filter(([, texts]) => texts.length);
}

export const ImportNotes = memo(() => {
  const report = useStarting((starting) => starting.report);
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    if (report) dialog.current?.showModal();
  }, [report]);
  if (!report) return null;
  return (
    <>
      <button
        type="button"
        className="plain show-import-notes"
        onClick={() => dialog.current?.showModal()}
      >
        Import notes
      </button>
      <dialog className="import-notes" aria-label="Import notes" ref={dialog}>
        <header>
          <h2 className="wide">Imported {report.source}</h2>
          <button type="button" className="primary" onClick={() => dialog.current?.close()}>
            Show the canvas
          </button>
        </header>
        {!report.notes.length && <p>The importer found nothing that it could not carry over.</p>}
        {sectionsOf(report).map(([heading, texts]) => (
          <section key={heading}>
            <h3>{heading}</h3>
            <ul>
              {[...new Set(texts)].map((text) => (
                <li key={text}>
                  <WithCode text={text} />
                </li>
              ))}
            </ul>
          </section>
        ))}
      </dialog>
    </>
  );
});
