"""Replaces the work that a mock run must not do, in nodes that are not models and in tools.

A script gives such a node `{"returns": VALUE}` or `{"raises": TEXT}` for each call.
"""

from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event

from ...shim.core.agent_tree import Role
from ...shim.core.events import Notes, new_event
from ...shim.core.state import as_text
from ...shim.nodes.step import check_outputs
from ..adk_compat import DeclaredTool, copy_with, with_work
from ..package.agents import Trait, traits_of
from ..package.protocol import Shim
from .offline import NetworkRefused


def is_scriptable(agent: BaseAgent, shim: Shim) -> bool:
    """Says whether the agent runs the user's code or reaches outside, or holds one that may."""
    is_adk_node = hasattr(agent, "route_key")
    is_text = getattr(agent, "canvasc_is_scriptable", False)
    return is_adk_node or is_text or Trait.SCRIPTABLE in traits_of(agent, shim)


def scripted(
    original: BaseAgent, shim: Shim, next_result: Callable[[], Any]
) -> BaseAgent:
    """Returns a copy of the agent that calls `next_result` in place of its own work."""
    agent: Any = original
    output_key = getattr(agent, "output_key", None)
    fields = ("output_key", "route_key", "question_key")
    keys = filter(None, (getattr(agent, field, None) for field in fields))
    declared = [*getattr(agent, "outputs", ()), *keys]

    async def function(state: Any) -> Any:
        return _as_updates(next_result(), declared)

    async def plain_function(**arguments: Any) -> Any:
        return next_result()

    async def route(state: Any) -> Any:
        return next_result()

    async def work(ctx: InvocationContext) -> AsyncGenerator[Event, None]:
        try:
            writes = _as_updates(next_result(), declared)
            result = writes.pop("result", None)
            if output_key and result is not None:
                writes[output_key] = result
            check_outputs(declared, writes, ctx.session.state)
        except Exception as error:
            raise shim.error(shim.message_for(agent.name, error)) from error
        notes: Notes = {} if result is None else {"output": result}
        text = as_text(result)
        yield new_event(ctx, agent.name, text=text, writes=writes, notes=notes)

    async def result(context: ReadonlyContext) -> Any:
        # A leaf may complete the result, and fail on it as it would on a real one.
        if scripted_work := getattr(agent, "scripted_work", None):
            return await scripted_work(context, next_result())
        complete = getattr(agent, "scripted_result", None)
        return complete(next_result()) if complete else next_result()

    match shim.role_of(agent):
        case Role.LEAF | Role.HELPER:
            return copy_with(original, work=result)
        case Role.STEP if hasattr(agent, "keywords"):
            return copy_with(original, function=plain_function)
        case Role.STEP:
            return copy_with(original, function=function)
        case Role.ROUTER:
            router = replace(agent.router(), function=route)
            return copy_with(original, router=lambda: router)
    return with_work(original, work)


def refuse_request() -> NoReturn:
    """Stands for the work of an external leaf that an offline run has no result for."""
    raise NetworkRefused("this node reaches outside")


def is_remote(server: object) -> bool:
    """Says whether this is an MCP server that is reached over HTTP."""
    return bool(getattr(server, "url", ""))


def without_remote_servers(agent: LlmAgent, called: list[str]) -> LlmAgent:
    """Replaces the tools of remote MCP servers with ones that fail when they are called.

    `called` has the names of the tools that the node's scripted replies call.
    """
    remote: list[Any] = []
    kept: list[Any] = []
    for tool in agent.tools:
        (remote if is_remote(getattr(tool, "server", None)) else kept).append(tool)
    if not remote:
        return agent
    known = {getattr(tool, "name", getattr(tool, "__name__", None)) for tool in kept}
    # The names of a local server's tools are not known until it has started.
    has_local_server = any(hasattr(tool, "server") for tool in kept)
    offered = {name for toolset in remote for name in toolset.only}
    if not (has_local_server or all(toolset.only for toolset in remote)):
        offered.update(called)
    stubs = [
        _UnreachableTool(name=name, description=name)
        for name in sorted(offered - known)
    ]
    return copy_with(agent, tools=[*kept, *stubs])


class _UnreachableTool(DeclaredTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: Any) -> Any:
        raise NetworkRefused("its MCP server is reached over the network")


def _as_updates(value: Any, declared: list[str]) -> dict[str, Any]:
    """Reads an object of the node's own keys as writes, and any other value as a result."""
    if isinstance(value, Mapping) and value and value.keys() <= {*declared, "result"}:
        return dict(value)
    return {} if value is None else {"result": value}
