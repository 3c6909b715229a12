"""Chooses the events that a model may see. ADK then builds the request from them."""

import math
from collections.abc import Callable, Sequence
from contextlib import aclosing
from functools import cache, partial

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, FunctionResponse, Part

from ..adk_compat import RequestProcessor
from ..core.errors import node_id
from ..core.events import (
    ADKS_OWN_CALLS,
    Events,
    ids_answered_by,
    is_request,
    latest_request,
    notes_on,
    parts_of,
    user_message,
)
from ..core.transcript import is_message, without_rewound
from ..core.visibility import (
    attachments_in,
    revealed,
    says_something,
    text_said,
    with_parts,
)
from .run_log import RunLog

# ADK says this itself when there is no message, but only in the first call. Gemini
# then refuses the second, in which a function call follows no user's turn.
_NO_MESSAGE = "Handle the requests as specified in the System Instruction."
# Where the model's own reply is last, ADK would invite it to stop or to sum up.
_AGAIN = "Your last reply is above. Carry out your instructions again."
_NO_RESULT = {"error": "This call got no result, and the conversation has gone on."}
# Each call quotes every earlier reply, and copying these is much quicker than validating.
_BLANK_PART, _BLANK_CONTENT, _BLANK_EVENT = Part(), Content(role="model"), Event()


def show_only(chosen: Callable[[], list[Event]], step: str, flow: BaseLlmFlow) -> None:
    """Makes one step of ADK's flow run on a session that has only the chosen events."""
    narrowed = _OnChosenEvents(flow.get_request_processor(step), chosen)
    flow.replace_request_processor(step, narrowed)


class _OnChosenEvents(RequestProcessor):
    def __init__(
        self, step: RequestProcessor, chosen: Callable[[], list[Event]]
    ) -> None:
        self.name, self._step, self._chosen = step.name, step, chosen

    async def run_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest
    ) -> Events:
        ctx = invocation_context
        # ADK would choose among the events again, by their branches and node paths.
        events = [
            event.model_copy(update={"branch": None}) if event.branch else event
            for event in self._chosen()
        ]
        narrowed = ctx.model_copy(
            update={
                "session": ctx.session.model_copy(update={"events": events}),
                "branch": None,
                "node_path": None,
                "user_content": latest_request(ctx).content,
            }
        )
        async with aclosing(self._step.run_async(narrowed, llm_request)) as results:
            async for event in results:
                event.branch = ctx.branch
                yield event


def conversation(
    ctx: InvocationContext,
    agent: LlmAgent,
    said: list[Event],
    log: RunLog,
    family: str | None,
    partner: str | None,
) -> list[Event]:
    """Returns all that was said before this run, with the agent's own tool calls."""
    reader, current = agent.name, {event.id for event in log.events}
    # Few calls have had to wait, so the whole session is searched only for one that has.
    answers = cache(partial(_answers_by_call, ctx))
    shown: list[Event] = []
    # These are the calls and results of the earlier run that is being read.
    calls: list[Event] = []
    for event in said:
        if event.id in current:
            continue
        notes = notes_on(event)
        if calls and (is_request(event) or notes.keys() & {"ends_run", "discards"}):
            shown += _later_results(calls, answers)
            calls = []
        is_own = _is_by_node_of(agent, event)
        if is_own or (family and notes.get("family") == family):
            if is_own and event.author != reader:
                event = event.model_copy(update={"author": reader})
            if is_own and _ends_on_reply_of(reader, shown) and event.content:
                shown.append(said_by_user(_AGAIN, event))
            # A tool's result is there already, and need not be repeated as text.
            if event.content and "is_result" not in notes:
                shown += _without_thoughts(event)
            if event.get_function_calls() or event.get_function_responses():
                calls.append(event)
        elif is_request(event) and says_something(event):
            shown.append(event)
        elif is_message(event):
            if event.author == partner:
                shown.append(said_by_user(text_said(event), event))
            else:
                shown += as_seen_by_others(event, text_said(event))
    if _ends_on_reply_of(reader, shown):
        shown.append(said_by_user(_AGAIN, shown[-1]))
    return shown


def _is_by_node_of(agent: LlmAgent, event: Event) -> bool:
    """A node that several branches lead to is several agents, which share tool results."""
    if event.author == agent.name or agent.name in notes_on(event).get("said_by", ()):
        return True
    if not agent.tools or event.author == "user":
        return False
    return node_id(event.author) == node_id(agent.name)


