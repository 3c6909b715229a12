"""What canvasc's own scheduler needs to know about this package.

Each package has its own copy of the shim, so the scheduler cannot know its classes. It
finds this module through the root's `Turn`, and relies only on what VERSION stands for:
these functions, and the public fields and methods of the agents that have a role.
"""

from collections.abc import Mapping
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event

from .errors import explained, node_ids
from .events import notes_on
from .state import BOOKKEEPING, State
from .transcript import Transcript

VERSION = 1

_AGENT_MODULE = __name__.replace("._shim.protocol", ".agent")


def role_of(agent: BaseAgent) -> str | None:
    """None for a stock or a hand-written agent."""
    if type(agent).__module__ == _AGENT_MODULE:
        return "router" if hasattr(agent, "router") else "choice"
    return vars(type(agent)).get("canvasc_role")


def node_of(agent: BaseAgent) -> str | None:
    """None for an agent that no node of the canvas stands for."""
    is_wrapper = role_of(agent) == "checked"
    return node_ids().get((agent.sub_agents[0] if is_wrapper else agent).name)


def message_for(agent_name: str, error: BaseException) -> str:
    return str(explained(agent_name, error))


def history(ctx: InvocationContext) -> list[dict[str, Any]]:
    return Transcript(ctx).history()


def ends_workflow(event: Event) -> bool:
    return bool(notes_on(event).get("ends_workflow"))


def canvas_keys(stored: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Of a state or a change to it: the keys that are set, and those made unset."""
    state = State(stored)
    hidden = (key for key in stored if key not in state)
    return dict(state), [key for key in hidden if not key.startswith(BOOKKEEPING)]
