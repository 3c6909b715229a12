"""The callbacks that make a stock LlmAgent mean what its node means."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict
from weakref import WeakValueDictionary

from google.adk.agents import Context, LlmAgent
from google.adk.models import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.instructions_utils import inject_session_state
from google.genai.types import Content, HttpOptions, HttpRetryOptions
from pydantic import BaseModel

from .brief import request_for_brief
from .callbacks import Callbacks, blame_tool, first_answer
from .errors import Unusable, blamed_on, failure
from .events import text_of, user_message
from .gemini_schema import send_as_json_schema_if_needed
from .prompt import Shown, added_by_tools, messages_for, quoted, tool_rounds
from .replies import Checks, accepted, with_tokens_of
from .retry import ask, ask_again
from .state import drop_cleared
from .template import Template

MAX_TOOL_ROUNDS = 25

_Call = tuple[str, str | None]


class ModelHooks(TypedDict):
    before_model_callback: Callable[..., Any]
    after_model_callback: Callable[..., Any]
    on_model_error_callback: Callable[..., Any]
    on_tool_error_callback: list[Callable[..., Any]]
    after_agent_callback: list[Callable[..., Any]]


def model_hooks(
    *,
    context: Shown = "conversation",
    message: Template | None = None,
    partner: str | None = None,
    checks: Checks = (),
    before_model: Callbacks = (),
    after_model: Callbacks = (),
    on_model_error: Callbacks = (),
    on_tool_error: Callbacks = (),
    after_agent: Callbacks = (),
) -> ModelHooks:
    """Keywords for an LlmAgent.

    The model is shown `message`, or else `context`, with the words of the agent `partner`
    as a user's. Rate limits and server errors are retried, and a reply that is blocked,
    empty or malformed, or in which `checks` keep finding fault, stops the run. The callbacks
    see the request as it is sent, each reply before it is checked, and the last error.
    """
    hooks = _Hooks(
        context, message, partner, checks, before_model, after_model, on_model_error
    )
    return {
        "before_model_callback": hooks.set_messages,
        "after_model_callback": hooks.check_reply,
        "on_model_error_callback": hooks.retry,
        "on_tool_error_callback": [*on_tool_error, blame_tool],
        "after_agent_callback": [hooks.check_answered, *after_agent],
    }


@dataclass(eq=False)
class _Hooks:
    shown: Shown
    message: Template | None
    partner: str | None
    checks: Checks
    before_model: Callbacks
    after_model: Callbacks
    on_model_error: Callbacks
    # ADK does not hand the request to the callback that sees the reply. It holds the
    # request for as long as the call lasts, so weak entries are enough.
    _requests: WeakValueDictionary[_Call, LlmRequest] = field(
        default_factory=WeakValueDictionary
    )
    _unanswered: set[_Call] = field(default_factory=set)
    _briefs: dict[_Call, LlmResponse] = field(default_factory=dict)

    @property
    def canvasc_identity(self) -> object:
        callbacks = self.before_model, self.after_model, self.on_model_error
        return self.shown, self.message, *(callbacks if any(callbacks) else ())

    async def set_messages(
        self, callback_context: Context, llm_request: LlmRequest
    ) -> LlmResponse | None:
        ctx, agent = (
            callback_context.get_invocation_context(),
            _agent_of(callback_context),
        )
        # Tools and callbacks read the session's state, where an unset key would be None.
        if agent.tools or self.before_model or self.after_model:
            drop_cleared(ctx.session.state)
        if agent.mode == "single_turn":
            await _add_identity(llm_request, agent, callback_context)
        _complete(llm_request, agent)
        with blamed_on(agent.name):
            rounds = tool_rounds(ctx, agent)
            _check_rounds([event.get_function_calls()[0].name for event in rounds])
            messages = await self._messages(callback_context, llm_request, bool(rounds))
            recalled, traffic = added_by_tools(llm_request, len(rounds))
            llm_request.contents = recalled + messages + traffic
            if answer := await self._instead(callback_context, llm_request):
                return answer
        self._requests[_call_of(callback_context)] = llm_request
        self._unanswered.add(_call_of(callback_context))
        return None

    async def check_reply(
        self, callback_context: Context, llm_response: LlmResponse
    ) -> LlmResponse | None:
        agent, call = _agent_of(callback_context), _call_of(callback_context)
        amended = partial(self._amended, callback_context)
        schema = agent.output_schema
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            schema = None
        with blamed_on(agent.name):
            if llm_response.partial:
                return await amended(llm_response)
            self._unanswered.discard(call)
            request, model = self._requests[call], agent.canonical_model
            reply = await accepted(
                llm_response, request, model, schema, amended, self.checks
            )
        if brief := self._briefs.get(call):
            self._briefs[call] = LlmResponse(content=brief.content)
            return with_tokens_of(brief, reply)
        return reply

    async def retry(
        self, callback_context: Context, llm_request: LlmRequest, error: BaseException
    ) -> LlmResponse | None:
        self._unanswered.discard(_call_of(callback_context))
        # ADK reports a cancelled call here too.
        if not isinstance(error, Exception):
            return None
        agent = _agent_of(callback_context)
        with blamed_on(agent.name):
            try:
                return await ask_again(agent.canonical_model, llm_request, error)
            except Exception as last:
                answer: LlmResponse | None = await first_answer(
                    self.on_model_error,
                    callback_context=callback_context,
                    llm_request=llm_request,
                    error=last,
                )
                if not answer:
                    raise
                return answer

    def check_answered(self, callback_context: Context) -> None:
        """A model that sends nothing at all, or only pieces, reaches no other hook."""
        call, task = _call_of(callback_context), asyncio.current_task()
        self._briefs.pop(call, None)
        if call in self._unanswered:
            self._unanswered.remove(call)
            if not (task and task.cancelling()):
                cause = "the model's reply was empty, or was broken off"
                raise failure(callback_context.agent_name, cause)

    async def _messages(
        self, context: Context, request: LlmRequest, has_begun: bool
    ) -> list[Content]:
        if self.message:
            text = await self.message(context)
            return [user_message(text)] if text else []
        agent, call = _agent_of(context), _call_of(context)
        messages = messages_for(
            context.get_invocation_context(), agent.name, self.shown, self.partner
        )
        if self.shown != "auto":
            return messages
        if not (has_begun and call in self._briefs):
            asking, model = request_for_brief(request, messages), agent.canonical_model
            brief = await self._instead(context, asking) or await ask(model, asking)
            amended = partial(self._amended, context)
            self._briefs[call] = await accepted(brief, asking, model, None, amended)
        return [quoted("brief", text_of(self._briefs[call].content))]

    async def _instead(
        self, context: Context, request: LlmRequest
    ) -> LlmResponse | None:
        answer: LlmResponse | None = await first_answer(
            self.before_model, callback_context=context, llm_request=request
        )
        return answer

    async def _amended(self, context: Context, reply: LlmResponse) -> LlmResponse:
        answer = await first_answer(
            self.after_model, callback_context=context, llm_response=reply
        )
        return answer or reply


def _call_of(context: Context) -> _Call:
    return context.invocation_id, context.branch


def _agent_of(context: Context) -> LlmAgent:
    agent = context.get_invocation_context().agent
    assert isinstance(agent, LlmAgent)
    return agent


def _complete(request: LlmRequest, agent: LlmAgent) -> None:
    if isinstance(agent.canonical_model, Gemini):
        send_as_json_schema_if_needed(request.config)
    # Some clients retry by themselves, which would multiply our attempts.
    options = request.config.http_options or HttpOptions()
    options.retry_options = HttpRetryOptions(attempts=0)
    request.config.http_options = options


async def _add_identity(request: LlmRequest, agent: LlmAgent, context: Context) -> None:
    """In a Workflow ADK leaves this out, and the prompt would depend on the target."""
    identity = f'You are an agent. Your internal name is "{agent.name}".'
    identity += f' The description about you is "{agent.description}".' * bool(
        agent.description
    )
    own = whole = str(request.config.system_instruction or "")
    if agent.tools:
        # It belongs before what the tools have added.
        own, is_final = await agent.canonical_instruction(context)
        own = own if is_final else await inject_session_state(own, context)
    added = whole.removeprefix(own).removeprefix("\n\n")
    request.config.system_instruction = "\n\n".join(
        filter(None, [own, identity, added])
    )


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
