"""Knowing the agents of a tree: stock ones by their code, the shim's by its protocol."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol, cast

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.workflow import BaseNode, Workflow

from ...bsp import GraphError
from ...shim.core.visibility import parts_said, text_said
from ..adk_compat import stock_container

_VERSION = 2
CONTAINERS = (
    "sequence",
    "parallel",
    "loop",
    "handoff loop",
    "exitable sequence",
    "guarded loop",
    "choice",
    "router",
    "hand-over",
)


class Shim(Protocol):
    """A generated package's `_shim.protocol`."""

    back_off_factor: ContextVar[float]

    def role_of(self, agent: BaseAgent) -> str | None: ...
    def node_of(self, agent: BaseAgent) -> str | None: ...
    def external_of(self, agent: BaseAgent) -> dict[str, Any] | None: ...
    def message_for(self, agent_name: str, error: BaseException) -> str: ...
    def history(self, ctx: InvocationContext) -> list[dict[str, Any]]: ...
    def heard_by(self, ctx: InvocationContext, shown: str) -> list[Event]: ...
    def text_in(self, event: Event) -> str: ...
    def settle(self, step: Any, *call: Any) -> Any: ...
    def queueing(self) -> AbstractContextManager[None]: ...
    def running_clocks(self) -> Sequence[Any]: ...
    def branch_of(self, agent: BaseAgent) -> str | None: ...
    def why_cannot_wait(self, agent: BaseAgent) -> str | None: ...
    def ends_workflow(self, event: Event) -> bool: ...
    def is_leaf(self, agent: BaseAgent) -> bool: ...
    def path_in(self, event: Event) -> list[str] | None: ...
    def error(self, message: str) -> Exception: ...
    def is_flowchart(self) -> bool: ...
    def route_of(self, event: Event) -> str | None: ...
    def canvas_order(self, names: Sequence[str]) -> list[int]: ...
    def canvas_keys(
        self, stored: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]: ...


