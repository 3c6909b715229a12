"""Finds the agents of a package, says what each one's role implies, and closes toolsets."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from enum import Flag, auto
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode, Workflow

from ...shim.core.agent_tree import Role, children_of, walk
from ...shim.core.threads import uninterrupted
from ..adk_compat import stock_container
from .protocol import Shim, shim_of


class Trait(Flag):
    NONE = 0
    # In a tree, its children are the nodes of a run, and it is not one itself.
    CONTAINER = auto()
    # It runs the user's code, or holds nodes that may, so a script can replace it.
    SCRIPTABLE = auto()
    # It is quick and deterministic, so on Temporal it runs in the workflow.
    DETERMINISTIC = auto()
    # It reads only the state, so the scheduler spares it the conversation.
    STATE_ONLY = auto()


# Every role has a row here. `scheduler.executors` says how each is run.
TRAITS = {
    Role.SEQUENCE: Trait.CONTAINER,
    Role.PARALLEL: Trait.CONTAINER,
    Role.LOOP: Trait.CONTAINER,
    Role.EXITABLE_SEQUENCE: Trait.CONTAINER,
    Role.GUARDED_LOOP: Trait.CONTAINER | Trait.DETERMINISTIC,
    Role.HANDOFF_LOOP: Trait.CONTAINER,
    Role.CONDITION: Trait.CONTAINER | Trait.DETERMINISTIC,
    Role.ROUTER: Trait.CONTAINER | Trait.SCRIPTABLE,
    Role.HANDOFF: Trait.CONTAINER | Trait.DETERMINISTIC,
    Role.ATTEMPTS: Trait.NONE,
    Role.OWN_AGENT: Trait.SCRIPTABLE,
    Role.NESTED: Trait.SCRIPTABLE | Trait.DETERMINISTIC,
    Role.STEP: Trait.SCRIPTABLE,
    Role.LEAF: Trait.STATE_ONLY | Trait.DETERMINISTIC,
    Role.HUMAN: Trait.DETERMINISTIC,
    Role.EXIT: Trait.DETERMINISTIC,
    Role.NOOP: Trait.DETERMINISTIC,
    Role.GATE: Trait.DETERMINISTIC,
    Role.CATCH: Trait.DETERMINISTIC,
    Role.HANDOFF_CHECK: Trait.DETERMINISTIC,
    Role.HUB_TRANSCRIPT: Trait.DETERMINISTIC,
    Role.HELPER: Trait.DETERMINISTIC,
    Role.MARKER: Trait.NONE,
}

# How many turns are using each toolset, by its id.
_turns_using: Counter[int] = Counter()


def role_of(agent: BaseAgent, shim: Shim) -> Role | None:
    """Returns None for a model or a hand-written agent, which ADK runs as one step."""
    return shim.role_of(agent) or stock_container(agent)


def traits_of(agent: BaseAgent, shim: Shim) -> Trait:
    role = role_of(agent, shim)
    if role == Role.LEAF and shim.external_of(agent):
        # This leaf reaches outside the process.
        return Trait.STATE_ONLY | Trait.SCRIPTABLE
    return TRAITS[role] if role else Trait.NONE


def without_attempts(agent: BaseAgent, shim: Shim) -> BaseAgent:
    """Returns the agent inside the wrappers that `retry` and `timeout` put around it."""
    while shim.role_of(agent) == Role.ATTEMPTS:
        (agent,) = agent.sub_agents
    return agent


def agents_used_by(root: BaseNode) -> Iterator[BaseAgent]:
    """Yields the agents in the tree, and those that any of them runs or has as a tool."""
    return walk(root, _used_directly_by)


def leaves_of(root: BaseNode, shim: Shim) -> Iterator[tuple[BaseAgent, Shim]]:
    """Yields the agents that can be in a run's path, each with the shim that knows it.

    A hand-written tree may hold the roots of several generated packages.
    """
    if isinstance(root, Workflow):
        for node in children_of(root):
            if isinstance(node, BaseAgent) and shim.is_leaf(node):
                yield node, shim
        return
    shims = {id(root): shim_of(root, shim)}

    def children_of_container(agent: Any) -> Sequence[BaseNode]:
        own = shims[id(agent)]
        children = agent.sub_agents if Trait.CONTAINER in traits_of(agent, own) else ()
        shims.update({id(child): shim_of(child, own) for child in children})
        return children

    for agent in walk(root, children_of_container):
        if Trait.CONTAINER not in traits_of(agent, shims[id(agent)]):
            yield agent, shims[id(agent)]


def toolsets_of(agents: Iterable[BaseAgent]) -> list[Any]:
    """Returns each toolset once. For the shim's MCP tools, it is the server behind them."""
    found = {}
    for agent in agents:
        for tool in getattr(agent, "tools", ()):
            if isinstance(tool, BaseToolset):
                toolset = getattr(tool, "server", tool)
                found[id(toolset)] = toolset
    return list(found.values())


@asynccontextmanager
async def in_use(toolsets: list[Any]) -> AsyncIterator[None]:
    """Closes each toolset, which stops its MCP server, when the last turn is done with it."""
    _turns_using.update(map(id, toolsets))
    try:
        yield
    finally:
        _turns_using.subtract(map(id, toolsets))
        for toolset in toolsets:
            if not _turns_using[id(toolset)]:
                _turns_using.pop(id(toolset), None)
                await uninterrupted(asyncio.shield(toolset.close()))


def _used_directly_by(node: BaseNode) -> Sequence[BaseNode]:
    tools = getattr(node, "tools", ())
    used = [
        *children_of(node),
        getattr(node, "body", None),
        getattr(node, "node", None),
        *(getattr(tool, "agent", None) for tool in tools),
    ]
    return [inner for inner in used if isinstance(inner, BaseNode)]
