"""What the readers find, in ADK's own terms, and what the user is told about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..result import ImportNote

# In a schema: the parts of its class that it leaves out.
LOST = "x-lost"


class Code(NamedTuple):
    """Python that a canvas can name."""

    # Its file if that is the project's, and else its module.
    source: Path | str
    name: str


class Unnamed(NamedTuple):
    """What no canvas can hold or name, such as a lambda."""

    what: str


class Link(NamedTuple):
    # None is the start.
    source: "AdkObject | None"
    target: "AdkObject"
    routes: tuple[Any, ...] = ()


@dataclass(eq=False)
class AdkObject:
    """An agent, a node, a model or a tool, with the keywords that it was made with.

    Drafting takes each that it carries over, and reports those that are left.
    """

    # The name of ADK's class, or "custom".
    kind: str
    name: str
    place: str
    fields: dict[str, Any] = field(default_factory=dict)
    # Where each field is, if that is known.
    places: dict[str, str] = field(default_factory=dict)
    # The object itself, if a canvas can name it.
    code: Code | None = None
    # Its name inside `code`, if it has none of its own in a module.
    inner_name: str = ""
    # Its function or its class, to be read for what it does.
    sources: list[Code] = field(default_factory=list)

    def place_of(self, name: str) -> str:
        return self.places.get(name, self.place)


class Fields:
    """One pass over what was found."""

    def __init__(self, found: AdkObject, remarks: list[ImportNote]) -> None:
        self.found, self._remarks, self.left = found, remarks, dict(found.fields)

    def take(self, name: str, kind: Any = object, default: Any = None) -> Any:
        """A value of another kind is left, and so is reported."""
        return (
            self.left.pop(name)
            if name in self.left and isinstance(self.left[name], kind)
            else default
        )

    def lost(self, name: str, text: str) -> None:
        self._remarks.append(
            ImportNote(
                "not carried over",
                self.found.place_of(name),
                f"`{self.found.name}`: {text}",
            )
        )

    def differs(self, name: str, text: str) -> None:
        self.differs_at(self.found.place_of(name), text)

    def differs_at(self, place: str, text: str) -> None:
        self._remarks.append(
            ImportNote("differs", place, f"`{self.found.name}`: {text}")
        )

    def secret(self, name: str, text: str) -> None:
        self._remarks.append(
            ImportNote(
                "secret", self.found.place_of(name), f"`{self.found.name}`: {text}"
            )
        )

    def report_rest(self) -> None:
        """By name alone, as a value may be a secret."""
        for name, value in self.left.items():
            why = (
                f"is {value.what}"
                if isinstance(value, Unnamed)
                else "has no place on a canvas"
            )
            self.lost(name, f"`{name}` {why}")
