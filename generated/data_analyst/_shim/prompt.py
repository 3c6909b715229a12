"""The messages that a model is shown beside its instruction."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, Part

from .events import is_request, latest_first, notes_on, parts_of, text_of, user_message
from .graph_transcript import transcript_of
from .quoting import PREAMBLE, quotation
from .state import as_text
from .transcript import is_attachment, is_message

Shown = Literal["conversation", "previous", "request", "auto"]


def messages_for(
    ctx: InvocationContext, reader: str, shown: Shown, partner: str | None
) -> list[Content]:
    # Not `ctx.user_content`, which in a Workflow may be a node's input.
    said = filter(is_request, reversed(ctx.session.events))
    request = [e.content.model_copy(deep=True) for e in islice(said, 1) if e.content]
    if shown == "request":
        return request
    transcript = transcript_of(ctx)
    if shown != "previous":
        events = filter(is_message, transcript.events())
        return [
            message
            for event in events
            for message in _as_seen_by(reader, partner, event)
        ]
    latest = transcript.previous()
    if latest is None:
        return request
    return [
        message
        for output in (latest if isinstance(latest, list) else [latest])
        for message in _as_others(output.event, as_text(output.value))
    ]


def tool_rounds(ctx: InvocationContext, reader: BaseAgent) -> list[Event]:
    """The events in which this run of the agent has called tools, oldest first."""
    rounds, parent = [], reader.parent_agent.name if reader.parent_agent else None
    for event in latest_first(ctx):
        # Its parent speaks between one attempt and the next.
        if event.author == parent:
            break
        if event.author == reader.name and event.content:
            if event.is_final_response():
                break
            if event.get_function_calls():
                rounds.append(event)
    return rounds[::-1]


def added_by_tools(
    request: LlmRequest, rounds: int
) -> tuple[list[Content], list[Content]]:
    """Memories that were loaded for it, and the last rounds of calls and results."""
    recalled = list(getattr(request, "_transient_user_contents", ()))
    if not rounds:
        return recalled, []
    calls = [
        index
        for index, content in enumerate(request.contents)
        if any(part.function_call for part in parts_of(content))
    ]
    return recalled, list(
        filter(_is_tool_traffic, request.contents[calls[-rounds:][0] :])
    )


def quoted(author: str, text: str, attachments: Sequence[Part] = ()) -> Content:
    return Content(
        role="user",
        parts=[Part(text=PREAMBLE), Part(text=quotation(author, text)), *attachments],
    )


def _is_tool_traffic(content: Content) -> bool:
    parts = parts_of(content)
    is_artifact = len(parts) == 2 and re.fullmatch(
        "Artifact .* is:", parts[0].text or ""
    )
    return bool(is_artifact) or any(
        p.function_call or p.function_response for p in parts
    )


def _as_seen_by(reader: str, partner: str | None, event: Event) -> list[Content]:
    if event.content and event.author in ("user", reader):
        return [event.content.model_copy(deep=True)]
    if event.author == partner:
        return [user_message(text_of(event.content))]
    return _as_others(event, text_of(event.content))


def _as_others(event: Event, text: str) -> list[Content]:
    """A person's answer is not quoted: it is there to be acted on."""
    if "question" in (notes := notes_on(event)):
        return [
            quoted(event.author, notes["question"]),
            *[user_message(text)] * bool(text),
        ]
    if "is_plain" in notes:
        return [user_message(text)]
    attachments = [p.model_copy() for p in parts_of(event.content) if is_attachment(p)]
    return [quoted(event.author, text, attachments)]
