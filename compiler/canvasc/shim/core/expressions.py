"""Expressions call these functions where Python has none that means the same.

A `name` is a part of the expression as the canvas writes it, which a failure quotes.
"""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from .errors import Unusable
from .fenced import fenced_blocks
from .loose import as_number, is_number, not_none, number_in
from .state import as_text


def first(*candidates: Any) -> Any:
    """Returns the first that is not None. A function is called only if it is reached."""
    for candidate in candidates:
        value = candidate() if callable(candidate) else candidate
        if value is not None:
            return value
    return None


def required(state: Mapping[str, Any], key: str) -> Any:
    """Returns the value of a key that not every path sets."""
    if key not in state:
        raise Unusable(f"`{key}` is required here, and no node has set it")
    return state[key]


def lookup(value: Any, *indexes: Any) -> Any:
    """Returns a field or an item of the value, or None if it is not there."""
    try:
        for index in indexes:
            value = value[index]
    except (LookupError, TypeError):
        return None
    return value


def read_part(value: Any, name: str, *indexes: Any) -> Any:
    """Returns a field or an item of a service's data, or says why it is not there."""
    for depth, index in enumerate(indexes):
        try:
            value = value[index]
        except (LookupError, TypeError):
            cause = _why_missing(value, index)
            if value is None and depth == 0:
                cause += ", as a response's `json` is when its body is not JSON"
            whole, owner = _path(name, indexes), _path(name, indexes[:depth])
            raise Unusable(f"`{whole}` cannot be read: `{owner}` {cause}") from None
    return value


def _path(name: str, indexes: Iterable[Any]) -> str:
    for index in indexes:
        is_name = isinstance(index, str) and index.isidentifier()
        name += f".{index}" if is_name else f"[{index!r}]"
    return name


def _why_missing(value: Any, index: Any) -> str:
    if value is None:
        return "is null"
    if isinstance(value, dict):
        return f"has no field {index!r}. Its fields are {list(value)!r:.200}"
    if isinstance(value, list):
        return f"is a list of length {len(value)}"
    return f"is {value!r:.200}"


def from_json(text: Any, name: str) -> Any:
    """Reads JSON, which may be in a fenced block among other words."""
    if not isinstance(text, str):
        raise Unusable(f"`{name}` should be text, but it is {text!r:.200}")
    causes = []
    for candidate in [text.removeprefix("\ufeff"), *fenced_blocks(text)]:
        try:
            data = json.loads(candidate, parse_float=_finite, parse_constant=_finite)
            # JSON can spell half of a character, which could not be stored or sent on.
            json.dumps(data, ensure_ascii=False).encode()
            return data
        except (ValueError, RecursionError) as error:
            causes.append(error)
    raise Unusable(f"`{name}` is not JSON ({causes[-1]}): it is {text!r:.200}")


def _finite(digits: str) -> float:
    if not math.isfinite(number := float(digits)):
        raise ValueError(f"{digits:.20} is not a finite number")
    return number


def as_numbers(items: Any, name: str) -> list[Any]:
    """Reads each item of a list as a number."""
    numbers = []
    for index, item in enumerate(_listed(items, name)):
        place = f"{name}[{index}]"
        numbers.append(as_number(not_none(item, place), place))
    return numbers


def comparable(items: Any, name: str, loose: bool = False) -> list[Any]:
    """Returns the items as `min`, `max` and `sorted` are to compare them.

    Text beside a number is read as one. So is loose text, if all of it can be.
    """
    items = list(items) if isinstance(items, dict) else _listed(items, name)
    if any(is_number(item) or item is None for item in items):
        return as_numbers(items, name)
    if loose and all(isinstance(item, str) for item in items):
        numbers = [number_in(item) for item in items]
        if None not in numbers:
            return numbers
    return list(items)


def in_order(
    items: Any, name: str, loose: bool = False, reverse: bool = False
) -> list[Any]:
    """Sorts the items as `comparable` reads them, and leaves each as it is."""
    items = list(items) if isinstance(items, dict) else _listed(items, name)
    pairs = zip(comparable(items, name, loose), items, strict=True)
    return [
        item for _, item in sorted(pairs, key=lambda pair: pair[0], reverse=reverse)
    ]


def as_exact_case(value: Any) -> str:
    """Returns a value as the text that a switch on `exact(...)` matches."""
    return "null" if value is None else as_text(value)


def _listed(items: Any, name: str) -> list[Any]:
    if isinstance(items, str | dict) or not isinstance(items, Iterable):
        raise Unusable(f"`{name}` should be a list, but it is {items!r:.200}")
    return list(items)
