"""The parts of a node's outcome: its route, and its writes in the form that is stored."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic_core import PydanticSerializationError, to_jsonable_python

from ...bsp.nodes import Outcome
from ..package.protocol import Shim

# A node steers the containers around it by these routes. No agent can have such a name.
EXIT_LOOP = "exit loop"
EXIT_WORKFLOW = "exit workflow"
SKIP = "skip agent"


def route_name(outcome: Outcome) -> str:
    """Returns the route without the cause that a failure has on its second line."""
    return str(outcome.route).partition("\n")[0]


def storable(
    written: Mapping[str, Any], shim: Shim
) -> tuple[dict[str, Any], Sequence[str]]:
    """Returns the keys that are set, with their values, and the keys that are unset."""
    writes, removed = shim.canvas_keys(written)
    values = {key: as_json(f"`{key}`", value) for key, value in writes.items()}
    return values, tuple(removed)


def as_json(what: str, value: Any, bytes_as: Literal["utf8", "base64"] = "utf8") -> Any:
    """Returns a copy of the value, as ADK's own session stores would give it back."""
    try:
        return to_jsonable_python(value, bytes_mode=bytes_as)
    except (PydanticSerializationError, UnicodeDecodeError) as error:
        raise TypeError(f"{what} must be JSON data: {error}") from None
