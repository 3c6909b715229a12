"""Running a model's tools: after a person's approval, and in turn where order matters."""

import asyncio
import copy
import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from google.adk.agents import Context, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool

from ..adk_compat import is_abandoned_pause, plain_functions_run_by
from ..core.clocks import running_clocks
from ..core.errors import Unusable, WorkflowError, failure
from ..core.questions import HAND_WRITTEN_CANNOT_WAIT
from ..core.threads import OwnThreads

# These are ADK's words, so that a model is told the same as by `require_confirmation`.
AWAITS_APPROVAL = "This tool call requires confirmation, please approve or reject."
REJECTED = "This tool call is rejected."


class ToolCalls:
    """The calls that one run of a node makes."""

    def __init__(self, confirm: Sequence[Any]) -> None:
        self._confirm = confirm
        self._turn = asyncio.Lock()
        self._contexts: list[Context] = []

    async def supervised(
        self, tools: Sequence[BaseTool], context: ReadonlyContext
    ) -> list[BaseTool]:
        confirmed = await _names_of(self._confirm, context)
        # A misspelt name would let the tool that was meant run with no approval.
        if unknown := confirmed.difference(*map(_names_for, tools)):
            raise Unusable(
                f"`confirm` names `{min(unknown)}`, which is none of its tools"
            )
        return [self._supervised(t, bool(confirmed & _names_for(t))) for t in tools]

    def final_calls(self) -> list[str]:
        """The ids of the calls that have asked for their result to end the node."""
        return [
            context.function_call_id or ""
            for context in self._contexts
            if context.actions.skip_summarization
            and not context.actions.requested_tool_confirmations
            and not context.actions.requested_auth_configs
        ]

    def _supervised(self, tool: BaseTool, needs_approval: bool) -> BaseTool:
        async def run_async(*, args: dict[str, Any], tool_context: Context) -> Any:
            if not tool.is_long_running:
                self._contexts.append(tool_context)
            if needs_approval and (refusal := unless_approved(tool, tool_context)):
                return refusal
            async with self._turn if _takes_turns(tool) else nullcontext():
                with _off_the_event_loop(tool_context):
                    result = await tool.run_async(args=args, tool_context=tool_context)
            if isinstance(tool, AgentTool) and is_abandoned_pause(result):
                raise failure(
                    tool_context.agent_name,
                    f"in its tool `{tool.name}`, {HAND_WRITTEN_CANNOT_WAIT}",
                )
            if tool.is_long_running and tool_context.tool_confirmation:
                # Only a result tells ADK that the approval has been used.
                return result or {"status": "pending"}
            return result

        supervised = copy.copy(tool)
        supervised.run_async = run_async  # type: ignore[method-assign]
        return supervised


def unless_approved(tool: BaseTool, tool_context: Context) -> dict[str, str] | None:
    """Asks for approval if nobody has been asked, and gives what the model is to be told."""
    if answer := tool_context.tool_confirmation:
        return None if answer.confirmed else {"error": REJECTED}
    tool_context.request_confirmation(
        hint=f"Please approve or reject the tool call {tool.name}()."
    )
    tool_context.actions.skip_summarization = True
    return {"error": AWAITS_APPROVAL}


def blame_tool(
    tool: BaseTool, args: dict[str, Any], tool_context: Context, error: BaseException
) -> None:
    """Names the node and the tool. A name that is no tool's goes back to the model."""
    is_real = type(tool) is not BaseTool
    if (
        is_real
        and isinstance(error, Exception)
        and not isinstance(error, WorkflowError)
    ):
        cause = f"its tool `{tool.name}` raised {type(error).__name__}: {error}"
        raise failure(tool_context.agent_name, cause) from error


def _off_the_event_loop(context: Context) -> AbstractContextManager[None]:
    """ADK calls a plain function on the event loop unless it is told otherwise.

    No timeout could end it there, so one tells it otherwise too.
    """
    config = context.run_config
    if running_clocks() or (config and config.tool_thread_pool_config):
        return plain_functions_run_by(OwnThreads())
    return nullcontext()


def _names_for(tool: BaseTool) -> set[str]:
    """Where two servers have a tool of one name, each is called `SERVER/TOOL`."""
    return {tool.name, tool.name.rpartition("/")[2]}


async def _names_of(tools: Sequence[Any], context: ReadonlyContext) -> set[str]:
    names = set()
    for tool in tools:
        if isinstance(tool, str):
            names.add(tool)
        elif isinstance(tool, BaseToolset):
            names.update(one.name for one in await tool.get_tools_with_prefix(context))
        else:
            names.add(tool.name if hasattr(tool, "name") else FunctionTool(tool).name)
    return names


def _takes_turns(tool: BaseTool) -> bool:
    """Calls that overlap would each change a value that the other has already read.

    ADK's Runner runs plain functions one after another, so their authors take no lock.
    """
    if isinstance(tool, FunctionTool) and not inspect.iscoroutinefunction(tool.func):
        return True
    return _may_write_state(tool)


def _may_write_state(tool: Any) -> bool:
    if isinstance(tool, AgentTool):
        tools = tool.agent.tools if isinstance(tool.agent, LlmAgent) else []
        return any(map(_may_write_state, tools))
    function = tool.func if isinstance(tool, FunctionTool) else tool
    if inspect.isroutine(function):
        return "context" in str(inspect.signature(function)).lower()
    module = type(tool).__module__
    return not (module.startswith("google.adk.") or "._shim." in module)
