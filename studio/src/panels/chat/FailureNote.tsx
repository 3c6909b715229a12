/** Says what has gone wrong and what to do about it, with a button where one can do it. */
import { useChatForm } from "../../state/chatForm";
import { resumeRun, useRuns } from "../../state/runs";
import { ActionButton, WithCode } from "../../widgets";
import type { Failure, Turn } from "./types";

/** `resumable` is the turn that has failed, if it can go on. */
export function FailureNote({ failure, resumable }: { failure: Failure; resumable?: Turn }) {
  const chooseMocks = () => {
    useChatForm.setState({ mock: true });
    useRuns.setState({ refusal: undefined });
  };
  const resumeOnline = (turn: Turn) => {
    useChatForm.setState({ allowNetwork: true });
    return resumeRun(turn);
  };
  return (
    <div className="problem-message failure" data-severity="error" role="alert">
      <WithCode text={failure.error} />
      {failure.hint && (
        <span>
          <WithCode text={failure.hint} />
        </span>
      )}
      {failure.remedy === "mock" && (
        <button type="button" className="plain" onClick={chooseMocks}>
          Use mock replies
        </button>
      )}
      {failure.remedy === "allow-network" && resumable && (
        <ActionButton className="plain" onClick={() => resumeOnline(resumable)}>
          Allow the network and resume
        </ActionButton>
      )}
    </div>
  );
}
