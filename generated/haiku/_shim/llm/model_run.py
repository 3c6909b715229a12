"""One run of a model's node: it asks the model, and puts the node's reply together.

The reply is the text beside each tool call, and then the model's answer or the result of
a tool that has ended the run. What an `afterAgent` callback says comes after it.

Even a node with no tools has to cope with tool calls, because a plugin can add a tool
and a model can make one up. All else that a node may have is a feature of `ModelRun`.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Literal

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.tools.base_tool import BaseTool
from google.genai.types import Part
from pydantic_core import to_jsonable_python

from ..adk_compat import AdjustableLlmAgent
from ..core.errors import Unusable
from ..core.events import (
    Events,
    Notes,
    add_notes,
    latest_first,
    new_event,
    notes_on,
    parts_of,
)
from ..core.features import Extensible
from ..core.state import as_text, writing
from ..core.transcript import conversation_of, joined, reply_value
from ..core.visibility import (
    hidden,
    says_something,
    text_or_summary,
    text_said,
    with_parts,
)
from . import prompt
from .model_call import DEFAULT_TIMEOUT
from .review import Review
from .run_log import RunLog

MAX_TOOL_ROUNDS = 25
_CANNOT_WAIT = (
    "it has to wait for a person, which a run can do only on the target `workflow`, "
    "and not inside a map, a subflow or a tool"
)


@dataclass
class NodeOptions:
    """The settings of a model's node that an LlmAgent has no field for."""

    # The model is shown `message`, or else `context`.
    context: Literal[
        "conversation", "branch", "latest", "previous", "piped", "request", "auto"
    ] = "conversation"
    message: Callable[[ReadonlyContext], Awaitable[str]] | None = None
    # Or it is sent exactly these roles and texts. It sees at most `history` earlier turns.
    messages: Sequence[tuple[str, Any]] = ()
    history: int | None = None
    # If this is not 0, the model has to answer after so many rounds of tool calls.
    max_tool_rounds: int = 0
    # A message with the role "conversation" has the replies of the nodes with these ids,
    # each in the role that is given here. Only its last messages are sent.
    replies: Mapping[str, str] = field(default_factory=dict)
    last_messages: int | None = None
    # It is shown this agent's words as a user's, and not quoted.
    partner: str | None = None
    # Each takes a reply that fits its schema, and says what else is wrong with it.
    checks: Sequence[Callable[[Any], str | None]] = ()
    # These mend a reply that does not fit its schema, and this key gets what was wrong.
    defaults: Mapping[str, Any] | None = None
    invalid_key: str = ""
    # Its reply is the workflow's, and so is said to the user as it comes.
    gives_reply: bool = False
    # Its reply is said to the user even if it is not the workflow's.
    visible: bool = False
    # A reply with no text is accepted.
    allow_empty: bool = False
    # These tools need a person's approval. They are given as objects or by name.
    confirm: Sequence[Any] = ()
    # The result of each of these tools ends the run, and is its reply.
    return_direct: Sequence[Any] = ()
    # Models that hand off to each other have the same one, and see each other's calls.
    family: str | None = None
    # The model may be silent for so many seconds.
    timeout: float = DEFAULT_TIMEOUT
    # These `Fallback`s answer while its model is down.
    fallbacks: Sequence[Any] = ()
    # Each gives a file, or a list of them, to send in place of the user's uploads.
    attach: Sequence[Callable[[Any], Any]] | None = None
    # The root Workflow sets this on its own nodes, which alone can wait for a person.
    can_wait: bool = field(default=False, init=False)

    @property
    def canvasc_identity(self) -> object:
        """Lists what its result depends on. `gives_reply` changes with later nodes."""
        usual = [self.context, self.message, self.partner, list(self.confirm)]
        more: list[object] = [list(self.messages), self.history]
        more += self.attach or ()
        if self.attach == []:
            more.append("no files")
        if self.max_tool_rounds:
            more.append(self.max_tool_rounds)
        if self.return_direct:
            more.append(list(self.return_direct))
        if self.defaults is not None:
            more += [dict(self.defaults), self.invalid_key]
        if self.replies or self.last_messages:
            more += [sorted(self.replies.items()), self.last_messages]
        return usual if more == [[], None] else [*usual, *more]


