"""The workflow's state, as a node may see it.

ADK cannot delete a key, so a new turn overwrites the last turn's keys with None and
flags them. `State` hides those, and the shim's own bookkeeping, which lives under
`temp:` so that it is never stored.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

BOOKKEEPING = "temp:canvasc:"
_CLEARED = BOOKKEEPING + "cleared:"
_DROPPED = BOOKKEEPING + "dropped:"
# This key holds the state with which the turn began.
START_STATE = BOOKKEEPING + "start"

# The compiler cannot see all that these agents write: see `isolation`.
unchecked_writers: set[str] = set()


class State(Mapping[str, Any]):
    """A read-only view of a session's state."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = stored

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, str) or key not in self._stored:
            return False
        if self._stored[key] is None:
            return not self._stored.get(_CLEARED + key)
        return not key.startswith(BOOKKEEPING)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self._stored[key]

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._stored if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def clearing(key: str) -> dict[str, Any]:
    """Returns the state delta that makes a key unset."""
    return {key: None, _CLEARED + key: True}


def drop_cleared(stored: dict[str, Any]) -> None:
    """Takes the unset keys out of a running session's copy of the state."""
    for flag in [key for key in stored if key.startswith(_CLEARED)]:
        key = flag.removeprefix(_CLEARED)
        if stored.pop(flag) and stored.get(key) is None:
            stored.pop(key, None)
            stored[_DROPPED + key] = True


def temporary_keys(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the delta that gives a session back what ADK drops when a run pauses."""
    kept = {key: value for key, value in stored.items() if key.startswith("temp:")}
    dropped = (key.removeprefix(_DROPPED) for key in kept if key.startswith(_DROPPED))
    return kept | {_CLEARED + key: True for key in dropped if key not in stored}


def writing(values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the state delta that sets these keys, also those that are set to None."""
    nulls = {_CLEARED + key: False for key, value in values.items() if value is None}
    return {**values, **nulls}


def without_temp(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if not key.startswith("temp:")}


def is_same(left: Any, right: Any) -> bool:
    """Compares as JSON. `==` would take `1` for `true`, and overlook the order of fields."""
    if left is right:
        return True
    try:
        return json.dumps(left) == json.dumps(right)
    except (TypeError, ValueError):
        return type(left) is type(right) and bool(left == right)


def as_text(value: Any) -> str:
    """Writes a value for a prompt: text as it is, null as nothing, and the rest as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
