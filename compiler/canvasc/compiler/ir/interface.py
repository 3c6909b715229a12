"""What a package takes, gives and needs, as its manifest lists it."""

from typing import Any, NamedTuple

from .expressions import Expression


class Input(NamedTuple):
    type: str | None = None
    has_default: bool = False
    default: Any = None
    description: str = ""
    enum: tuple[Any, ...] = ()
    max_length: int | None = None


class Output(NamedTuple):
    """This is the canvas's `output`, as an expression and as the user wrote it."""

    expression: Expression
    text: str
    # Its value has one of these JSON types. If there are none, they are not known.
    types: tuple[str, ...]


class EnvironmentVariable(NamedTuple):
    name: str
    description: str
    is_required: bool = True
    # It need not be set if one of these is.
    alternatives: tuple[str, ...] = ()
