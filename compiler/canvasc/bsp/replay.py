"""Resuming: the scheduler is told the stored outcomes again, and no node is run.

A step is found by its node and by all that ran before it. So if the workflow has changed
in a way that matters to what has finished, a stored step is not met again.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from .fingerprints import differ
from .journal import Journal, StoreError
from .nodes import NOTHING, Lane, Node, Outcome
from .scheduler import Scheduler

_FAILED = "failed: "
# Starts the name of a row that keeps the `calls` of a node that did not finish.
ATTEMPT = "attempt: "
# Starts the name of a row that keeps a lane's `progress`. The latest one counts.
PAUSED = "paused: "
GIVEN_UP = _FAILED + "a run inside a node"


def replay(
    scheduler: Scheduler,
    ready: list[Lane],
    journal: Journal,
    has_other_joins: bool = False,
) -> list[Lane]:
    """Gives the lanes whose nodes have yet to run."""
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
            waiting += scheduler.finish(lane, outcome)[::-1]
        else:
            if paused := journal.unclaimed.get((PAUSED + lane.node.name, lane.after)):
                lane.progress = paused.outcome
            unfinished.append(lane)
    return unfinished


def _next_after_a_join(lane: Lane, journal: Journal) -> tuple[str, int] | None:
    """After a join, `after` is a hash of how its paths met, and not a step's number."""
    numbers = range(journal.step_count + 1)
    for name, after in journal.unclaimed:
        if name == lane.node.name and not (after in numbers and lane.after in numbers):
            return name, after
    return None


def check_unchanged(journal: Journal, fingerprints: Mapping[Node, str]) -> None:
    """A node inside another may be mended where it failed, whatever else it has done."""
    nodes, steps = (
        {node.name: node for node in fingerprints},
        journal.unclaimed.values(),
    )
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
    """The steps of `inner` nodes are met later, or not at all if their owner is done."""
    for (name, _), step in journal.unclaimed.items():
        if journal.is_from_earlier_release and not step.label:
            # It is a gate that a failure went through, on the way to stopping the run.
            continue
        if name not in inner and not name.startswith((_FAILED, ATTEMPT, PAUSED)):
            raise refusal(
                journal,
                f"{step.label or 'a step'} has finished, and is now gone or comes in another place",
            )


def note_failure(journal: Journal, inner: Node) -> None:
    journal.add(Node(_FAILED + inner.name), 0, NOTHING, 0)


def give_up(journal: Journal, key: int, nodes: Iterable[Node], about: Any) -> None:
    """The inner run with this key is to start afresh, so any of its nodes may be mended."""
    for node in dict.fromkeys(nodes):
        note_failure(journal, node)
    journal.add(Node(GIVEN_UP), key, Outcome(result=about), 0)


def refusal(journal: Journal, reason: str) -> StoreError:
    return StoreError(
        f"cannot resume {journal.run_id}, as the workflow has changed: {reason}. "
        "Undo that change, or start a new run"
    )
