"""Copies of the state and of its values.

Each node gets a copy of its own, which costs only what the node looks at.
"""

import json
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

from ..shim.core.state import is_same

_IMMUTABLE = frozenset([str, int, float, bool, type(None)])
_ABSENT: Any = object()


class StateCopy(dict[str, Any]):
    """A dict whose lists and dicts are copied the first time that they are read."""

    __slots__ = ("_original",)

    def __init__(self, original: dict[str, Any]) -> None:
        dict.__init__(self, original)
        self._original = original

    def __getitem__(self, key: str) -> Any:
        value = dict.__getitem__(self, key)
        if type(value) not in _IMMUTABLE and value is self._original.get(key):
            value = self[key] = deep_copy(value)
        return value

    # With this overridden, `dict(state)`, `{**state}` and `state.copy()` read by key too.
    def __iter__(self) -> Iterator[str]:
        return dict.__iter__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401 - this is `get`

    def setdefault(self, key: str, default: Any = None) -> Any:
        dict.setdefault(self, key, default)
        return self[key]

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return dict.pop(self, key, *default)

    def popitem(self) -> tuple[str, Any]:
        self.get(next(reversed(self), ""))
        return dict.popitem(self)

    def items(self) -> Any:
        return dict(self).items()

    def values(self) -> Any:
        return dict(self).values()


def as_it_stands(state: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns what a node has handed back, without copying values that it never read."""
    return dict(dict.items(state)) if isinstance(state, StateCopy) else state


def changes(state: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the keys that are new in `state` or have another value, with their values."""
    changed = {}
    for key, value in as_it_stands(state).items():
        old = before.get(key, _ABSENT)
        if value is old:
            continue
        if old is _ABSENT or value != old or not is_same(value, old):
            changed[key] = value
    return changed


def deep_copy(value: Any) -> Any:
    if type(value) in _IMMUTABLE:
        return value
    # This is several times quicker than copy.deepcopy.
    return pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def as_json(value: Any, what: str) -> Any:
    """Returns a copy as the store would give it back, so that resuming changes nothing."""
    if type(value) in _IMMUTABLE and type(value) is not float:
        return value
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{what} must be JSON data: {error}") from None
