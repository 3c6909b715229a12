"""The callbacks that make a stock LlmAgent mean what its node means."""

import asyncio
from collections.abc import Callable
from typing import Any, TypedDict
from weakref import WeakValueDictionary

from google.adk.agents import Context, LlmAgent
from google.adk.models import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic import BaseModel

from .errors import Unusable, blamed_on, failure
from .events import user_message
from .gemini_schema import send_as_json_schema_if_needed
from .prompt import Shown, last_tool_messages, messages_for, tool_rounds
from .replies import accepted
from .retry import ask_again
from .template import Template

MAX_TOOL_ROUNDS = 25


class ModelHooks(TypedDict):
    before_model_callback: Callable[..., Any]
    after_model_callback: Callable[..., Any]
    on_model_error_callback: Callable[..., Any]
    after_agent_callback: list[Callable[..., Any]]


def model_hooks(
    *,
    context: Shown = "conversation",
    message: Template | None = None,
    after: Callable[..., Any] | None = None,
) -> ModelHooks:
    """Keywords for an LlmAgent.

    The model is shown `message`, or else `context`. Rate limits and server errors are
    retried, and a reply that is blocked, empty or malformed stops the run. `after` is
    a further `after_agent_callback`.
    """
    hooks = _Hooks(context, message)
    return {
        "before_model_callback": hooks.set_messages,
        "after_model_callback": hooks.check_reply,
        "on_model_error_callback": hooks.retry,
        "after_agent_callback": [hooks.check_answered, *filter(None, [after])],
    }


class _Hooks:
    def __init__(self, shown: Shown, message: Template | None) -> None:
        self._shown = shown
        self._message = message
        self.canvasc_identity = shown, message
        # ADK does not hand the request to the callback that sees the reply. It holds
        # the request for as long as the call lasts, so weak entries are enough.
        self._requests: WeakValueDictionary[tuple[str, str | None], LlmRequest]
        self._requests = WeakValueDictionary()
        self._unanswered: set[tuple[str, str | None]] = set()

    async def set_messages(
        self, callback_context: Context, llm_request: LlmRequest
    ) -> None:
        ctx = callback_context.get_invocation_context()
        name = callback_context.agent_name
        with blamed_on(name):
            rounds = tool_rounds(ctx, name)
            _check_rounds([event.get_function_calls()[0].name for event in rounds])
            if self._message:
                text = await self._message(callback_context)
                messages = [user_message(text)] if text else []
            else:
                messages = messages_for(ctx, name, self._shown)
            own = last_tool_messages(llm_request.contents, len(rounds))
        llm_request.contents = messages + own
        if (agent := _agent_of(callback_context)).mode == "single_turn":
            # In a Workflow ADK leaves this out, and the prompt would depend on the target.
            identity = f'You are an agent. Your internal name is "{name}".'
            about = f' The description about you is "{agent.description}".'
            llm_request.append_instructions(
                [identity + about * bool(agent.description)]
            )
        if isinstance(agent.canonical_model, Gemini):
            send_as_json_schema_if_needed(llm_request.config)
        # Some clients retry by themselves, which would multiply our attempts.
        options = llm_request.config.http_options or HttpOptions()
        options.retry_options = HttpRetryOptions(attempts=0)
        llm_request.config.http_options = options
        self._requests[ctx.invocation_id, ctx.branch] = llm_request
        self._unanswered.add((ctx.invocation_id, ctx.branch))

    async def check_reply(
        self, callback_context: Context, llm_response: LlmResponse
    ) -> LlmResponse | None:
        if llm_response.partial:
            return None
        agent = _agent_of(callback_context)
        schema = agent.output_schema
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            schema = None
        call = callback_context.invocation_id, callback_context.branch
        self._unanswered.discard(call)
        with blamed_on(agent.name):
            request = self._requests[call]
            return await accepted(llm_response, request, agent.canonical_model, schema)

    async def retry(
        self, callback_context: Context, llm_request: LlmRequest, error: BaseException
    ) -> LlmResponse | None:
        self._unanswered.discard(
            (callback_context.invocation_id, callback_context.branch)
        )
        # ADK reports a cancelled call here too.
        if not isinstance(error, Exception):
            return None
        agent = _agent_of(callback_context)
        with blamed_on(agent.name):
            return await ask_again(agent.canonical_model, llm_request, error)

    def check_answered(self, callback_context: Context) -> None:
        """A model that sends nothing at all, or only pieces, reaches no other hook."""
        call = callback_context.invocation_id, callback_context.branch
        task = asyncio.current_task()
        if call in self._unanswered:
            self._unanswered.remove(call)
            if not (task and task.cancelling()):
                cause = "the model's reply was empty, or was broken off"
                raise failure(callback_context.agent_name, cause)


def _agent_of(context: Context) -> LlmAgent:
    agent = context.get_invocation_context().agent
    assert isinstance(agent, LlmAgent)
    return agent


def _check_rounds(tools_called: list[str | None]) -> None:
    # Where a model cannot have both tools and a schema, ADK has it answer through
    # this tool, and asks again without end while the answer does not fit.
    if tools_called.count("set_model_response") > 1:
        raise Unusable("its reply broke the outputSchema twice")
    if len(tools_called) >= MAX_TOOL_ROUNDS:
        raise Unusable(
            f"the model called tools {MAX_TOOL_ROUNDS} times in a row without "
            f"answering (last: {tools_called[-1]})"
        )
