/** Shows the turns of the open chat: what was said, how each run stands, and its steps. */
import { ChevronDown, ChevronRight, CornerDownLeft } from "lucide-react";
import { type MouseEvent, useEffect, useRef, useState } from "react";
import { joinedLines, useChatForm } from "../../state/chatForm";
import { useEditor } from "../../state/editor";
import { chooseTurn, type Driving, resumeRun, useRuns } from "../../state/runs";
import { ActionButton, IconButton } from "../../widgets";
import { Origin } from "../rerun/Origin";
import { RunView } from "../Steps";
import { FailureNote } from "./FailureNote";
import { FileNames, ReplyFile } from "./Files";
import { Questions } from "./Questions";
import { SaveAsTest } from "./Tests";
import type { Entry, Turn } from "./types";

/** The view follows a reply as it grows, unless the user has scrolled further from it than this. */
const FOLLOWED_PIXELS = 120;

export function Turns() {
  const stored = useRuns((runs) => runs.chat?.turns) ?? [];
  const driving = useRuns((runs) => runs.driving);
  useStepsOfSelection();
  const isStored = stored.some((turn) => turn.runId === driving?.runId);
  const turns = driving?.sent && !isStored ? [...stored, newTurn(driving)] : stored;
  if (!turns.length) {
    return (
      <p className="chat-empty">
        Send a message to run the canvas. You can edit it between messages.
      </p>
    );
  }
  return (
    <ol className="turns">
      {turns.map((turn, index) => {
        const isLast = index === turns.length - 1;
        return (
          <TurnView
            key={index}
            turn={turn}
            isLast={isLast}
            driving={isLast ? driving : undefined}
          />
        );
      })}
    </ol>
  );
}

function newTurn({ runId = "", sent }: Driving): Turn {
  return {
    ...{ message: "", attached: [], ...sent, runId, status: "running", isMock: false },
    ...{ entries: [], files: [], questions: [], failure: null },
    ...{ seconds: null, tokens: 0, cost: null },
  };
}

function TurnView({ turn, isLast, driving }: { turn: Turn; isLast: boolean; driving?: Driving }) {
  const { runId, message, attached } = turn;
  const isOpen = useRuns((runs) => runs.chosen === runId && runs.showsSteps);
  const seen = useRuns((runs) => runs.seenFailure);
  const live = driving?.runId === runId ? driving : undefined;
  const entries: Entry[] = live
    ? [...live.entries, { kind: "reply", text: live.reply }]
    : turn.entries;
  const failure = turn.failure && seen?.runId === runId ? seen : turn.failure;
  const canResume = isLast && !driving && ["failed", "stopped"].includes(turn.status);
  let status = turn.status;
  if (driving) status = live ? "running" : "starting";
  const end = useFollowed(isLast, status, entries);
  const showSteps = ({ target }: MouseEvent) => {
    if (!runId || !(target as Element).matches(".bubble") || getSelection()?.toString()) return;
    if (useRuns.getState().chosen !== runId) chooseTurn(runId);
    useRuns.setState({ showsSteps: true });
  };
  const writeAgain = () =>
    useChatForm.setState((form) => ({ message: joinedLines(form.message, message) }));
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: The button "Steps" does the same.
    <li className="turn" onClick={showSteps}>
      {(message || attached.length > 0) && (
        <div className="sent">
          {message && (
            <IconButton icon={CornerDownLeft} label="Write this again" onClick={writeAgain} />
          )}
          <div className="bubble" data-kind="message">
            <FileNames names={attached} />
            {message}
          </div>
        </div>
      )}
      <Origin turn={turn} />
      {entries.map(
        ({ kind, text }, index) =>
          text && (
            <div key={index} className="bubble" data-kind={kind}>
              {text}
            </div>
          ),
      )}
      {turn.files.map((name, index) => (
        <ReplyFile key={`${runId} ${index}`} runId={runId} index={index} name={name} />
      ))}
      {failure && !live && (
        <FailureNote failure={failure} resumable={canResume ? turn : undefined} />
      )}
      {isLast && !live && <Questions turn={turn} />}
      <div ref={end}>
        <TurnSummary key={runId} {...{ turn, status, isLast, isOpen, canResume }} />
      </div>
      {isOpen && <RunView />}
    </li>
  );
}

/** Returns a ref for the end of a turn's text, which is kept in view while the turn is the last. */
function useFollowed(isLast: boolean, status: string, entries: Entry[]) {
  const end = useRef<HTMLDivElement>(null);
  const length = entries.reduce((sum, entry) => sum + entry.text.length, 0);
  useEffect(() => {
    if (isLast && status) end.current?.scrollIntoView({ block: "nearest" });
  }, [isLast, status]);
  useEffect(() => {
    const body = end.current?.closest(".chat-body");
    if (!isLast || !length || !end.current || !body) return;
    const below = end.current.getBoundingClientRect().bottom - body.getBoundingClientRect().bottom;
    if (below > 0 && below < FOLLOWED_PIXELS) body.scrollBy(0, below);
  }, [isLast, length]);
  return end;
}

function TurnSummary(props: {
  turn: Turn;
  status: string;
  isLast: boolean;
  isOpen: boolean;
  canResume: boolean;
}) {
  const { turn, status, isLast, isOpen, canResume } = props;
  const [isSaving, setSaving] = useState(false);
  const Status = isLast ? "output" : "span";
  const toggle = () => {
    if (useRuns.getState().chosen !== turn.runId) chooseTurn(turn.runId);
    useRuns.setState({ showsSteps: !isOpen });
  };
  const hasEnded = ["finished", "failed", "waiting"].includes(status);
  const figures = [
    turn.seconds && `${turn.seconds.toFixed(turn.seconds < 1 ? 2 : 1)} s`,
    turn.tokens && `${turn.tokens.toLocaleString()} tokens`,
    turn.cost === "unknown" ? "cost unknown" : turn.cost,
    turn.isMock && "mock",
  ];
  return (
    <>
      <div className="turn-summary">
        <Status className="run-state" data-status={status}>
          {status}
        </Status>
        <small className="wide">{hasEnded && figures.filter(Boolean).join(" · ")}</small>
        {canResume && (
          <ActionButton className="plain" onClick={() => resumeRun(turn)}>
            Resume
          </ActionButton>
        )}
        {hasEnded && !turn.onlyNode && (
          <button type="button" aria-expanded={isSaving} onClick={() => setSaving(!isSaving)}>
            Save as test
          </button>
        )}
        <button type="button" aria-expanded={isOpen} disabled={!turn.runId} onClick={toggle}>
          Steps {isOpen ? <ChevronDown size={13} /> : <ChevronRight size={13} />}
        </button>
      </div>
      {isSaving && hasEnded && <SaveAsTest turn={turn} onSaved={() => setSaving(false)} />}
    </>
  );
}

/** A click on a node shows its steps, so they then open. */
function useStepsOfSelection(): void {
  useEffect(
    () =>
      useEditor.subscribe(({ selection }, before) => {
        if (selection.length && selection[0] !== before.selection[0]) {
          useRuns.setState({ showsSteps: true });
        }
      }),
    [],
  );
}
