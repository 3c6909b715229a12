"""Standing in for a node that is no model, with `{"returns": VALUE}` or `{"raises": TEXT}`."""

from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import replace
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.tools.base_tool import BaseTool

from ...shim.core.events import Notes, new_event
from ...shim.core.state import as_text
from ...shim.nodes.step import check_outputs
from ..adk_compat import DeclaredTool, replace_work
from ..package.protocol import Shim
from .offline import NetworkRefused


def is_scriptable(agent: BaseAgent, shim: Shim) -> bool:
    """It is if it runs the user's code, or holds nodes that may."""
    is_adk_node = hasattr(agent, "route_key")
    return is_adk_node or shim.role_of(agent) in ("step", "router", "checked", "nested")


def script_node(agent: Any, shim: Shim, next_value: Callable[[], Any]) -> None:
    """`next_value` gives what the script has for this call, or raises its error."""
    keys = [getattr(agent, name, None) for name in ("output_key", "route_key")]
    declared = [*getattr(agent, "outputs", ()), *filter(None, keys)]

    async def function(state: Any) -> Any:
        return _as_updates(next_value(), declared)

    async def route(state: Any) -> Any:
        return next_value()

    async def work(ctx: InvocationContext) -> AsyncGenerator[Event, None]:
        try:
            writes = _as_updates(next_value(), declared)
            result = writes.pop("result", None)
            if keys[0] and result is not None:
                writes[keys[0]] = result
            check_outputs(declared, writes, ctx.session.state)
        except Exception as error:
            raise shim.error(shim.message_for(agent.name, error)) from error
        notes: Notes = {} if result is None else {"output": result}
        yield new_event(
            ctx, agent.name, text=as_text(result), writes=writes, notes=notes
        )

    match shim.role_of(agent):
        case "step":
            agent.function = function
        case "router":
            router = replace(agent.router(), function=route)
            object.__setattr__(agent, "router", lambda: router)
        case _:
            replace_work(agent, work)


def without_remote_servers(agent: LlmAgent, called: list[str]) -> None:
    """Takes away the MCP servers that are reached by HTTP. `called` has the scripted tools."""
    remote: list[Any] = [
        tool
        for tool in agent.tools
        if getattr(getattr(tool, "server", None), "url", "")
    ]
    if not remote:
        return
    kept = [tool for tool in agent.tools if not any(tool is one for one in remote)]
    known = {getattr(tool, "name", getattr(tool, "__name__", None)) for tool in kept}
    # The names of a local server's tools are not known until it has started.
    has_local_server = any(hasattr(tool, "server") for tool in kept)
    offered = {name for tools in remote for name in tools.only}
    if not (has_local_server or all(tools.only for tools in remote)):
        offered.update(called)
    stubs: list[BaseTool] = [
        _Unreachable(name=name, description=name) for name in sorted(offered - known)
    ]
    agent.tools = [*kept, *stubs]


class _Unreachable(DeclaredTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: Any) -> Any:
        raise NetworkRefused("its MCP server is reached over the network")


def _as_updates(value: Any, declared: list[str]) -> dict[str, Any]:
    """An object of the node's own keys is what a function returns. Any other value is its result."""
    if isinstance(value, Mapping) and value and value.keys() <= {*declared, "result"}:
        return dict(value)
    return {} if value is None else {"result": value}
