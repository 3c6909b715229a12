"""Chooses the events that a model may see. ADK then builds the request from them."""

import math
from collections.abc import Sequence

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Content, FunctionResponse, Part

from ..core.errors import node_id
from ..core.events import is_request, latest_request, notes_on, parts_of
from ..core.questions import ADKS_OWN_CALLS, ids_answered_by
from ..core.state import as_text
from ..core.transcript import is_message, without_rewound
from ..core.visibility import (
    attachments_in,
    revealed,
    says_something,
    text_said,
    with_parts,
)
from ..workflow.graph_transcript import transcript_of
from .model_run import ModelRun
from .node_options import NodeOptions

# ADK says this itself when there is no message, but only in the first call. Gemini
# then refuses the second, in which a function call follows no user's turn.
_NO_MESSAGE = "Handle the requests as specified in the System Instruction."
# Where the model's own reply is last, ADK would invite it to stop or to sum up.
_AGAIN = "Your last reply is above. Carry out your instructions again."
_NO_RESULT = {"error": "This call got no result, and the conversation has gone on."}


def conversation(
    ctx: InvocationContext, reader: str, options: NodeOptions
) -> list[Event]:
    """All that was said before this run, with the reader's own tool calls."""
    current = {event.id for event in ModelRun(ctx, reader).events}
    log = without_rewound(ctx.session.events)
    answers = {id_: event for event in log for id_ in ids_answered_by(event)}
    # A node that several branches lead to is several agents, which share their tools' results.
    node, has_tools = node_id(reader), bool(getattr(ctx.agent, "tools", ()))
    shown: list[Event] = []
    # The tool traffic of the run that is being passed.
    calls: list[Event] = []
    for event in transcript_of(ctx).events():
        if event.id in current:
            continue
        notes = notes_on(event)
        if calls and (is_request(event) or notes.keys() & {"ends_run", "discards"}):
            shown += _later_results(calls, answers)
            calls = []
        is_own = event.author == reader or (
            has_tools and event.author != "user" and node_id(event.author) == node
        )
        if is_own or (options.family and notes.get("family") == options.family):
            if is_own and event.author != reader:
                event = event.model_copy(update={"author": reader})
            if is_own and _ends_on_reply_of(reader, shown) and event.content:
                shown.append(said_by_user(_AGAIN, event))
            # The tool's result is there already, as a result.
            if event.content and "is_result" not in notes:
                shown += _without_thoughts(event)
            if event.get_function_calls() or event.get_function_responses():
                calls.append(event)
        elif is_request(event) and says_something(event):
            shown.append(event)
        elif is_message(event) and event.author == options.partner:
            shown.append(said_by_user(text_said(event), event))
        elif is_message(event):
            shown += _as_seen_by_others(event, text_said(event))
    if _ends_on_reply_of(reader, shown):
        shown.append(said_by_user(_AGAIN, shown[-1]))
    return shown


def previous(ctx: InvocationContext) -> list[Event]:
    """The output of the nodes directly before, or else the user's message."""
    latest = transcript_of(ctx).previous()
    if latest is None:
        return [latest_request(ctx)]
    outputs = latest if isinstance(latest, list) else [latest]
    shown = in_place_of_request(ctx, "")
    for output in outputs:
        event = output.event
        if ctx.agent and event.author == ctx.agent.name:
            # In a loop the reader's own reply may be among them. It is quoted too.
            event = event.model_copy(update={"author": f"{event.author} (earlier)"})
        shown += _as_seen_by_others(event, as_text(output.value))
    return shown


def in_place_of_request(ctx: InvocationContext, text: str) -> list[Event]:
    """A user's message with this text, and with the attachments of the real one."""
    request = latest_request(ctx)
    parts = [Part(text=text)] if text else []
    parts += attachments_in(request)
    return [with_parts(request, parts)] if parts else []


def followed_by(
    opening: list[Event], run: ModelRun, ctx: InvocationContext
) -> list[Event]:
    """Adds the run's own events, and each reply that was sent back with the reason."""
    shown = list(opening)
    first = next(filter(says_something, shown), None)
    if not first or (ctx.agent and first.author == ctx.agent.name):
        shown.insert(0, said_by_user(_NO_MESSAGE, first or latest_request(ctx)))
    for event in run.events:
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
    log = without_rewound(ctx.session.events)
    summaries = [event for event in log if event.actions.compaction]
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
    content = Content(role="user", parts=[Part(text=text)])
    return Event(author="user", content=content, timestamp=near.timestamp)


def quoted(
    author: str, text: str, near: Event, attachments: Sequence[Part] = ()
) -> Event:
    """ADK marks the words of any agent but the reader as quoted data."""
    content = Content(role="model", parts=[Part(text=text), *attachments])
    return Event(author=author, content=content, timestamp=near.timestamp)


def _as_seen_by_others(event: Event, text: str) -> list[Event]:
    notes = notes_on(event)
    if "question" in notes:
        # A person's answer is not quoted: it is there to be acted on.
        question = quoted(event.author, notes["question"], event)
        return [question, said_by_user(text, event)] if text else [question]
    if "is_plain" in notes:
        return [said_by_user(text, event)]
    return [quoted(event.author, text, event, attachments_in(event))]


def _later_results(run: list[Event], answers: dict[str, Event]) -> list[Event]:
    """The answers to a run's calls. Providers refuse a call that has no result at all."""
    settled = {one.id for event in run for one in event.get_function_responses()}
    results = []
    for event in run:
        for call in event.get_function_calls():
            if call.id in answers and call.id in (event.long_running_tool_ids or ()):
                results.append(answers[call.id])
            elif call.id not in settled and call.name not in ADKS_OWN_CALLS:
                response = FunctionResponse(
                    id=call.id, name=call.name, response=_NO_RESULT
                )
                content = Content(role="user", parts=[Part(function_response=response)])
                results.append(
                    Event(
                        author=event.author,
                        content=content,
                        timestamp=run[-1].timestamp,
                    )
                )
    return results


def _without_thoughts(event: Event) -> list[Event]:
    """Claude refuses a thought once the instruction or the messages before it have changed."""
    event = revealed(event)
    parts = [part for part in parts_of(event.content) if not part.thought]
    return [with_parts(event, parts)] if parts else []


def _ends_on_reply_of(reader: str, shown: list[Event]) -> bool:
    if not shown or shown[-1].author != reader:
        return False
    last = shown[-1]
    return "ends_run" in notes_on(last) and not last.get_function_responses()
