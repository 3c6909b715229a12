"""Takes back the writes of a failed attempt, so that the next one starts clean.

Each event that writes has a note of what it has replaced. So an attempt can be undone
from its events alone, also in a process other than the one that began it.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from google.adk.events import Event

from .events import add_notes, notes_on
from .state import BOOKKEEPING, State, clearing, writing


def note_replaced(event: Event, before: Mapping[str, Any]) -> None:
    """Notes on the event what each key that it writes has held until now."""
    state = State(before)
    keys = [key for key in event.actions.state_delta if not key.startswith(BOOKKEEPING)]
    if keys and not event.partial:
        # An empty list stands for a key that was not set.
        replaced = {key: [state[key]] if key in state else [] for key in keys}
        add_notes(event, {"replaced": replaced})


def undoing(latest_first: Iterable[Event]) -> dict[str, Any]:
    """Returns the state delta that puts back what was there before these events."""
    replaced: dict[str, list[Any]] = {}
    for event in latest_first:
        replaced |= notes_on(event).get("replaced", {})
    delta: dict[str, Any] = {}
    for key, old in replaced.items():
        delta |= writing({key: old[0]}) if old else clearing(key)
    return delta
