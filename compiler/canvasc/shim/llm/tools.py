"""The feature for a model that has tools.

It runs a tool only after a person's approval where the node asks for that, runs calls
one after another where their order matters, and notes the results that end the run.
"""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext
from typing import Any

from google.adk.agents import Context, InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool

from ..adk_compat import AdjustableLlmAgent, RequestProcessor
from ..adk_compat.tools import is_abandoned_pause, plain_functions_run_by
from ..core.clocks import running_clocks
from ..core.errors import HAND_WRITTEN_CANNOT_WAIT, Unusable, failure
from ..core.events import Events, add_notes
from ..core.threads import OwnThreads
from .model_run import ModelRun, NodeOptions

# These are ADK's words, so that a model is told the same as by `require_confirmation`.
AWAITS_APPROVAL = "This tool call requires confirmation, please approve or reject."
REJECTED = "This tool call is rejected."


class ToolUse(ModelRun):
    """A run that supervises the calls of its tools."""

    @classmethod
    def applies_to(cls, agent: LlmAgent) -> bool:
        return bool(agent.tools)

    def __init__(self, agent: AdjustableLlmAgent, options: NodeOptions) -> None:
        super().__init__(agent, options)
        self._one_at_a_time = asyncio.Lock()
        self._call_contexts: list[Context] = []
        self._has_stopped_flow = False

    def adjust(self, flow: BaseLlmFlow, agent: LlmAgent) -> None:
        super().adjust(flow, agent)
        if agent.tools:
            step = Amendment("supervise_tools", self._supervise_request)
            flow.insert_request_processor_after("agent_tools", step)

    async def ask_model(self) -> Events:
        self._has_stopped_flow = False
        async with aclosing(super().ask_model()) as events:
            async for event in events:
                yield event
        if self._has_stopped_flow:
            self.ctx.end_invocation = False

    def from_flow(self, event: Event) -> Event:
        answered = {result.id for result in event.get_function_responses()}
        if final := [id_ for id_ in self._final_calls() if id_ in answered]:
            add_notes(event, {"final_calls": final})
        return super().from_flow(event)

    async def supervised(
        self, tools: list[BaseTool], context: ReadonlyContext
    ) -> list[BaseTool]:
        confirmed = await _names_of(self.options.confirm, context)
        # A misspelt name would let the tool that was meant run with no approval.
        if unknown := confirmed.difference(*map(_names_for, tools)):
            raise Unusable(
                f"`confirm` names `{min(unknown)}`, which is none of its tools"
            )
        final = await _names_of(self.options.return_direct, context)
        return [
            self._supervised(
                tool, bool(confirmed & _names_for(tool)), bool(final & _names_for(tool))
            )
            for tool in tools
        ]

    async def _supervise_request(
        self, ctx: InvocationContext, request: LlmRequest
    ) -> None:
        if not self.may_call_model(self.log()):
            # This is how ADK's flow is stopped between a tool's result and the next call.
            ctx.end_invocation = self._has_stopped_flow = True
        tools = list(request.tools_dict.values())
        supervised = await self.supervised(tools, ReadonlyContext(ctx))
        request.tools_dict = dict(zip(request.tools_dict, supervised, strict=True))

    def _final_calls(self) -> list[str]:
        """Lists the ids of the calls that have asked for their result to end the run."""
        return [
            context.function_call_id or ""
            for context in self._call_contexts
            if context.actions.skip_summarization
            and not context.actions.requested_tool_confirmations
            and not context.actions.requested_auth_configs
        ]

    def _supervised(
        self, tool: BaseTool, needs_approval: bool, is_final: bool
    ) -> BaseTool:
        async def run_async(*, args: dict[str, Any], tool_context: Context) -> Any:
            if not tool.is_long_running:
                self._call_contexts.append(tool_context)
            # A person is not asked to approve a call that could not be made.
            check = getattr(tool, "refusal_of", None)
            if needs_approval and check and (refusal := check(args)):
                return refusal
            if needs_approval and (refusal := unless_approved(tool, tool_context)):
                return refusal
            async with self._one_at_a_time if _runs_alone(tool) else nullcontext():
                with _off_the_event_loop(tool_context):
                    result = await tool.run_async(args=args, tool_context=tool_context)
            if isinstance(tool, AgentTool) and is_abandoned_pause(result):
                raise failure(
                    tool_context.agent_name,
                    f"in its tool `{tool.name}`, {HAND_WRITTEN_CANNOT_WAIT}",
                )
            if is_final and not (check and check(args)):
                tool_context.actions.skip_summarization = True
            if tool.is_long_running and tool_context.tool_confirmation:
                # Only a result tells ADK that the approval has been used.
                return result or {"status": "pending"}
            return result

        supervised = copy.copy(tool)
        supervised.run_async = run_async  # type: ignore[method-assign]
        return supervised


class Amendment(RequestProcessor):
    """A step of ADK's flow that only changes the request."""

    def __init__(
        self,
        name: str,
        amend: Callable[[InvocationContext, LlmRequest], Awaitable[None]],
    ) -> None:
        self.name, self._amend = name, amend

    async def run_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest
    ) -> Events:
        await self._amend(invocation_context, llm_request)
        return
        yield


def unless_approved(tool: BaseTool, tool_context: Context) -> dict[str, str] | None:
    """Returns what the model is told of a call that may not run, and asks if nobody has."""
    if answer := tool_context.tool_confirmation:
        return None if answer.confirmed else {"error": REJECTED}
    tool_context.request_confirmation(
        hint=f"Please approve or reject the tool call {tool.name}()."
    )
    tool_context.actions.skip_summarization = True
    return {"error": AWAITS_APPROVAL}


def _off_the_event_loop(context: Context) -> AbstractContextManager[None]:
    """Moves plain functions to threads, if the run asks for that or has a timeout.

    ADK would call them on the event loop, where no timeout could end them.
    """
    config = context.run_config
    if running_clocks() or (config and config.tool_thread_pool_config):
        return plain_functions_run_by(OwnThreads())
    return nullcontext()


def _names_for(tool: BaseTool) -> set[str]:
    """Returns the names by which `confirm` may know it. An MCP tool may be `SERVER/TOOL`."""
    return {tool.name, tool.name.rpartition("/")[2]}


async def _names_of(tools: Sequence[Any], context: ReadonlyContext) -> set[str]:
    names = set()
    for tool in tools:
        if isinstance(tool, str):
            names.add(tool)
        elif isinstance(tool, BaseToolset):
            names.update(
                member.name for member in await tool.get_tools_with_prefix(context)
            )
        else:
            names.add(tool.name if hasattr(tool, "name") else FunctionTool(tool).name)
    return names


def _runs_alone(tool: BaseTool) -> bool:
    """Says whether the tool's calls must not overlap with those of other such tools.

    Calls that overlap would each change a value that the other has already read. And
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
