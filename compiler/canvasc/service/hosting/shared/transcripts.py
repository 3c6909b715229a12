"""Keeps what a conversation's next turn goes on from: its events, state, artifacts and memory.

A conversation is one of ADK's sessions. A turn adds one note to it when it begins, and one
each time that it stops. A note and its changes of the state are one transaction, and a
turn's last note replaces its earlier ones. So a turn is there once, however often it is stored.
"""

from collections.abc import Mapping
from typing import Any

from google.adk.sessions import Session

from ....bsp import turns
from ....bsp.texts import to_json
from ....run.temporal.payloads import SERVICE_LOG
from ....run.temporal.service_log import Change
from .records import RunRecord
from .sessions import Place, Sessions, changes_in, notes_in, state_in

# These begin the session's own keys. ADK shares those that begin with `user:` or `app:`.
_OWN_KEY, _OWN_CHANGE = "key ", "change "
# The changes of a user's memory and `user:` artifacts are kept like their `user:` keys.
_USERS_CHANGE = "user:\tchange "


class Transcripts:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def begin(self, run: RunRecord) -> dict[str, Any]:
        """Adds the run's message, and returns what its workflow is to start from."""
        assert run.request
        while True:
            if not (session := await self._sessions.read(_place_of(run), True)):
                await self._sessions.create(_place_of(run), {})
                continue
            notes, stored = _latest_notes(session), state_in(session)
            # A given history is only for a conversation that has no turns.
            history = [] if notes else run.request["history"]
            copied = {} if notes else _moved_to(run, run.request["copied"])
            stored |= copied
            state = _state_in(stored) | run.request["inputs"]
            log = _service_log_in(stored)
            if run.id in notes:
                break
            notes[run.id] = {
                "run": run.id,
                "events": [*history, run.request["message"]],
                "shared_keys": turns.shared_keys_in(state),
                "earlier_changes": len(log),
            }
            changes = _changes_of_state(stored, state, _shared_keys_in(stored))
            if await self._sessions.append(session, copied | changes, notes[run.id]):
                break
        conversation = {
            "session_id": run.scope.session,
            "state": state,
            "events": [event for note in notes.values() for event in note["events"]],
            "user": run.scope.user,
        }
        earlier_changes = log[: notes[run.id]["earlier_changes"]]
        return {"conversation": conversation, SERVICE_LOG: earlier_changes}

    async def add_stop(self, run: RunRecord, ending: Mapping[str, Any]) -> None:
        """Stores what the run's workflow has reported of its conversation."""
        state, events = (ending["conversation"][name] for name in ("state", "events"))
        while session := await self._sessions.read(_place_of(run), True):
            notes, stored = _latest_notes(session), state_in(session)
            last = notes.get(run.id)
            if not last or run.id != list(notes)[-1]:
                return
            earlier = sum(len(n["events"]) for n in notes.values() if n is not last)
            log = ending[SERVICE_LOG]
            note = last | {
                "events": events[earlier:],
                "shared_keys": turns.shared_keys_in(state),
                "earlier_changes": len(log),
            }
            if note == last:
                return
            changes = _changes_of_state(stored, state, last["shared_keys"])
            for number in range(last["earlier_changes"], len(log)):
                changes[_key_of_change(run, number, log[number])] = log[number]
            if await self._sessions.append(session, changes, note):
                return

    async def until(self, run: RunRecord) -> tuple[list[Any], dict[str, Any]]:
        """Returns the events and the session's own keys, as they were at the run's end."""
        if not (session := await self._sessions.read(_place_of(run), True)):
            return [], {}
        events: dict[str, list[Any]] = {}
        own: dict[str, Any] = {}
        for note, changes in zip(notes_in(session), changes_in(session), strict=True):
            if run.id in events and note["run"] != run.id:
                break
            events[note["run"]] = note["events"]
            own |= {
                key: changes[key] for key in changes if not turns.is_shared_key(key)
            }
        return [event for added in events.values() for event in added], own

    async def delete(self, run: RunRecord) -> None:
        """Deletes the run's conversation. The user's keys and memory stay."""
        await self._sessions.delete(_place_of(run))


def _place_of(run: RunRecord) -> Place:
    workflow, user, session, _ = run.scope
    return Place(f"canvasc/workflows/{workflow}", user, session)


def _moved_to(run: RunRecord, own: Mapping[str, Any]) -> dict[str, Any]:
    """Makes the artifacts that are copied from another session those of the run's."""
    moved = dict(own)
    owner = {"user_id": run.scope.user, "session_id": run.scope.session}
    for key in own:
        if key.startswith(_OWN_CHANGE):
            method, arguments = own[key]
            moved[key] = method, arguments | owner
    return moved


def _latest_notes(session: Session) -> dict[str, Any]:
    """Returns each turn's last note by the id of its run, the earliest turn first."""
    return {note["run"]: note for note in notes_in(session)}


def _state_in(stored: Mapping[str, Any]) -> dict[str, Any]:
    """ADK cannot remove a key. So a value is kept in a list, which is empty once it is removed."""
    return {
        key.removeprefix(_OWN_KEY): kept[0]
        for key, kept in stored.items()
        if kept and not key.startswith((_OWN_CHANGE, _USERS_CHANGE))
    }


def _shared_keys_in(stored: Mapping[str, Any]) -> dict[str, str]:
    return turns.shared_keys_in(_state_in(stored))


def _changes_of_state(
    stored: Mapping[str, Any],
    state: Mapping[str, Any],
    shared_before: Mapping[str, str],
) -> dict[str, Any]:
    """Has only the shared keys that the turn has changed, so it undoes no other turn's write."""
    before = {
        key: to_json(value)
        for key, value in _state_in(stored).items()
        if not turns.is_shared_key(key)
    }
    before |= shared_before
    changes: dict[str, Any] = {}
    for key in {**before, **state}:
        name = key if turns.is_shared_key(key) else _OWN_KEY + key
        if key not in state:
            changes[name] = []
        elif to_json(state[key]) != before.get(key):
            changes[name] = [state[key]]
    return changes


def _service_log_in(stored: Mapping[str, Any]) -> list[Change]:
    """The user's changes come last, as only they can grow while a turn goes on."""
    own = [stored[key] for key in stored if key.startswith(_OWN_CHANGE)]
    return own + [stored[key] for key in stored if key.startswith(_USERS_CHANGE)]


def _key_of_change(run: RunRecord, number: int, change: Change) -> str:
    method, arguments = change
    is_users = "filename" not in arguments or arguments["filename"].startswith("user:")
    prefix = _USERS_CHANGE if is_users else _OWN_CHANGE
    if method == "add_session_to_memory":
        # A whole session replaces its earlier copy.
        return prefix + str(arguments["session"]["id"])
    return f"{prefix}{run.id} {number}"
