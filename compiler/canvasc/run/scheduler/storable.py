"""What an agent has written, as the store would give it back."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic_core import PydanticSerializationError, to_jsonable_python

from ..package.protocol import Shim


def storable(
    written: Mapping[str, Any], shim: Shim
) -> tuple[dict[str, Any], Sequence[str]]:
    """The keys that are set, with their values, and the keys that are made unset."""
    writes, removed = shim.canvas_keys(written)
    values = {key: as_json(f"`{key}`", value) for key, value in writes.items()}
    return values, tuple(removed)


def as_json(what: str, value: Any, bytes_as: Literal["utf8", "base64"] = "utf8") -> Any:
    """A copy, as ADK's own session stores would give it back."""
    try:
        return to_jsonable_python(value, bytes_mode=bytes_as)
    except (PydanticSerializationError, UnicodeDecodeError) as error:
        raise TypeError(f"{what} must be JSON data: {error}") from None
