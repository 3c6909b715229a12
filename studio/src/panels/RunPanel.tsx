/** Starts a run, and shows its status, its questions and its steps. */
import { Play, Square } from "lucide-react";
import { type KeyboardEvent, useEffect } from "react";
import type { Input, Run } from "../api";
import { own } from "../model/collections";
import { useEditor } from "../state/editor";
import { fetchRunSoon, listRuns, resumeRun, showRun, startRun, useRuns } from "../state/runs";
import { Segments, WithCode } from "../widgets";
import { asShown, RunView, TextBlock } from "./Steps";

export function RunPanel() {
  const { run, runId, stored, controller, fault } = useRuns();
  useEffect(() => void listRuns(), []);
  // A run that another process drives, or that is still stopping, sends no events, and is polled.
  const isElsewhere = !controller && run?.status === "running";
  useEffect(() => {
    const timer = isElsewhere ? setInterval(fetchRunSoon, 500) : undefined;
    return () => clearInterval(timer);
  }, [isElsewhere]);

  let status: string | undefined = run?.status;
  if (controller) status = run ? "running" : "starting";
  const error = fault ?? run?.error;
  const runs = run && !stored.some((other) => other.runId === runId) ? [run, ...stored] : stored;
  return (
    <>
      {!run && <RunForm />}
      {runs.length > 0 && (
        <div className="row run-picker">
          <select
            aria-label="Stored runs"
            value={run?.runId ?? ""}
            disabled={Boolean(controller)}
            onChange={(e) => showRun(e.target.value || undefined)}
          >
            <option value="">{run ? "A new run" : `Look at a stored run (${runs.length})`}</option>
            {runs.map((other) => (
              <option key={other.runId} value={other.runId}>
                {`${new Date(other.startedAt).toLocaleString([], { dateStyle: "short", timeStyle: "short" })} · ${other.message?.slice(0, 40) || other.runId}`}
                {other.runId === runId ? "" : ` · ${other.status}`}
              </option>
            ))}
          </select>
          {run && !controller && (
            <button type="button" className="plain" onClick={() => showRun(undefined)}>
              New run
            </button>
          )}
        </div>
      )}
      {status && (
        <div className="row run-status">
          <output data-status={status}>{status}</output>
          <small className="wide">{runId}</small>
          {controller && (
            <button type="button" className="plain" onClick={() => controller.abort()}>
              <Square size={12} /> Stop
            </button>
          )}
          {(status === "failed" || status === "stopped") && (
            <button type="button" className="plain" onClick={() => resumeRun()}>
              Resume
            </button>
          )}
        </div>
      )}
      {error && (
        <p className="problem-message" data-severity="error" role="alert">
          <WithCode text={error} />
        </p>
      )}
      {!controller &&
        run?.questions?.map((question) => <Question key={question.id} {...question} />)}
      {status === "finished" && <TextBlock title="Output" text={asShown(run?.output ?? null)} />}
      {run && <RunView />}
    </>
  );
}

function RunForm() {
  const { form, controller } = useRuns();
  const inputs = useEditor((editor) => editor.inputs);
  const change = (fields: Partial<typeof form>) =>
    useRuns.setState({ form: { ...form, ...fields } });
  return (
    <>
      <label className="field">
        <span className="caption">
          <b>Message</b>
        </span>
        <textarea
          rows={2}
          data-own-undo
          value={form.message}
          onChange={(e) => change({ message: e.target.value })}
        />
      </label>
      {Object.entries(inputs).map(([key, input]) => (
        <div className="field" key={key}>
          <span className="caption">
            <b>{key}</b> <small>{input.description || input.type}</small>
          </span>
          <InputControl
            name={key}
            input={input}
            text={own(form.inputs, key) ?? ""}
            onChange={(text) => change({ inputs: { ...form.inputs, [key]: text } })}
          />
        </div>
      ))}
      {!form.mock && (
        <label className="field">
          <span className="caption">
            <b>Model</b> <small>One for all nodes. Otherwise each calls its own.</small>
          </span>
          <input
            data-own-undo
            placeholder="openai/gpt-5"
            value={form.model}
            onChange={(e) => change({ model: e.target.value })}
          />
        </label>
      )}
      <div className="row run-start">
        <Segments
          options={[
            [true, "Mock replies"],
            [false, "Real models"],
          ]}
          chosen={form.mock}
          onChoose={(mock) => change({ mock })}
        />
        <button
          type="button"
          className="primary"
          title="Saves, and runs (Ctrl+Enter)"
          disabled={Boolean(controller)}
          onClick={startRun}
        >
          <Play size={14} /> Start a run
        </button>
      </div>
    </>
  );
}

/** An input's text is read as `canvasc run --input` reads it, so a file is given by its path. */
function InputControl(props: {
  name: string;
  input: Input;
  text: string;
  onChange: (text: string) => void;
}) {
  const { name, input, text, onChange } = props;
  const isFile = input.type === "file" || input.type === "files";
  const fallback =
    input.default === undefined || input.default === null ? "" : asShown(input.default, 0);
  if (!input.enum) {
    return (
      <textarea
        rows={1}
        value={text}
        aria-label={name}
        data-own-undo
        placeholder={isFile ? "The file's path" : fallback}
        onChange={(event) => onChange(event.target.value)}
      />
    );
  }
  return (
    <select value={text} aria-label={name} onChange={(event) => onChange(event.target.value)}>
      <option value="">{fallback && `${fallback} (default)`}</option>
      {input.enum.map((value) => (
        <option key={asShown(value, 0)}>{asShown(value, 0)}</option>
      ))}
    </select>
  );
}

function Question({ id, node, prompt, choices }: NonNullable<Run["questions"]>[number]) {
  const answer = useRuns((runs) => own(runs.answers, id) ?? "");
  const setAnswer = (text: string) =>
    useRuns.setState(({ answers }) => ({ answers: { ...answers, [id]: text } }));
  const send = async (text: string) => {
    await resumeRun(id, text);
    if (!useRuns.getState().fault) setAnswer("");
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    send(answer);
  };
  return (
    <fieldset className="question" aria-label={`Question of ${node}`}>
      <p>{prompt}</p>
      <div className="row">
        {!choices.length && (
          <textarea
            aria-label="Answer"
            rows={1}
            data-own-undo
            value={answer}
            onKeyDown={onKeyDown}
            onChange={(e) => setAnswer(e.target.value)}
          />
        )}
        {(choices.length ? choices : [undefined]).map((choice) => (
          <button
            key={choice ?? ""}
            type="button"
            className="primary"
            onClick={() => send(choice ?? answer)}
          >
            {choice ?? "Send"}
          </button>
        ))}
      </div>
    </fieldset>
  );
}
