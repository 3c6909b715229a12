"""The events of a model's current run, read back from the session.

A run may pause for a person and go on in another process, so all that it has to remember
is in its events. They have the note `in_run`, and the last of them has `ends_run`.
"""

from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event

from ..core.events import ADKS_OWN_CALLS, ids_answered_by, is_request, notes_on
from ..core.visibility import revealed, text_said


class RunLog:
    """The events of the run that an agent has not finished, and a person's answers to it."""

    def __init__(self, ctx: InvocationContext, name: str) -> None:
        since_last_run = []
        for event in reversed(ctx.session.events):
            if _comes_before_run(event, name):
                break
            since_last_run.append(event)
        self.events: list[Event] = []
        # These are the ids of the calls that have had to wait for a person.
        self.asked: set[str] = set()
        for event in reversed(since_last_run):
            if event.author == name:
                self.asked.update(event.long_running_tool_ids or ())
                self.events.append(revealed(event))
            elif self.asked and self.asked & ids_answered_by(event):
                self.events.append(event)

    @property
    def texts(self) -> list[str]:
        """Lists what the model has said so far, beside its tool calls."""
        return [text for text in map(text_said, self.events) if text.strip()]

    @property
    def tools_called(self) -> list[list[str]]:
        """Lists the names of the tools in each of the model's replies that calls any."""
        rounds = (
            [call.name or "" for call in event.get_function_calls()]
            for event in self.events
        )
        return [names for names in rounds if names and not names[0].startswith("adk_")]

    @property
    def last_with_content(self) -> Event | None:
        return next((event for event in reversed(self.events) if event.content), None)

    @property
    def last_results(self) -> Event | None:
        """Returns the results of the model's tools, if nothing has been said since."""
        last = self.last_with_content
        return last if last and last.get_function_responses() else None

    @property
    def ending_results(self) -> Event | None:
        """Returns the results with which a tool has ended the run. Approvals may follow."""
        for event in reversed(self.events):
            if any(c.name not in ADKS_OWN_CALLS for c in event.get_function_calls()):
                return None
            if notes_on(event).keys() & {"final_calls", "transfer"}:
                return event
        return None

    def noted(self, name: str) -> list[Any]:
        """Lists the values that this note has on the run's events, oldest first."""
        all_notes: list[Any] = [notes_on(event) for event in self.events]
        return [notes[name] for notes in all_notes if name in notes]


def _comes_before_run(event: Event, name: str) -> bool:
    if event.author == "user":
        return is_request(event)
    notes = notes_on(event)
    if event.author != name:
        return notes.get("discards") == name
    return "ends_run" in notes or ("in_run" not in notes and bool(event.content))
