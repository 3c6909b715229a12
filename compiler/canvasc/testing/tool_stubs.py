"""Replaces tools by stubs that give a scenario's results, so that no MCP server is started."""

import copy
from collections import Counter
from functools import partial
from itertools import chain
from typing import Any

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool

from ..run.adk_compat import DeclaredTool, copy_with
from ..run.calls.recording import lacks_arguments
from ..run.mock.replies import ScriptedError, tool_calls_in
from ..shim.llm.tools import unless_approved
from .format import Turn


class ToolStubs:
    def __init__(self, turn: Turn) -> None:
        self._results = turn.tool_results
        replies = chain.from_iterable(turn.replies.values())
        # These are the names of the tools that the scenario's replies call.
        self._called = {call["tool"] for r in replies for call in tool_calls_in(r)}
        self.calls: Counter[str] = Counter()

    def with_stubs(self, agent: BaseAgent) -> BaseAgent:
        """Returns a copy of a model's agent, with stubs for its scripted and MCP tools."""
        if not (isinstance(agent, LlmAgent) and agent.tools):
            return agent
        servers: list[Any] = [tool for tool in agent.tools if hasattr(tool, "server")]
        own = [
            self._scripted(tool) for tool in agent.tools if not hasattr(tool, "server")
        ]
        taken = {getattr(tool, "name", None) for tool in own} | {"set_model_response"}
        offered = {name for toolset in servers for name in toolset.only or self._called}
        declared = [
            self._scripted(DeclaredTool(name=name, description=name), is_remote=True)
            for name in sorted(offered - taken)
        ]
        return copy_with(agent, tools=[*own, *declared])

    def _scripted(self, given: Any, is_remote: bool = False) -> Any:
        if isinstance(given, BaseToolset):
            toolset: Any = copy.copy(given)
            toolset.get_tools_with_prefix = partial(self._tools_of, given)
            return toolset
        tool: Any = (
            copy.copy(given) if isinstance(given, BaseTool) else FunctionTool(given)
        )
        if not (is_remote or tool.name in self._results):
            return given
        tool.run_async = partial(self._result, copy.copy(tool))
        return tool

    async def _tools_of(
        self, toolset: BaseToolset, *args: Any, **kwargs: Any
    ) -> list[BaseTool]:
        tools = await toolset.get_tools_with_prefix(*args, **kwargs)
        return [self._scripted(tool) for tool in tools]

    async def _result(
        self, tool: BaseTool, *, args: dict[str, Any], tool_context: Context
    ) -> Any:
        if lacks_arguments(tool, args):
            return await tool.run_async(args=args, tool_context=tool_context)
        needs_approval = await tool.check_require_confirmation(args, tool_context)
        if needs_approval and (refusal := unless_approved(tool, tool_context)):
            return refusal
        name, actions = tool.name, tool_context.actions
        self.calls[name] += 1
        match self._results.get(name, ())[self.calls[name] - 1 :]:
            case [{"raises": cause}, *_]:
                raise ScriptedError(cause)
            case [{"returns": value} as result, *_]:
                tool_context.state.update(copy.deepcopy(result.get("writes", {})))
                if "asks" in result:
                    tool_context.request_confirmation(**{"hint": name} | result["asks"])
                if result.get("exits"):
                    actions.escalate = True
                if result.get("final", result.get("exits")):
                    actions.skip_summarization = True
                return copy.deepcopy(value)
            case [value, *_]:
                return copy.deepcopy(value)
        raise ScriptedError("the scenario has no result for this call")
