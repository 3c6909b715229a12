"""Keeps the events of the latest conversations in memory, so that a turn need not read them."""

from collections.abc import Sequence

from google.adk.events import Event

from ...shim.core.events import parts_of

# A server has up to so many runs in flight, unless it is told otherwise.
MOST_SESSIONS = 256
# An event takes about 4 kB beside its text.
MOST_EVENTS = 10_000


class EventCache:
    """Has, for each session, the id of a checkpoint and all events up to it."""

    def __init__(self) -> None:
        # The session that has gone on last comes last.
        self._sessions: dict[str, tuple[str, list[Event]]] = {}

    def get(self, session: str) -> tuple[str, list[Event]]:
        return self._sessions.get(session, ("", []))

    def put(self, session: str, checkpoint: str, events: Sequence[Event]) -> None:
        _, known = self.get(session)
        goes_on = 0 < len(known) <= len(events) and events[len(known) - 1] is known[-1]
        new = events[len(known) :] if goes_on else events
        # The bytes of files would take far more room than all the rest.
        if any(part.inline_data for event in new for part in parts_of(event.content)):
            return
        self._sessions.pop(session, None)
        # Threads may share a runner, so this is a copy.
        others = list(self._sessions.items())
        self._sessions[session] = checkpoint, list(events)
        total = len(events)
        for count, (other, (_, kept)) in enumerate(reversed(others), 2):
            total += len(kept)
            if count > MOST_SESSIONS or total > MOST_EVENTS:
                self._sessions.pop(other, None)
