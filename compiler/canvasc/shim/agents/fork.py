"""Keeps the branches of a stock ParallelAgent apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents import BaseAgent, Context

from ..core.state import BOOKKEEPING, State
from ..core.transcript import lineage

_FORK = BOOKKEEPING + "fork:"


@dataclass(frozen=True)
class Fork:
    """A fork is a ParallelAgent's `before_agent_callback`.

    Its write makes ADK log an event, which tells `Transcript` where the branches
    begin. `writes` has each branch's keys, and is needed only where a function inside
    is given the whole state.
    """

    writes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __call__(self, callback_context: Context) -> None:
        state = State(callback_context.session.state)
        writers = {key: name for name, keys in self.writes.items() for key in keys}
        callback_context.state[_FORK + callback_context.agent_name] = {
            "writers": writers,
            "before": {key: state[key] for key in writers if key in state},
        }


def without_concurrent_writes(
    stored: Mapping[str, Any], agent: BaseAgent
) -> dict[str, Any]:
    """Returns the state, with what other branches write put back as it was at their fork."""
    visible = dict(State(stored))
    for branch in lineage(agent):
        parent = branch.parent_agent
        if not (parent and (fork := stored.get(_FORK + parent.name))):
            continue
        for key, writer in fork["writers"].items():
            if writer == branch.name:
                continue
            if key in fork["before"]:
                visible[key] = fork["before"][key]
            else:
                visible.pop(key, None)
    return visible
