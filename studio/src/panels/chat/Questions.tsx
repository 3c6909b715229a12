/** Puts a waiting run's questions to the user, and keeps an answer that could not be sent. */
import { useEffect, useState } from "react";
import { own } from "../../model/collections";
import { setAnswer, useChatForm } from "../../state/chatForm";
import { useEditor } from "../../state/editor";
import { answerQuestion, useRuns } from "../../state/runs";
import { ActionButton } from "../../widgets";
import { sends } from "./Composer";
import type { Question, Turn } from "./types";

/** A click that was meant for the question before must not answer the one that replaced it. */
const PAUSE_AFTER_REPLACING_MS = 1000;

export function Questions({ turn }: { turn: Turn }) {
  const hasMovedOn = useRuns((runs) => runs.hasMovedOn);
  return (
    <>
      {hasMovedOn && (
        <p className="problem-message" data-severity="warning" role="alert">
          This run has moved on elsewhere, and is shown as it is now.
        </p>
      )}
      <UnsentAnswers turn={turn} />
      {turn.questions.map((question) => (
        <QuestionForm key={question.id} turn={turn} question={question} />
      ))}
    </>
  );
}

function UnsentAnswers({ turn }: { turn: Turn }) {
  const answers = Object.entries(useChatForm((form) => form.answers));
  const turns = useRuns((runs) => runs.chat?.turns);
  const unsent = answers.filter(
    ([id, { runId }]) =>
      turns?.some((other) => other.runId === runId) &&
      !turn.questions.some((question) => question.id === id),
  );
  return unsent.map(([id, { runId, text }]) => (
    <figure key={id} className="unsent">
      <figcaption>This answer was not sent, as its question is no longer open</figcaption>
      <p>{text}</p>
      <ActionButton className="plain" onClick={() => setAnswer(id, runId, "")}>
        Discard
      </ActionButton>
    </figure>
  ));
}

function QuestionForm({ turn, question }: { turn: Turn; question: Question }) {
  const { id, node, prompt, choices, approval } = question;
  const label = useEditor((editor) => editor.graph.canvas.byKey.get(node)?.label ?? node);
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  const [isPaused, setPaused] = useState(useRuns.getState().hasMovedOn);
  useEffect(() => {
    const timer = setTimeout(() => setPaused(false), PAUSE_AFTER_REPLACING_MS);
    return () => clearTimeout(timer);
  }, []);
  const send = (text: string) => answerQuestion(turn, question, text);
  const buttons = approval
    ? [
        ["Approve", "yes"],
        ["Reject", "no"],
      ]
    : choices.map((choice) => [choice, choice]);
  return (
    <fieldset className="question" aria-label={`Question of ${label}`} disabled={isPaused}>
      <small>{label} asks</small>
      {approval && choices.length ? (
        <>
          <p>
            {approval.hint && `${approval.hint}\n`}May it call the tool <code>{approval.tool}</code>
            ?
          </p>
          <pre>{approval.arguments}</pre>
        </>
      ) : (
        <p>{prompt}</p>
      )}
      {buttons.length > 0 && (
        <div className="row">
          {buttons.map(([name, answer = ""]) => (
            <ActionButton
              key={name}
              className={approval && answer === "yes" ? "primary" : "plain"}
              aria-disabled={isDriving}
              onClick={() => send(answer)}
            >
              {name}
            </ActionButton>
          ))}
        </div>
      )}
      {!choices.length && (
        <AnswerField id={id} runId={turn.runId} isSecret={question.isSecret} onSend={send} />
      )}
    </fieldset>
  );
}

function AnswerField(props: {
  id: string;
  runId: string;
  isSecret: boolean;
  onSend: (text: string) => Promise<void>;
}) {
  const { id, runId, isSecret, onSend } = props;
  const kept = useChatForm((form) => own(form.answers, id)?.text ?? "");
  // A secret stays in this field alone, and is not kept over a reload.
  const [secret, setSecret] = useState("");
  const text = isSecret ? secret : kept;
  // The field takes the focus only from an empty message box, or from nothing.
  const [takesFocus] = useState(() => {
    const isFree = document.activeElement?.matches("body, #message:placeholder-shown");
    return isFree && !useRuns.getState().hasMovedOn;
  });
  const Field = isSecret ? "input" : "textarea";
  return (
    <div className="row">
      <Field
        {...(isSecret ? { type: "password" } : { rows: 1 })}
        aria-label="Answer"
        autoFocus={takesFocus}
        placeholder="Your answer"
        data-own-undo
        value={text}
        onChange={({ target }) =>
          isSecret ? setSecret(target.value) : setAnswer(id, runId, target.value)
        }
        onKeyDown={(event) => {
          if (!sends(event)) return;
          event.preventDefault();
          if (text) onSend(text);
        }}
      />
      <ActionButton className="primary" onClick={() => onSend(text)}>
        Send answer
      </ActionButton>
    </div>
  );
}