class _NoShim:
    """The same answers for a hand-written tree."""

    back_off_factor = ContextVar("back_off_factor", default=1.0)

    def role_of(self, agent: BaseAgent) -> None:
        return None

    def node_of(self, agent: BaseAgent) -> str:
        return agent.name

    def external_of(self, agent: BaseAgent) -> None:
        return None

    def message_for(self, agent_name: str, error: BaseException) -> str:
        return f"{agent_name} failed: {type(error).__name__}: {error}"

    def history(self, ctx: InvocationContext) -> list[dict[str, Any]]:
        return []

    def heard_by(self, ctx: InvocationContext, shown: str) -> list[Event]:
        return ctx.session.events

    def text_in(self, event: Event) -> str:
        return text_said(event)

    def settle(self, step: Any, *call: Any) -> Any:
        returned, _, given, state = call
        return step.settle(returned, given, state)

    def queueing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def running_clocks(self) -> Sequence[Any]:
        return ()

    def branch_of(self, agent: BaseAgent) -> str | None:
        return None

    def why_cannot_wait(self, agent: BaseAgent) -> str | None:
        if isinstance(agent, LlmAgent):
            return None
        return "it would start again from its beginning: run it with `adk run`"

    def ends_workflow(self, event: Event) -> bool:
        return False

    def is_leaf(self, agent: BaseAgent) -> bool:
        return True

    def path_in(self, event: Event) -> None:
        return None

    def error(self, message: str) -> Exception:
        return GraphError(message)

    def is_flowchart(self) -> bool:
        return False

    def route_of(self, event: Event) -> None:
        return None

    def canvas_order(self, names: Sequence[str]) -> list[int]:
        return list(range(len(names)))

    def canvas_keys(
        self, stored: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        return dict(stored), []


NO_SHIM: Shim = _NoShim()


class _VersionOne(_NoShim):
    """The protocol of a package that canvasc 0.1.0 has built, with what it lacks."""

    def __init__(self, protocol: ModuleType) -> None:
        vars(self).update(vars(protocol))

    def text_in(self, event: Event) -> str:
        # Text with metadata is the root's announcement of the output, and not a reply.
        parts = parts_said(event)
        return "".join(part.text or "" for part in parts if not part.part_metadata)

    def branch_of(self, agent: BaseAgent) -> str | None:
        # Its hooks replace the messages, so ADK need not lay out the conversation.
        return agent.name if isinstance(agent, LlmAgent) else None

    def why_cannot_wait(self, agent: BaseAgent) -> str:
        return "its package is too old for that: run `canvasc build`"


def nodes_of(workflow: Workflow) -> list[BaseNode]:
    """The graph's own copies, which are the ones that run. The first is its start."""
    return workflow.graph.nodes[1:] if workflow.graph else []


def turn_of(agent: BaseNode) -> Any:
    """The `Turn` of a generated root. None for any other agent."""
    if isinstance(agent, Workflow):
        return next(map(turn_of, nodes_of(agent)), None)
    if not (isinstance(agent, BaseAgent) and agent.before_agent_callback):
        return None
    owners = (
        getattr(c, "__self__", None) for c in agent.canonical_before_agent_callbacks
    )
    return next((one for one in owners if hasattr(one, "canvasc_protocol")), None)


def shim_of(agent: BaseNode, inherited: Shim = NO_SHIM) -> Shim:
    if not (turn := turn_of(agent)):
        return inherited
    protocol = import_module(turn.canvasc_protocol)
    if protocol.VERSION > _VERSION:
        raise GraphError(f"{agent.name} was built by a newer canvasc: upgrade this one")
    return cast(
        Shim, protocol if protocol.VERSION == _VERSION else _VersionOne(protocol)
    )


def drawn_name(agent: BaseAgent, shim: Shim) -> str:
    """What a message calls the agent. An older package has only the agent's own name."""
    name_of = getattr(shim, "drawn_name", None)
    return str(name_of(agent)) if name_of else agent.name


def options_of(agent: BaseAgent) -> Any:
    """The shim's `NodeOptions` of a generated model. None for any other agent."""
    return getattr(agent, "canvasc_options", None)


def role_of(agent: BaseAgent, shim: Shim) -> str | None:
    """A subclass that runs its children in its own way has none, and is one step."""
    return shim.role_of(agent) or stock_container(agent)


def leaves_of(
    agent: BaseNode, inherited: Shim = NO_SHIM
) -> Iterator[tuple[BaseAgent, Shim]]:
    shim = shim_of(agent, inherited)
    if isinstance(agent, Workflow):
        agents = (node for node in nodes_of(agent) if isinstance(node, BaseAgent))
        yield from ((one, shim) for one in agents if shim.is_leaf(one))
    elif isinstance(agent, BaseAgent) and role_of(agent, shim) in CONTAINERS:
        for child in agent.sub_agents:
            yield from leaves_of(child, shim)
    elif isinstance(agent, BaseAgent):
        yield agent, shim


def family_of(agent: BaseNode) -> Iterator[BaseAgent]:
    if isinstance(agent, BaseAgent):
        yield agent
    for child in (
        nodes_of(agent)
        if isinstance(agent, Workflow)
        else getattr(agent, "sub_agents", ())
    ):
        yield from family_of(child)


def is_runnable(root: object) -> bool:
    return isinstance(root, BaseAgent) or (
        isinstance(root, Workflow) and bool(turn_of(root))
    )


def agents_used_by(root: BaseNode) -> Iterator[BaseAgent]:
    """Its family, with the agents that any of them has as tools or runs as its body."""
    waiting, seen = [root], {id(root)}
    for one in waiting:
        for member in family_of(one):
            yield member
            tools = getattr(member, "tools", ())
            for inner in (
                getattr(member, "body", None),
                getattr(member, "node", None),
                *(getattr(t, "agent", None) for t in tools),
            ):
                if isinstance(inner, BaseNode) and id(inner) not in seen:
                    seen.add(id(inner))
                    waiting.append(inner)
