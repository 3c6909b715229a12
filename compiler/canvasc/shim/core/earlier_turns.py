"""Reads a conversation as its user saw it: each message, and the workflow's output for it."""

from itertools import pairwise
from typing import NamedTuple

from google.adk.events import Event

from .events import is_request, notes_on
from .state import as_text
from .transcript import reply_value
from .visibility import is_announcement, text_said


class EarlierTurn(NamedTuple):
    request: Event
    # This is empty if the turn has failed, or was left waiting for a person.
    output: str
    # It is true if an answer node has run, even one that has said nothing.
    has_answer: bool


def earlier_turns(events: list[Event]) -> list[EarlierTurn]:
    """Returns the turns before the current one, oldest first."""
    starts = [index for index, event in enumerate(events) if is_request(event)]
    return [
        EarlierTurn(
            events[start],
            _output_of(events[start:end]),
            any("by_answer_node" in notes_on(event) for event in events[start:end]),
        )
        for start, end in pairwise(starts)
    ]


def _output_of(turn: list[Event]) -> str:
    """Reads the output from what the user was told, as `Turn.end` has arranged that."""
    # A body is given only a summary of each earlier turn.
    if "turn_output" in notes_on(turn[0]):
        return notes_on(turn[0])["turn_output"]
    spoken = [event for event in turn if "is_spoken" in notes_on(event)]
    for event in reversed(turn):
        is_from_root = is_announcement(event) and "is_spoken" not in notes_on(event)
        if is_from_root and text_said(event):
            return text_said(event)
    if answers := [event for event in spoken if "by_answer_node" in notes_on(event)]:
        return "".join(map(reply_value, answers))
    return as_text(reply_value(spoken[-1])) if spoken else ""
