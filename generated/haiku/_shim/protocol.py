"""Tells canvasc's own runtimes what they need to know about this package.

Each package has its own copy of the shim, so the scheduler cannot know its classes. It
finds this module through the root's `Turn`, and relies only on what VERSION stands for:
these functions, and the public fields and methods of the agents that have a role.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event

from .core import clocks, embedding_reports, redaction, side_effects
from .core.agent_tree import Role, walk
from .core.errors import WorkflowError, explained, manifest, node_ids, title_of
from .core.events import ids_answered_by, notes_on
from .core.state import BOOKKEEPING, State
from .core.transcript import (
    Transcript,
    conversation_of,
    history_of,
    is_message,
    outputs_in,
    transcript_of,
)
from .core.visibility import is_announcement, text_said

VERSION = 2
queueing, running_clocks = clocks.queueing, clocks.running_clocks
back_off_factor = clocks.back_off_factor
redacted = redaction.redacted
side_effect_recorder = side_effects.recorder
embedding_listeners = embedding_reports.listeners
embedding_guards = embedding_reports.guards


def role_of(agent: BaseAgent) -> Role | None:
    """Returns the role of one of the shim's agents, or None for any other agent."""
    is_ours = type(agent).__module__.startswith(f"{__package__}.")
    return getattr(agent, "canvasc_role", None) if is_ours else None


def node_of(agent: BaseAgent) -> str | None:
    """Returns the id of the node that the agent was made from, if there is one."""
    return node_ids().get(_unwrapped(agent).name)


def external_of(agent: BaseAgent) -> dict[str, Any] | None:
    """Returns the `result` and the `reads` of a leaf that reaches outside the process."""
    leaves: dict[str, dict[str, Any]] = manifest().get("external", {})
    return leaves.get(agent.name)


def is_leaf(agent: BaseAgent) -> bool:
    """Returns whether this node of a Workflow is listed in a run's path."""
    inner = _unwrapped(agent)
    is_exit = hasattr(inner, "when")
    return is_exit or role_of(inner) not in (
        Role.GATE,
        Role.CATCH,
        Role.CONDITION,
        Role.ROUTER,
        Role.HANDOFF,
        Role.HANDOFF_CHECK,
        Role.HUB_TRANSCRIPT,
    )


def is_graph() -> bool:
    return Transcript.with_features().is_graph


def route_of(event: Event) -> str | None:
    """Returns the event's route. That of a failure has the cause on a second line."""
    cause = notes_on(event).get("ledger", {}).get("failure")
    if event.actions.route is None:
        return None
    return f"{event.actions.route}\n{cause}" if cause else str(event.actions.route)


def path_in(event: Event) -> list[str] | None:
    """Returns the nodes that ran inside a map or a team, if the event is its result."""
    return notes_on(event).get("path")


def error(message: str) -> Exception:
    return WorkflowError(message)


def canvas_order(names: Sequence[str]) -> list[int]:
    return Transcript.with_features().canvas_order(names)


def _unwrapped(agent: BaseAgent) -> BaseAgent:
    while role_of(agent) in (Role.OWN_AGENT, Role.ATTEMPTS):
        agent = agent.sub_agents[0]
    return agent


def drawn_name(agent: BaseAgent) -> str:
    """Returns the title of the drawn node that the agent stands for."""
    return title_of(agent.name)


def message_for(agent_name: str, error: BaseException) -> str:
    return str(explained(agent_name, error))


def history(ctx: InvocationContext) -> list[dict[str, Any]]:
    return history_of(conversation_of(ctx))


def events_shown(ctx: InvocationContext, shown: str) -> list[Event]:
    """Returns the events that a node is shown, for a `context` other than "request"."""
    if shown not in ("previous", "piped"):
        assert isinstance(ctx.agent, BaseAgent)
        own = {agent.name for agent in walk(ctx.agent)}
        visible = [
            event
            for event in conversation_of(ctx)
            if is_message(event) or event.author in own or "family" in notes_on(event)
        ]
        return [*visible, *filter(ids_answered_by, ctx.session.events)]
    latest = transcript_of(ctx).previous()
    return [output.event for output in outputs_in(latest)]


def text_in(event: Event) -> str:
    """Returns what a node has said in the event, whether or not the user is told."""
    return "" if is_announcement(event) else text_said(event)


def settle(step: Any, *call: Any) -> Any:
    return step.settle(*call)


def branch_of(agent: BaseAgent) -> None:
    """Returns no branch, as a leaf's session has only what comes before it anyway."""


def why_cannot_wait(agent: BaseAgent) -> None:
    """Returns no reason, as the shim's agents fail by themselves where they cannot wait."""


def ends_workflow(event: Event) -> bool:
    return bool(notes_on(event).get("ends_workflow"))


def canvas_keys(stored: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Splits a state, or a change to it, into the keys that are set and those made unset."""
    state = State(stored)
    hidden = (key for key in stored if key not in state)
    return dict(state), [key for key in hidden if not key.startswith(BOOKKEEPING)]
