"""A project's agents, models and tools in ADK's own terms, as both readers describe them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# Under this key, a JSON Schema lists the parts of its class that it leaves out.
LOST_PARTS = "x-lost"


class CodeRef(NamedTuple):
    """A function, class or object in Python that a canvas can refer to."""

    # This is a path for the project's own files, and otherwise a module's name.
    source: Path | str
    name: str


class Unsupported(NamedTuple):
    """A value that a canvas can neither hold nor refer to, such as a lambda."""

    # This completes a note such as "`instruction` is ...".
    description: str


class AdkEdge(NamedTuple):
    """An edge of a `Workflow`. With routes, it is followed only if its source names one."""

    # None stands for ADK's START.
    source: "AdkObject | None"
    target: "AdkObject"
    routes: tuple[Any, ...] = ()


@dataclass(eq=False)
class AdkObject:
    """An agent, a node, a model or a tool, with the keywords that it was made with."""

    # The kind is the name of ADK's class, or "custom" for a class of the project's own.
    kind: str
    name: str
    # The place is the `file:line` at which it is defined.
    place: str
    fields: dict[str, Any] = field(default_factory=dict)
    # These are the places of the fields, as far as they are known.
    places: dict[str, str] = field(default_factory=dict)
    # This refers to the object itself, if a canvas can.
    code: CodeRef | None = None
    # If no module has a name for the object, `code` is the root, and this finds it in there.
    inner_name: str = ""
    # This is its function or class, whose source is read to learn what it does.
    implementation: CodeRef | None = None
    # By field, this has `${NAME}` or `${NAME:-default}` for a value from the environment.
    variables: dict[str, str] = field(default_factory=dict)

    def place_of(self, field_name: str) -> str:
        return self.places.get(field_name, self.place)


def as_routes(route: Any) -> tuple[Any, ...]:
    """ADK takes one route, a list of them, or None."""
    if route is None:
        return ()
    return tuple(route) if isinstance(route, list) else (route,)


def as_list(value: Any) -> list[Any]:
    """ADK takes a single callback or node wherever it takes a list of them."""
    return value if isinstance(value, list) else [value]
