"""Has the values that stand for what a Jinja template reads but does not find."""

import json
import re
from typing import Any

from jinja2 import (
    ChainableUndefined,
    Environment,
    Undefined,
    UndefinedError,
    nodes,
    pass_environment,
)
from jinja2.filters import make_attrgetter

# A template that begins with this comment takes whatever is not set for empty.
LENIENT = re.compile(r"\{#\s*lenient\s*-?#\}")


class Absent(ChainableUndefined):
    """Its message names the read that found nothing, and the cause."""

    # This is the read as the template spells it, such as `rows[0].name`.
    read = ""

    def read_as(self, read: str) -> "Absent":
        named = type(self)(
            self._undefined_hint,
            self._undefined_obj,
            self._undefined_name,
            self._undefined_exception,
        )
        named.read = read
        return named

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint:
            return self._undefined_hint
        return (
            f"`{self.read or self._undefined_name}` is not set{self._cause()}. "
            "Give it a `default` if it may be left empty."
        )

    def _cause(self) -> str:
        owner, name = self._undefined_obj, self._undefined_name
        if owner is None:
            return f", as `{name}` is read from null"
        if isinstance(owner, list | tuple) and not owner:
            return ", as the list is empty"
        if isinstance(owner, list | tuple) and isinstance(name, int):
            return f", as the list's length is {len(owner)}"
        if isinstance(owner, dict) and self.read:
            return f", as the object has no field `{name}`"
        return ""


class LeftOut(Absent):
    """This stands for an optional input or field. It is empty, and counts as null."""

    def __eq__(self, other: object) -> bool:
        return is_none(other)

    def __hash__(self) -> int:
        return hash(None)


class Unset(Absent):
    """This may be tested or given a default. Any other use of it is an error."""

    __str__ = __iter__ = __len__ = __contains__ = __eq__ = __ne__ = __hash__ = (
        ChainableUndefined._fail_with_undefined_error
    )


def is_none(value: object) -> bool:
    return value is None or isinstance(value, LeftOut)


def required(value: Any) -> Any:
    """This filter fails for a value that is not set, even where that would be empty."""
    if isinstance(value, Undefined):
        name = getattr(value, "read", "") or value._undefined_name
        raise UndefinedError(f"`{name}` is required here, and is not set")
    return value


def as_json(value: Any, indent: int | None = None) -> str:
    """Unlike `tojson`, this filter keeps the order of fields, and escapes nothing for HTML."""
    return json.dumps(
        value, ensure_ascii=False, indent=indent, default=left_out_as_null
    )


def left_out_as_null(value: object) -> None:
    """This is a `default` for `json.dumps`."""
    if not isinstance(value, LeftOut):
        # `str` raises an unset value's own error, which names it.
        raise TypeError(f"{value!s:.200} cannot be written as JSON")


@pass_environment
def sum_of_given(
    environment: Environment, iterable: Any, attribute: Any = None, start: Any = 0
) -> Any:
    """This is Jinja's `sum`, to which a field that was left out adds nothing."""
    items = map(make_attrgetter(environment, attribute), iterable)
    return sum((item for item in items if not isinstance(item, LeftOut)), start)


def spelling_of(node: nodes.Node) -> str:
    """Writes a read out for a message. What is computed in it is shown as `...`."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.Const():
            return repr(node.value)
        case nodes.Neg():
            return f"-{spelling_of(node.node)}"
        case nodes.Getattr():
            return f"{spelling_of(node.node)}.{node.attr}"
        case nodes.Getitem():
            return f"{spelling_of(node.node)}[{spelling_of(node.arg)}]"
    return "..."
