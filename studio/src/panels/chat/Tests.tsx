/** Saves a turn as a scenario of the canvas, and runs the canvas's scenarios. */
import { Check, Play, Square, X } from "lucide-react";
import { useEffect, useState } from "react";
import { follow, request } from "../../api";
import { runSettings } from "../../state/chatForm";
import { save } from "../../state/file";
import { notify } from "../../state/notices";
import { useRuns } from "../../state/runs";
import { ActionButton } from "../../widgets";
import { sends } from "./Composer";
import { FailureNote } from "./FailureNote";
import type { Ending, Failure, Turn } from "./types";

/** Has a process of the server's carry out a request, and returns how that has ended. */
async function endingOf(route: string, body: object, signal?: AbortSignal): Promise<Ending> {
  try {
    const { events } = await follow(route, body, signal);
    for await (const batch of events) {
      for (const item of batch) if (item.event === "ended") return item;
    }
    throw new Error("the studio has stopped");
  } catch (error) {
    return { event: "ended", error: error instanceof Error ? error.message : String(error) };
  } finally {
    request("prepare", runSettings()).catch(() => {});
  }
}

export function SaveAsTest({ turn, onSaved }: { turn: Turn; onSaved: () => void }) {
  const [name, setName] = useState(turn.message.replace(/\s+/g, " ").slice(0, 60));
  const [failure, setFailure] = useState<Failure>();
  const [isSaving, setSaving] = useState(false);
  const earlier = useRuns(({ chat }) => chat?.turns.findIndex((own) => own.runId === turn.runId));
  const saveTest = async () => {
    if (isSaving) return;
    setSaving(true);
    const ending = await endingOf("save-test", { run: turn.runId, name });
    setSaving(false);
    if (ending.error !== null) return setFailure(ending);
    notify(`Saved the test “${name.trim()}” in ${ending.file}`);
    onSaved();
  };
  return (
    <div className="save-test">
      <div className="row">
        <input
          aria-label="Name of the test"
          placeholder="Name of the test"
          data-own-undo
          // biome-ignore lint/a11y/noAutofocus: The user has just asked for this field.
          autoFocus
          value={name}
          onChange={(event) => setName(event.target.value)}
          onKeyDown={(event) => sends(event) && saveTest()}
        />
        <ActionButton className="primary" onClick={saveTest}>
          Save test
        </ActionButton>
      </div>
      <small>
        {earlier ? `It replays the chat's first ${earlier + 1} turns` : "It replays this run"}, with
        the recorded replies and no network.
      </small>
      {failure && <FailureNote failure={failure} />}
    </div>
  );
}

export function Tests() {
  const [controller, setController] = useState<AbortController>();
  const [ending, setEnding] = useState<Ending>();
  useEffect(() => () => controller?.abort(), [controller]);
  const runTests = async () => {
    if (!(await save())) return;
    const started = new AbortController();
    setController(started);
    setEnding(undefined);
    const result = await endingOf("test", {}, started.signal);
    if (!started.signal.aborted) setEnding(result);
    setController(undefined);
  };
  const tests = ending?.tests;
  const failed = tests?.filter((test) => test.report).length ?? 0;
  let summary = "Tests replay saved runs, with no model and no network.";
  if (controller) summary = "Running…";
  else if (tests) summary = `${tests.length - failed} passed, ${failed} failed`;
  return (
    <section className="chat-body tests" aria-label="Tests">
      <div className="row">
        <p className="wide" aria-live="polite">
          {summary}
        </p>
        {controller ? (
          <ActionButton key="stop" className="plain" onClick={() => controller.abort()}>
            <Square size={12} /> Stop
          </ActionButton>
        ) : (
          <ActionButton key="run" className="primary" onClick={runTests}>
            <Play size={14} /> Run tests
          </ActionButton>
        )}
      </div>
      {ending && ending.error !== null && <FailureNote failure={ending} />}
      <ul>
        {tests?.map(({ name, report }) => (
          <li key={name}>
            {report ? (
              <X size={14} className="error" role="img" aria-label="failed" />
            ) : (
              <Check size={14} className="good" role="img" aria-label="passed" />
            )}
            <b>{name}</b>
            {report && <pre>{report}</pre>}
          </li>
        ))}
      </ul>
    </section>
  );
}
