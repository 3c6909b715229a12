"""The reports that a run gives to its listener while it goes on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .usage import Usage


@dataclass(frozen=True, slots=True)
class NodeStarted:
    """A node has begun its work."""

    node: str
    # It is true if no other branch of the node's own graph is ready or running.
    is_alone: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Text:
    """A node's reply, or with streaming switched on, the next piece of it."""

    node: str
    text: str
    # It is true if the text is addressed to the user, as an `answer` node's is.
    is_for_user: bool = field(default=False, compare=False)
    # It is false for each piece of a streamed message but the first.
    begins_message: bool = field(default=True, compare=False)
    # It is true if this text takes the place of the message's pieces so far, as when the
    # reply has broken off and its retry has said other words.
    replaces_pieces: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class NodeFinished:
    """A node has finished, and its outcome has been stored if there is a store."""

    node: str
    result: Any
    seconds: float
    usage: Usage
    # These are the messages of the failures inside it after which it went on.
    tolerated: Sequence[str] = ()

    @property
    def tokens(self) -> int:
        return self.usage.tokens


@dataclass(frozen=True, slots=True)
class NodeFailed:
    """A node has raised an error."""

    node: str
    seconds: float


@dataclass(frozen=True, slots=True)
class NodeWaiting:
    """A node has a question for a person."""

    node: str


Progress = NodeStarted | Text | NodeFinished | NodeFailed | NodeWaiting
Listener = Callable[[Progress], None]
