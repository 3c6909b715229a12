"""Lets the runtimes run a package that canvasc 0.1.0 built, whose shim has protocol 1.

That shim cannot be changed, so this adapter gives it today's interface. The runs that
the release stored are another matter, which `run.migration` deals with.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event

from ...bsp.nodes import Lane, Outcome
from ...shim.core.agent_tree import Role
from ...shim.core.side_effects import recorder
from ...shim.core.visibility import parts_said

_ROLES = {
    "attempts": Role.ATTEMPTS,
    "checked": Role.OWN_AGENT,
    "choice": Role.CONDITION,
    "exit": Role.EXIT,
    "exitable sequence": Role.EXITABLE_SEQUENCE,
    "gate": Role.GATE,
    "guarded loop": Role.GUARDED_LOOP,
    "hand-over": Role.HANDOFF,
    "helper": Role.HELPER,
    "human": Role.HUMAN,
    "minutes": Role.HUB_TRANSCRIPT,
    "nested": Role.NESTED,
    "noop": Role.NOOP,
    "router": Role.ROUTER,
    "set": Role.LEAF,
    "settle": Role.CATCH,
    "step": Role.STEP,
}


class ProtocolV1:
    """Whatever this class does not define is the same in both versions."""

    back_off_factor = ContextVar("back_off_factor", default=1.0)
    side_effect_recorder = recorder

    def __init__(self, protocol: ModuleType) -> None:
        self._protocol = protocol
        self.is_graph = protocol.is_flowchart
        self.events_shown = protocol.heard_by

    def __getattr__(self, name: str) -> Any:
        return getattr(self._protocol, name)

    def role_of(self, agent: BaseAgent) -> Role | None:
        return _ROLES.get(self._protocol.role_of(agent))

    def drawn_name(self, agent: BaseAgent) -> str:
        return agent.name

    def external_of(self, agent: BaseAgent) -> None:
        return None

    def branch_of(self, agent: BaseAgent) -> str | None:
        # Its callbacks replace the messages, so ADK need not lay out the conversation.
        return agent.name if isinstance(agent, LlmAgent) else None

    def why_cannot_wait(self, agent: BaseAgent) -> str:
        return "its package is too old for that: run `canvasc build`"

    def settle(self, step: Any, *call: Any) -> Any:
        # Its steps did not look for changes that a function made in place.
        returned, _, given, state = call
        return step.settle(returned, given, state)

    def text_in(self, event: Event) -> str:
        # Text with metadata is the root's announcement of the output, and not a reply.
        parts = parts_said(event)
        return "".join(part.text or "" for part in parts if not part.part_metadata)

    def queueing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def running_clocks(self) -> Sequence[Any]:
        return ()

    async def run_catch(self, gate: Any, lane: Lane) -> Outcome:
        """Runs the gate that ends a container with `errorKey`, which made no event."""
        return Outcome(*self._protocol.canvas_keys(gate.changes(lane.scope.ledger)))

    def restore_attempts(self, agent: Any, start_times: list[float]) -> None:
        """Tells a node when its attempts began. It appends the times of further ones."""
        if hasattr(agent, "beginnings"):
            agent.beginnings.set(start_times)
