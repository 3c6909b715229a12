"""Puts an edited value in the place of the reply or the result that it replaces.

A later model is shown the conversation as well as the keys that its prompt quotes. Without
this it would be shown the old reply beside the new value.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from google.adk.events import Event
from google.genai.types import Content, Part

from ...bsp.nodes import Outcome
from ...shim.core.events import add_notes, is_attachment, notes_on, parts_of
from ...shim.core.state import as_text
from ...shim.core.transcript import is_message
from ...shim.core.visibility import attachments_in, hidden, with_parts
from ..scheduler.invocation import as_events

# An edited event keeps its first form under this key of its metadata, for a later fork.
_UNEDITED = "canvasc unedited"


def as_it_was_said(event: dict[str, Any]) -> dict[str, Any]:
    return dict(event.get("custom_metadata", {}).get(_UNEDITED, event))


def reword_replies(history: Sequence[Outcome], writes: Mapping[str, Any]) -> None:
    """Changes, in place, the messages of the steps that last wrote these keys."""
    edited: dict[int, dict[str, Any]] = {}
    for key, value in writes.items():
        writers = [n for n, outcome in enumerate(history) if key in outcome.writes]
        if writers:
            edited.setdefault(writers[-1], {})[key] = value
    for position, own in edited.items():
        _reword(history[position], own)


def with_message(said: Event, text: str) -> Event:
    """Returns the user's message with another text, and with the same attachments."""
    parts = [Part(text=text), *filter(is_attachment, parts_of(said.content))]
    return said.model_copy(update={"content": Content(role="user", parts=parts)})


def _reword(outcome: Outcome, edited: dict[str, Any]) -> None:
    events, result = outcome.messages, outcome.result
    if not (isinstance(events, list) and events):
        return
    if isinstance(events[0], dict):
        events[:] = as_events(events)
    as_whole = [key for key in edited if _is_same_reply(result, outcome.writes[key])]
    if as_whole:
        value = edited[as_whole[0]]
    elif isinstance(result, dict) and result.keys() & edited.keys():
        value = result | {key: edited[key] for key in result if key in edited}
    else:
        return
    replies = [
        position
        for position, event in enumerate(events)
        if event.author != "user" and (is_message(event) or "output" in notes_on(event))
    ]
    if replies:
        events[replies[-1]] = _saying(events[replies[-1]], value, edited)


def _is_same_reply(result: Any, written: Any) -> bool:
    """A step's result may be the text of the value that it has written."""
    return bool(result == written or result == as_text(written))


def _saying(event: Event, value: Any, edited: dict[str, Any]) -> Event:
    stored = event.model_dump(mode="json", exclude_none=True)
    unedited = as_it_was_said(stored)
    attachments, event = attachments_in(event), event.model_copy(deep=True)
    notes, delta = notes_on(event), event.actions.state_delta
    delta.update({key: edited[key] for key in delta if key in edited})
    notes.pop("said_before", None)
    was_hidden = notes.pop("hidden", None) is not None
    add_notes(event, {"output": value})
    assert event.custom_metadata
    event.custom_metadata[_UNEDITED] = unedited
    event = with_parts(event, [Part(text=as_text(value)), *attachments])
    return hidden(event) if was_hidden else event