def followed_by(
    opening: list[Event], log: RunLog, ctx: InvocationContext
) -> list[Event]:
    """Adds the run's own work, and a user's turn at the start if there is none."""
    shown = list(opening)
    first = next(filter(says_something, shown), None)
    if not first or (ctx.agent and first.author == ctx.agent.name):
        shown.insert(0, said_by_user(_NO_MESSAGE, first or latest_request(ctx)))
    return [*shown, *own_work(log)]


def own_work(log: RunLog) -> list[Event]:
    """Returns the run's own events, and each reply that was sent back with the reason."""
    shown = []
    for event in log.events:
        if refusal := notes_on(event).get("refusal"):
            if refusal["reply"]:
                shown.append(with_parts(event, [Part(text=refusal["reply"])]))
            if refusal["complaint"]:
                shown.append(said_by_user(refusal["complaint"], event))
        elif event.content:
            shown.append(event)
    return shown


def with_summaries(shown: list[Event], ctx: InvocationContext) -> list[Event]:
    """Adds ADK's compactions, each of which replaces the events in a span of time."""
    events = without_rewound(ctx.session.events)
    summaries = [event for event in events if event.actions.compaction]
    if not summaries:
        return shown
    compactions = filter(None, (event.actions.compaction for event in summaries))
    covered = max(compaction.end_timestamp for compaction in compactions)
    # Beside a compaction ADK sorts events by time, which would undo the canvas's order.
    request, earliest = latest_request(ctx), math.nextafter(covered, math.inf)
    ordered = []
    for event in shown:
        # ADK counts the shim's silent events among those that it keeps, and so may have
        # summed up the very message that is to be answered.
        if event.timestamp > covered or event is request:
            earliest = max(earliest, event.timestamp)
            event = event.model_copy(update={"timestamp": earliest})
        ordered.append(event)
    return [*summaries, *ordered]


def said_by_user(text: str, near: Event) -> Event:
    return Event(author="user", content=user_message(text), timestamp=near.timestamp)


def quoted(
    author: str, text: str, near: Event, attachments: Sequence[Part] = ()
) -> Event:
    """Makes another agent's message, which ADK marks as quoted data in the request."""
    parts = [_BLANK_PART.model_copy(update={"text": text}), *attachments]
    content = _BLANK_CONTENT.model_copy(update={"parts": parts})
    return _BLANK_EVENT.model_copy(
        update={"author": author, "content": content, "timestamp": near.timestamp}
    )


def as_seen_by_others(event: Event, text: str) -> list[Event]:
    """Returns the messages in which a model is shown another node's output."""
    notes = notes_on(event)
    if "question" in notes:
        # A person's answer is not quoted: it is there to be acted on.
        question = quoted(event.author, notes["question"], event)
        return [question, said_by_user(text, event)] if text else [question]
    if "is_plain" in notes:
        return [said_by_user(text, event)]
    return [quoted(event.author, text, event, attachments_in(event))]


def _answers_by_call(ctx: InvocationContext) -> dict[str, Event]:
    events = without_rewound(ctx.session.events)
    return {id_: event for event in events for id_ in ids_answered_by(event)}


def _later_results(
    calls: list[Event], answers: Callable[[], dict[str, Event]]
) -> list[Event]:
    """Returns the answers to a run's calls. Providers refuse a call with no result."""
    settled = {result.id for e in calls for result in e.get_function_responses()}
    results, ended = [], calls[-1].timestamp
    for event in calls:
        for call in event.get_function_calls():
            if call.id in (event.long_running_tool_ids or ()) and call.id in answers():
                results.append(answers()[call.id])
            elif call.id not in settled and call.name not in ADKS_OWN_CALLS:
                none = FunctionResponse(id=call.id, name=call.name, response=_NO_RESULT)
                content = Content(role="user", parts=[Part(function_response=none)])
                results.append(
                    Event(author=event.author, content=content, timestamp=ended)
                )
    return results


def _without_thoughts(event: Event) -> list[Event]:
    """Claude refuses a thought once the instruction or the messages before it have changed."""
    event = revealed(event)
    if not any(part.thought for part in parts_of(event.content)):
        return [event] if parts_of(event.content) else []
    parts = [part for part in parts_of(event.content) if not part.thought]
    return [with_parts(event, parts)] if parts else []


def _ends_on_reply_of(reader: str, shown: list[Event]) -> bool:
    if not shown or shown[-1].author != reader:
        return False
    last = shown[-1]
    return "ends_run" in notes_on(last) and not last.get_function_responses()