class ModelRun(Extensible):
    """A run of a model that is shown the conversation and answers in plain text."""

    ctx: InvocationContext

    def __init__(self, agent: AdjustableLlmAgent, options: NodeOptions) -> None:
        self.agent, self.options = agent, options
        self.has_ended = self.is_paused = False
        # While this is set, events come from the model and its tools, and not callbacks.
        self._is_conversing = False
        self._opening: list[Event] | None = None

    def log(self) -> RunLog:
        return RunLog(self.ctx, self.agent.name)

    async def run_agent(self, parent_context: InvocationContext) -> Events:
        """Lets ADK run the agent, which calls `converse` between the agent's callbacks."""
        self.ctx = parent_context
        # To a canvas, a run that is resumed is one run, with one call of each callback.
        if self.agent.before_agent_callback:
            log = self.log()
            if log.asked or log.tools_called:
                self.agent.before_agent_callback = None
        async with aclosing(LlmAgent.run_async(self.agent, parent_context)) as events:
            async for event in events:
                if self._is_conversing or not says_something(event):
                    yield event
                else:
                    yield self.from_callback(event)

    async def converse(self, ctx: InvocationContext) -> Events:
        """Takes steps until the model has answered, a tool ends the run, or it pauses."""
        self.ctx, self._is_conversing = ctx, True
        while not (self.has_ended or self.is_paused):
            async with aclosing(self.next_step(self.log())) as events:
                async for event in events:
                    yield event
        self._is_conversing = False
        if self.is_paused:
            self.agent.after_agent_callback = None

    def next_step(self, log: RunLog) -> Events:
        return self._end_on_tool(log) if _is_ended_by_tool(log) else self.ask_model()

    def may_call_model(self, log: RunLog) -> bool:
        """Says whether the model is to be called again, now that its tools have run."""
        return not _is_ended_by_tool(log)

    # These methods make the request.

    async def ask_model(self) -> Events:
        if self._opening is None:
            self._opening = await self.opening()
        flow = self.run_flow(self.ctx, self._shown, self.review())
        async with aclosing(flow) as events:
            async for event in events:
                yield self.from_flow(event)

    async def opening(self) -> list[Event]:
        """Returns what the model is shown before its own work in this run."""
        options, said = self.options, self.said_before()
        return prompt.conversation(
            self.ctx, self.agent, said, self.log(), options.family, options.partner
        )

    def said_before(self) -> list[Event]:
        return conversation_of(self.ctx, self.options.history)

    def prompt(self, opening: list[Event], log: RunLog) -> list[Event]:
        """Returns all that the model is shown in its next call."""
        shown = prompt.followed_by(opening, log, self.ctx)
        return prompt.with_summaries(shown, self.ctx)

    def _shown(self) -> list[Event]:
        log = self.log()
        self.check_rounds(log.tools_called)
        return self.prompt(self._opening or [], log)

    def check_rounds(self, rounds: list[list[str]]) -> None:
        """Fails a run whose model goes on calling tools without end."""
        if len(rounds) >= MAX_TOOL_ROUNDS:
            raise Unusable(
                f"the model called tools {MAX_TOOL_ROUNDS} times in a row without "
                f"answering (last: {rounds[-1][0]})"
            )

    def review(self) -> Review:
        config = self.agent.generate_content_config
        return Review(config.max_output_tokens if config else None)

    async def run_flow(
        self, ctx: InvocationContext, shown: Callable[[], list[Event]], review: Review
    ) -> Events:
        """Runs ADK's flow for `ctx.agent`. It stops early at a reply that is sent back."""
        agent, last = ctx.agent, None
        assert isinstance(agent, AdjustableLlmAgent)

        def adjust(flow: BaseLlmFlow) -> None:
            prompt.show_only(shown, "contents", flow)
            self.adjust(flow, agent)

        async with aclosing(agent.run_flow(ctx, adjust)) as events:
            async for last in events:
                if not review.applies_to(last):
                    yield last
                    continue
                checked, fault = review.checked(last, self.log)
                yield checked
                if fault:
                    raise fault
                if not checked.content:
                    return
        # ADK makes no event of a reply that has nothing in it.
        if not (ctx.end_invocation or (last and last.is_final_response())):
            checked, fault = review.checked(new_event(ctx, agent.name), self.log)
            if fault:
                raise fault
            yield checked

    def adjust(self, flow: BaseLlmFlow, agent: LlmAgent) -> None:
        """Changes the steps by which ADK builds the agent's request."""
        self.adjust_answer_step("auth", flow)
        self.adjust_answer_step("request_confirmation", flow)

    def adjust_answer_step(self, name: str, flow: BaseLlmFlow) -> None:
        """Removes a step that would act on a person's answers to other nodes."""
        flow.remove_request_processor(name)

    async def supervised(
        self, tools: list[BaseTool], context: ReadonlyContext
    ) -> list[BaseTool]:
        """Returns the tools as they are to be called in this run."""
        return tools

    # These methods make the reply.

    def from_flow(self, event: Event) -> Event:
        """Returns an event of ADK's flow as it is to be logged."""
        if event.partial:
            return self._addressed(event)
        if event.long_running_tool_ids and not self.options.can_wait:
            raise Unusable(f"{_CANNOT_WAIT} (`{_tool_that_asks(event)}` asks)")
        self._note(event, {"in_run": True})
        if event.actions.transfer_to_agent:
            self.hand_off(event, event.actions.transfer_to_agent)
        if event.get_function_responses():
            # ADK repeats an agent tool's final result as text. `_end_on_tool` does that.
            parts = [part for part in parts_of(event.content) if part.text is None]
            return with_parts(event, parts)
        if says_something(event) and not event.get_function_calls():
            self.end_on_answer(event, self.log())
        return self._addressed(event)

    def hand_off(self, event: Event, target: str) -> None:
        raise Unusable(f"it transferred to `{target}`, which is not in its subAgents")

    def end_on_answer(self, event: Event, log: RunLog) -> None:
        self.end(event, log, self.reply_from_answer(event, log))

    def reply_from_answer(self, event: Event, log: RunLog) -> Any:
        """Returns the run's reply, and notes on the event what `reply_value` needs."""
        earlier, text = joined(log.texts), text_said(event)
        if earlier:
            add_notes(event, {"said_before": earlier})
        elif not text:
            add_notes(event, {"output": text_or_summary(event)})
        return joined([earlier, text]) or text_or_summary(event)

    def reply_from_result(self, result: Any, log: RunLog) -> Any:
        """Returns the reply of a run that a tool has ended with this result."""
        return joined([*log.texts, as_text(result)]) if log.texts else result

    async def _end_on_tool(self, log: RunLog) -> Events:
        """Yields the last event of a run in which the model has given no answer."""
        results = log.ending_results or log.last_results
        assert results
        is_final = log.ending_results or results.actions.skip_summarization
        is_leaving = results.actions.escalate or log.noted("transfer")
        event = new_event(self.ctx, self.agent.name)
        reply = joined(log.texts) or None
        if "exit_loop" in log.tools_called[-1]:
            reply = None
        elif is_final and not is_leaving:
            result = _final_result(results)
            event = with_parts(event, [Part(text=as_text(result))])
            add_notes(event, {"is_result": True})
            reply = self.reply_from_result(result, log)
        if reply is not None and reply != text_said(event):
            add_notes(event, {"output": reply})
        self.end(event, log, reply)
        yield self._addressed(event)

    def end(self, event: Event, log: RunLog, reply: Any) -> None:
        """Makes this the run's last event, which writes the reply to the output key."""
        self.has_ended = True
        self._note(event, {"ends_run": True})
        if reply is not None and self.agent.output_key:
            event.actions.state_delta.update(writing({self.agent.output_key: reply}))

    def from_callback(self, event: Event) -> Event:
        """A `beforeAgent` callback says the whole reply, and `afterAgent` adds to it."""
        notes: Notes = {"ends_run": True}
        if self.has_ended:
            notes["is_footer"] = True
            reply = self._logged_reply()
            if isinstance(reply, str):
                notes["said_before"] = reply
            else:
                notes["output"] = reply
        if not text_said(event) and "output" not in notes:
            summary = text_or_summary(event)
            notes["output"] = joined([notes.get("said_before", ""), summary])
        self._note(event, notes)
        return self._addressed(event)

    def announcement(self) -> Event:
        """Returns the whole reply as one message, for a model that has called the node."""
        event = new_event(self.ctx, self.agent.name, notes={"is_announcement": True})
        text = as_text(self._logged_reply())
        return with_parts(event, [Part(text=text)]) if text else event

    def _logged_reply(self) -> Any:
        for event in latest_first(self.ctx):
            if event.author == self.agent.name and "ends_run" in notes_on(event):
                return reply_value(event)
        return ""

    def _note(self, event: Event, notes: Notes) -> None:
        if self.options.family:
            notes["family"] = self.options.family
        add_notes(event, notes)

    def _addressed(self, event: Event) -> Event:
        if not (self.options.gives_reply or self.options.visible):
            return hidden(event)
        if "ends_run" in notes_on(event):
            add_notes(event, {"is_spoken": True})
        return event


def _is_ended_by_tool(log: RunLog) -> bool:
    is_silent = any(refusal.get("is_last") for refusal in log.noted("refusal"))
    if is_silent or log.ending_results:
        return True
    # A callback or a plugin can end it too, and that is not among the final calls.
    results = log.last_results
    if not results or results.author == "user":
        return False
    actions = results.actions
    return bool(actions.skip_summarization) and not actions.requested_tool_confirmations


def _final_result(results: Event) -> Any:
    """Returns what the tool returned, or a list if several calls have ended the run."""
    responses = results.get_function_responses()
    final_ids = notes_on(results).get("final_calls", ())
    values = []
    for response in [r for r in responses if r.id in final_ids] or responses:
        fields = to_jsonable_python(response.response or {}, fallback=str)
        # ADK wraps whatever is not a dict.
        values.append(fields["result"] if fields.keys() == {"result"} else fields)
    return values if len(values) > 1 else values[0]


def _tool_that_asks(event: Event) -> str:
    waiting = event.long_running_tool_ids or ()
    call = next(call for call in event.get_function_calls() if call.id in waiting)
    original = (call.args or {}).get("originalFunctionCall", {})
    return str(original.get("name", call.name))
