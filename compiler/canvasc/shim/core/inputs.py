"""The inputs of a canvas: the keys of the state that its caller supplies."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_REQUIRED: Any = object()
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list, tuple),
    "object": (dict,),
    "null": (type(None),),
}


@dataclass(frozen=True)
class Input:
    """An input's declaration. It is required unless it has a default."""

    # This is one of JSON Schema's type names. None accepts any value.
    type: str | None = None
    default: Any = _REQUIRED
    description: str = ""
    # If there are any of these, the value has to be one of them.
    enum: Sequence[Any] = ()
    # A text may have this many characters at most.
    max_length: int | None = None

    @property
    def required(self) -> bool:
        return self.default is _REQUIRED

    def fresh_default(self) -> Any:
        return copy.deepcopy(self.default)

    def fault_in(self, state: Mapping[str, Any], key: str) -> str | None:
        """Says what is wrong with the input's value in the state, if anything."""
        value = state.get(key)
        if value is None:
            if not self.required or (key in state and self.type in (None, "null")):
                return None
            about = f" ({self.description})" if self.description else ""
            return f"the input `{key}` is missing{about}"
        return self.fault_in_value(key, value)

    def fault_in_value(self, key: str, value: Any) -> str | None:
        if self.type and not has_type(value, self.type):
            return f"the input `{key}` must be of type {self.type}, not {value!r}"
        if self.enum and not is_among(value, self.enum):
            choices = ", ".join(map(repr, self.enum))
            return f"the input `{key}` must be one of {choices}, not {value!r}"
        if self.max_length and isinstance(value, str) and len(value) > self.max_length:
            limit = f"{self.max_length} characters"
            return f"the input `{key}` may have {limit}, and has {len(value)}"
        return None

    def from_text(self, text: str) -> Any:
        """Reads a value as typed on a command line. `fault_in` judges the result."""
        if self.type == "string" or text in self.enum or not (self.type or self.enum):
            return text
        # A field of a form that is left blank has no value.
        if not (text.strip() or self.required):
            return None
        try:
            return json.loads(text)
        except ValueError:
            return text


def is_among(value: Any, choices: Sequence[Any]) -> bool:
    """Compares as JSON does, in which `1` is not `true`."""
    is_boolean = isinstance(value, bool)
    return any(value == c and is_boolean == isinstance(c, bool) for c in choices)


def has_type(value: Any, type_name: str) -> bool:
    if isinstance(value, bool):
        return type_name == "boolean"
    if type_name == "integer" and isinstance(value, float):
        return value.is_integer()
    return isinstance(value, _PYTHON_TYPES[type_name])
