/** Says of a turn which run it repeats, or which node it has run alone. */
import { useEditor } from "../../state/editor";
import { chooseTurn, openChat, useRuns } from "../../state/runs";
import { WithCode } from "../../widgets";
import type { Turn } from "../chat/types";

export function Origin({ turn: { fork, onlyNode } }: { turn: Turn }) {
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  const labels = useEditor(({ graph }) =>
    (fork?.nodes ?? (onlyNode ? [onlyNode] : []))
      .map((id) => `“${graph.canvas.byKey.get(id)?.label ?? id}”`)
      .join(" and "),
  );
  if (onlyNode && !fork)
    return <small className="origin">Only {labels} has run. A message starts a new chat.</small>;
  if (!fork) return null;
  const keys = fork.editedKeys.map((key) => `\`${key}\``).join(", ");
  const showOriginal = () => openChat(fork.runId).then(() => chooseTurn(fork.runId));
  return (
    <small className="origin">
      Run again from {labels}
      {keys && <WithCode text={`, with ${keys} edited`} />}.{" "}
      {fork.staleRows.length > 0 && "Some reused steps ran before their node was edited. "}
      {fork.startedAt ? (
        <button type="button" disabled={isDriving} onClick={showOriginal}>
          Show the run of {new Date(fork.startedAt).toLocaleTimeString()} that it came from
        </button>
      ) : (
        "The run that it came from has been deleted."
      )}
    </small>
  );
}
