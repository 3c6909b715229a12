"""What a run reports while it goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class NodeStarted:
    node: str


@dataclass(frozen=True, slots=True)
class Text:
    """A node's reply, or with streaming switched on, the next piece of it."""

    node: str
    text: str


@dataclass(frozen=True, slots=True)
class NodeFinished:
    node: str
    result: Any
    seconds: float
    tokens: int


@dataclass(frozen=True, slots=True)
class NodeFailed:
    node: str
    seconds: float


@dataclass(frozen=True, slots=True)
class NodeWaiting:
    """It has a question for a person."""

    node: str


Progress = NodeStarted | Text | NodeFinished | NodeFailed | NodeWaiting
Listener = Callable[[Progress], None]
