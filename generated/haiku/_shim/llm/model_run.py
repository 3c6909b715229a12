"""One run of a model's node, read from the session's events.

A run may pause for a person and go on in another process, so all that it has to remember
is in its events. They have the note `in_run`, and the last of them `ends_run`.
"""

import json
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Part

from ..core.events import latest_first, notes_on, parts_of
from ..core.questions import (
    ADKS_OWN_CALLS,
    ids_answered_by,
    lets_a_tool_run,
    open_questions,
)
from ..core.visibility import revealed, text_said, with_parts

MAX_TOOL_ROUNDS = 25


class ModelRun:
    """The events of the run that the agent has not finished, and the answers to it."""

    def __init__(self, ctx: InvocationContext, name: str) -> None:
        def is_since_last_run(event: Event) -> bool:
            notes = notes_on(event)
            if event.author != name:
                return notes.get("discards") != name
            return "ends_run" not in notes and ("in_run" in notes or not event.content)

        self.events: list[Event] = []
        self._asked: set[str] = set()
        for event in reversed([*takewhile(is_since_last_run, latest_first(ctx))]):
            if event.author == name:
                self._asked.update(event.long_running_tool_ids or ())
                self.events.append(revealed(event))
            elif self._asked & ids_answered_by(event):
                self.events.append(event)

    @property
    def has_asked(self) -> bool:
        return bool(self._asked)

    @property
    def is_under_way(self) -> bool:
        return self.has_asked or bool(self.tools_called)

    @property
    def open_questions(self) -> set[str]:
        return set(open_questions(self.events)) if self._asked else set()

    @property
    def texts(self) -> list[str]:
        """What the model has said so far, beside its tool calls."""
        return [text for event in self.events if (text := text_said(event)).strip()]

    @property
    def tools_called(self) -> list[list[str]]:
        """The names of the tools in each of the model's replies that has any."""
        rounds = (
            [call.name or "" for call in event.get_function_calls()]
            for event in self.events
        )
        return [names for names in rounds if names and not names[0].startswith("adk_")]

    @property
    def last_results(self) -> Event | None:
        """The results of its tools, if nothing has been said since."""
        last = next((event for event in reversed(self.events) if event.content), None)
        return last if last and last.get_function_responses() else None

    @property
    def ending_results(self) -> Event | None:
        """The results with which a tool has ended the run. Approvals may have come since."""
        for event in reversed(self.events):
            if any(c.name not in ADKS_OWN_CALLS for c in event.get_function_calls()):
                return None
            if notes_on(event).keys() & {"final_calls", "transfer"}:
                return event
        return None

    @property
    def has_tool_to_run(self) -> bool:
        """Whether a person has just answered for a call that has had to wait."""
        last = next((event for event in reversed(self.events) if event.content), None)
        return bool(last and lets_a_tool_run(last))

    @property
    def has_interim_results(self) -> bool:
        """Whether the tools that it waits on have all just said that they have begun."""
        results = self.last_results
        if not results or results.author == "user":
            return False
        said = [event for event in self.events if event.content]
        settled = {one.id for event in said for one in event.get_function_responses()}
        for question in open_questions(said).values():
            if question.call.name not in ADKS_OWN_CALLS:
                if question.call.id not in settled:
                    return False
            elif said[-2].author == "user":
                # One call has been approved, and another has yet to be.
                return False
        return True

    def noted(self, name: str) -> list[Any]:
        """The values of this note on its events, oldest first."""
        notes: Iterable[Any] = map(notes_on, self.events)
        return [one[name] for one in notes if name in one]

    def with_answers_joined(self) -> list[Event]:
        """ADK acts only on the latest message."""
        events: list[Event] = []
        for event in self.events:
            if not event.content:
                continue
            if events and event.author == events[-1].author == "user":
                parts = [*parts_of(events.pop().content), *parts_of(event.content)]
                event = with_parts(event, parts)
            events.append(event)
        return events


def reply_value(event: Event) -> Any:
    """The whole reply of the run that this event has ended.

    It is read from the event as logged, since a plugin may have redacted that.
    """
    notes, text = notes_on(event), text_said(event)
    if "output" in notes:
        return notes["output"]
    if "json_key" in notes:
        return event.actions.state_delta.get(notes["json_key"]) or as_data(text)
    return joined([notes.get("said_before", ""), text])


def as_data(reply: str) -> Any:
    """A reply that has a schema. What a callback says in its place may be any text."""
    try:
        return json.loads(reply)
    except ValueError:
        return reply


def joined(pieces: Iterable[str]) -> str:
    """Makes one reply of its pieces, with a blank line where two would run together."""
    whole = ""
    for piece in filter(None, pieces):
        if whole and not (whole[-1].isspace() or piece[0].isspace()):
            whole += "\n\n"
        whole += piece
    return whole


def described(attachments: Iterable[Part]) -> str:
    """Stands for a reply that has no text, such as an image."""
    names = []
    for part in attachments:
        if part.inline_data:
            size = len(part.inline_data.data or b"")
            names.append(f"[{part.inline_data.mime_type}, {size:,} bytes]")
        elif part.file_data:
            names.append(f"[{part.file_data.file_uri}]")
    return "\n".join(names)
