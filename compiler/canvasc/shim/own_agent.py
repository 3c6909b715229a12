"""Holds a hand-written agent to the outputs that its node declares."""

from collections.abc import Sequence
from typing import Any, TypeVar

from google.adk.agents import BaseAgent, Context

from .errors import blamed_on
from .state import BOOKKEEPING, State
from .step import check_outputs
from .transcript import family

_Agent = TypeVar("_Agent", bound=BaseAgent)


def with_outputs(agent: _Agent, outputs: Sequence[str]) -> _Agent:
    """Makes the run fail if the agent writes other keys, or leaves one unset."""
    first_event = f"{BOOKKEEPING}start:{agent.name}"

    def mark_start(callback_context: Context) -> None:
        callback_context.state[first_event] = len(callback_context.session.events)

    def check_writes(callback_context: Context) -> None:
        session = callback_context.session
        authors = {member.name for member in family(agent)}
        writes: dict[str, Any] = {}
        # The event at the mark is the one that logged the mark itself.
        for event in session.events[session.state[first_event] + 1 :]:
            if event.author in authors:
                writes |= event.actions.state_delta
        with blamed_on(agent.name):
            check_outputs(outputs, writes, State(session.state))

    agent.before_agent_callback = [mark_start, *agent.canonical_before_agent_callbacks]
    agent.after_agent_callback = [*agent.canonical_after_agent_callbacks, check_writes]
    return agent
