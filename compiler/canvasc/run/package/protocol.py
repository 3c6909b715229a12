"""Defines how the runtimes ask a package about its agents.

Each generated package has its own copy of the shim, whose classes canvasc cannot know.
So it asks that shim's `protocol` module, which `Shim` describes. A hand-written tree has
no such module, and `NO_SHIM` answers for it.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Protocol, cast

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.workflow import BaseNode, Workflow

from ...bsp import GraphError
from ...shim.core.agent_tree import Role, children_of
from ...shim.core.side_effects import Recorder, recorder
from ...shim.core.visibility import text_said
from ..calls.metering import check_guards, report_embedding
from .protocol_v1 import ProtocolV1

_VERSION = 2


class Shim(Protocol):
    """This is the interface of `shim/protocol.py`, where each function is documented."""

    back_off_factor: ContextVar[float]
    side_effect_recorder: ContextVar[Recorder | None]

    def role_of(self, agent: BaseAgent) -> Role | None: ...
    def node_of(self, agent: BaseAgent) -> str | None: ...
    def drawn_name(self, agent: BaseAgent) -> str: ...
    def external_of(self, agent: BaseAgent) -> dict[str, Any] | None: ...
    def is_leaf(self, agent: BaseAgent) -> bool: ...
    def branch_of(self, agent: BaseAgent) -> str | None: ...
    def why_cannot_wait(self, agent: BaseAgent) -> str | None: ...
    def settle(self, step: Any, *call: Any) -> Any: ...

    def history(self, ctx: InvocationContext) -> list[dict[str, Any]]: ...
    def events_shown(self, ctx: InvocationContext, shown: str) -> list[Event]: ...
    def text_in(self, event: Event) -> str: ...
    def path_in(self, event: Event) -> list[str] | None: ...
    def route_of(self, event: Event) -> str | None: ...
    def ends_workflow(self, event: Event) -> bool: ...

    def error(self, message: str) -> Exception: ...
    def message_for(self, agent_name: str, error: BaseException) -> str: ...
    def queueing(self) -> AbstractContextManager[None]: ...
    def running_clocks(self) -> Sequence[Any]: ...

    def is_graph(self) -> bool: ...
    def canvas_order(self, names: Sequence[str]) -> list[int]: ...
    def canvas_keys(
        self, stored: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]: ...


class _NoShim:
    back_off_factor = ContextVar("back_off_factor", default=1.0)
    side_effect_recorder = recorder

    def role_of(self, agent: BaseAgent) -> None:
        return None

    def node_of(self, agent: BaseAgent) -> str:
        return agent.name

    def drawn_name(self, agent: BaseAgent) -> str:
        return agent.name

    def external_of(self, agent: BaseAgent) -> None:
        return None

    def is_leaf(self, agent: BaseAgent) -> bool:
        return True

    def branch_of(self, agent: BaseAgent) -> None:
        return None

    def why_cannot_wait(self, agent: BaseAgent) -> str | None:
        if isinstance(agent, LlmAgent):
            return None
        return "it would start again from its beginning: run it with `adk run`"

    def settle(self, step: Any, *call: Any) -> Any:
        raise AssertionError("only a shim's agent is a step")

    def history(self, ctx: InvocationContext) -> list[dict[str, Any]]:
        return []

    def events_shown(self, ctx: InvocationContext, shown: str) -> list[Event]:
        return ctx.session.events

    def text_in(self, event: Event) -> str:
        return text_said(event)

    def path_in(self, event: Event) -> None:
        return None

    def route_of(self, event: Event) -> None:
        return None

    def ends_workflow(self, event: Event) -> bool:
        return False

    def error(self, message: str) -> Exception:
        return GraphError(message)

    def message_for(self, agent_name: str, error: BaseException) -> str:
        return f"{agent_name} failed: {type(error).__name__}: {error}"

    def queueing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def running_clocks(self) -> Sequence[Any]:
        return ()

    def is_graph(self) -> bool:
        return False

    def canvas_order(self, names: Sequence[str]) -> list[int]:
        return list(range(len(names)))

    def canvas_keys(
        self, stored: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        return dict(stored), []


NO_SHIM: Shim = _NoShim()


def turn_of(agent: BaseNode) -> Any:
    """Returns the `Turn` of a generated root, and None for any other agent."""
    if isinstance(agent, Workflow):
        return next(map(turn_of, children_of(agent)), None)
    if not (isinstance(agent, BaseAgent) and agent.before_agent_callback):
        return None
    for callback in agent.canonical_before_agent_callbacks:
        owner = getattr(callback, "__self__", None)
        if hasattr(owner, "canvasc_protocol"):
            return owner
    return None


def shim_of(agent: BaseNode, inherited: Shim = NO_SHIM) -> Shim:
    """Returns the shim of a generated root, and `inherited` for any other agent."""
    if not (turn := turn_of(agent)):
        return inherited
    protocol = import_module(turn.canvasc_protocol)
    if protocol.VERSION > _VERSION:
        raise GraphError(f"{agent.name} was built by a newer canvasc: upgrade this one")
    # A package that an earlier release has built has no knowledge bases.
    if hasattr(protocol, "embedding_listeners"):
        protocol.embedding_listeners.add(report_embedding)
        protocol.embedding_guards.add(check_guards)
    return cast(Shim, ProtocolV1(protocol) if protocol.VERSION == 1 else protocol)


def is_runnable(root: object) -> bool:
    """Says whether the root is any agent, or a Workflow that canvasc has generated."""
    if isinstance(root, Workflow):
        return bool(turn_of(root))
    return isinstance(root, BaseAgent)


def options_of(agent: BaseAgent) -> Any:
    """Returns the `NodeOptions` of a generated model, and None for any other agent."""
    return getattr(agent, "canvasc_options", None)
