"""Chooses the tools that a mock model calls and the handoffs that it takes.

A mock calls only what a mock run can answer: other nodes, and searches of the canvas's
knowledge. It leaves out the user's functions and MCP servers, which may do anything, and
the tools in `confirm`, which would stop the run until a person has approved.
"""

from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool

from ..adk_compat import declaration_of, transfer_targets_of
from ..package.agents import agents_used_by
from ..package.protocol import options_of
from .placeholders import placeholder

HANDOFF_TOOL = "transfer_to_agent"
# A hand-written agent with `mode="task"` gives its reply by calling this.
FINISH_TOOL = "finish_task"
# A model may call 25 tools in a row, and a handoff is one of them.
_MOST_TOOLS = 20


def tools_to_call(agent: LlmAgent, request: LlmRequest) -> list[BaseTool]:
    """Returns those of the request's tools that a mock calls, in their order."""
    options = options_of(agent)
    confirmed = {
        getattr(tool, "name", tool)
        for tool in getattr(options, "confirm", ())
        if isinstance(tool, str | BaseTool)
    }
    tools = [
        tool
        for tool in request.tools_dict.values()
        if tool.name not in confirmed and _is_answerable(tool, agent)
    ]
    return tools[:_MOST_TOOLS]


def just_called(request: LlmRequest) -> set[str]:
    """Returns the names of the tools whose calls and results the request ends with."""
    names: set[str] = set()
    for content in reversed(request.contents):
        calls = [p.function_call or p.function_response for p in content.parts or ()]
        if not any(calls):
            break
        names.update(str(call.name) for call in calls if call)
    return names


def handoff_targets(agent: LlmAgent, request: LlmRequest) -> list[str]:
    """Returns the names of the agent's own sub-agents.

    A mock never hands back to a parent or on to a sibling, so its handoffs cannot cycle.
    """
    if not (tool := request.tools_dict.get(HANDOFF_TOOL)):
        return []
    if options_of(agent):
        return list(getattr(tool, "children", ()))
    return [
        target.name
        for target in transfer_targets_of(agent)
        if any(target is child for child in agent.sub_agents) and not _is_remote(target)
    ]


def call_of(tool: BaseTool, text: str) -> dict[str, Any]:
    """Returns a reply that calls the tool, with arguments that fit its parameters."""
    declaration, schema = declaration_of(tool), {}
    if declaration and declaration.parameters:
        schema = declaration.parameters.json_schema.model_dump(
            mode="json", by_alias=True, exclude_none=True
        )
    elif declaration and declaration.parameters_json_schema:
        schema = declaration.parameters_json_schema
    arguments = placeholder({"type": "object", **schema}, [], text)
    return {"tool": tool.name, "args": arguments}


def _is_answerable(tool: BaseTool, caller: LlmAgent) -> bool:
    node = getattr(tool, "agent", None)
    if not isinstance(node, BaseAgent):
        return getattr(tool, "canvasc_is_lookup", False)
    # Hand-written agents may have each other as tools, and their calls would never end.
    return not any(
        _is_remote(inner) or (inner.name, type(inner)) == (caller.name, type(caller))
        for inner in agents_used_by(node)
    )


def _is_remote(agent: BaseAgent) -> bool:
    """ADK's class for an agent on another server is in an extra, so it is known by name."""
    return any(kind.__name__ == "RemoteA2aAgent" for kind in type(agent).__mro__)
