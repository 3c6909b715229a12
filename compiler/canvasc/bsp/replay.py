"""Resuming: the scheduler is told the stored outcomes again, and no node is run.

A step is found by its node and by all that ran before it. So if the workflow has changed
in a way that matters to what has finished, a stored step is not met again.
"""

from collections.abc import Mapping

from .journal import Journal, StoreError
from .lanes import Lane
from .nodes import Node
from .scheduler import Scheduler


def replay(
    scheduler: Scheduler,
    ready: list[Lane],
    journal: Journal,
    fingerprints: Mapping[Node, str],
) -> list[Lane]:
    """Gives the lanes whose nodes have yet to run."""
    stored = {(step.node, step.after): step for step in journal.steps()}
    unfinished, waiting = [], ready[::-1]
    while waiting:
        lane = waiting.pop()
        if not (step := stored.pop((lane.node.name, lane.after), None)):
            unfinished.append(lane)
        elif step.fingerprint != fingerprints[lane.node]:
            raise _refusal(
                journal,
                f"{lane.node.title or step.node} has finished, and has changed since",
            )
        else:
            lane.after = step.number
            waiting += scheduler.finish(lane, step.outcome)[::-1]
    for step in stored.values():
        reason = f"{step.node} has finished, and is now gone or comes in another place"
        raise _refusal(journal, reason)
    return unfinished


def _refusal(journal: Journal, reason: str) -> StoreError:
    return StoreError(
        f"cannot resume {journal.run_id}, as the workflow has changed: {reason}. "
        "Undo that change, or start a new run"
    )
