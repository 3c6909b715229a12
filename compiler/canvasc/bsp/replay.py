"""Replays a stored run: the scheduler is given its outcomes again, and no node is run.

A step is found by its node and by all that ran before it. So if the workflow has changed
in a way that matters to what has finished, a stored step is not met again.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from .fingerprints import differ
from .journal import Journal, Step, StoreError
from .nodes import NOTHING, Lane, Node, Outcome
from .notes import NOTE
from .scheduler import Scheduler

# Some rows of a journal are not finished steps, and their names start with one of these.
# This row notes that a node has failed, so that it may be changed before resuming.
_FAILED = "failed: "
# This row keeps the `calls` of a node that did not finish.
ATTEMPT = "attempt: "
# This row keeps a lane's `progress`. The latest one counts.
PAUSED = "paused: "
# This row has the usage of a node's calls: see `ledger`.
SPENT = "spent: "
# This row has the usage of a call that the reply cache has spared a node.
SAVED = "saved: "
# This row has the changes that a person has made to the state: see `edits`.
EDITED = "edited: "
# This row notes that an inner run is to start afresh.
GIVEN_UP = _FAILED + "a run inside a node"
# This row has the failure of an inner run that is not to be tried again.
TOLERATED = _FAILED + "a run that its node does without"


def replay(
    scheduler: Scheduler,
    ready: list[Lane],
    journal: Journal,
    has_other_joins: bool = False,
) -> list[Lane]:
    """Finishes the stored steps again, and returns the lanes whose nodes have yet to run."""
    unfinished, waiting = [], ready[::-1]
    while waiting:
        lane = waiting.pop()
        key = lane.node.name, lane.after
        if has_other_joins and key not in journal.unclaimed:
            key = _next_after_a_join(lane, journal) or key
        step = journal.unclaimed.pop(key, None)
        outcome = step.outcome if step else None
        if outcome and journal.is_from_earlier_release and lane.node.revise:
            outcome = lane.node.revise(lane, outcome)
        if step and outcome:
            lane.after = step.number
            lane.clock += outcome.uncached_seconds or step.seconds
            waiting += scheduler.finish(lane, outcome)[::-1]
        else:
            if paused := journal.unclaimed.get((PAUSED + lane.node.name, lane.after)):
                lane.progress = paused.outcome
            unfinished.append(lane)
    return unfinished


def _next_after_a_join(lane: Lane, journal: Journal) -> tuple[str, int] | None:
    """Finds the stored step of a lane's node, where an earlier release joined differently.

    After a join, `after` is a hash of how its paths met, and not a step's number.
    """
    numbers = range(journal.step_count + 1)
    for name, after in journal.unclaimed:
        if name == lane.node.name and not (after in numbers and lane.after in numbers):
            return name, after
    return None


def check_unchanged(journal: Journal, fingerprints: Mapping[Node, str]) -> None:
    """Refuses to resume if a finished node has changed.

    A node that has also failed may change, as one in a map may for a later element.
    """
    nodes = {node.name: node for node in fingerprints}
    steps = journal.unclaimed.values()
    failed = {step.node for step in steps if step.node.startswith(_FAILED)}
    for step in steps:
        node = nodes.get(step.node)
        if (
            node
            and differ(step.fingerprint, fingerprints[node])
            and _FAILED + node.name not in failed
        ):
            raise refusal(
                journal,
                f"{node.shown_name} has finished, and has changed since",
            )


def check_all_met(journal: Journal, inner: set[str]) -> None:
    """Refuses to resume if the replay has not met a finished step.

    The steps of `inner` nodes are met later, or not at all if their owner is done.
    """
    for (name, _), step in journal.unclaimed.items():
        if journal.is_from_earlier_release and not step.label:
            # It is a gate that a failure went through, on the way to stopping the run.
            continue
        if name not in inner and is_finished_node(step):
            raise refusal(
                journal,
                f"{step.label or 'a step'} has finished, and is now gone or comes in another place",
            )


def is_finished_node(step: Step) -> bool:
    return is_finished_name(step.node)


def is_finished_name(row_name: str) -> bool:
    others = _FAILED, EDITED, ATTEMPT, PAUSED, SPENT, SAVED, NOTE
    return not row_name.startswith(others)


def note_failure(journal: Journal, inner: Node) -> None:
    """Notes that a node has failed, so that it may be changed before resuming."""
    journal.add(Node(_FAILED + inner.name), 0, NOTHING, 0)


def give_up(journal: Journal, key: int, nodes: Iterable[Node], about: Any) -> None:
    """Notes that the inner run with this key is to start afresh, so its nodes may change."""
    for node in dict.fromkeys(nodes):
        note_failure(journal, node)
    journal.add(Node(GIVEN_UP), key, Outcome(result=about), 0)


class WorkflowChanged(StoreError):
    """A run cannot be resumed, because its finished steps no longer fit the workflow."""

    reason = ""


def refusal(journal: Journal, reason: str) -> WorkflowChanged:
    error = WorkflowChanged(
        f"cannot resume {journal.run_id}, as the workflow has changed: {reason}. "
        "Undo that change, or start a new run"
    )
    error.reason = reason
    return error
