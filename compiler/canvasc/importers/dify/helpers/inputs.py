"""The step that checks an input against its JSON Schema."""

from typing import Any

from jsonschema import Draft7Validator  # type: ignore[import-untyped]
from referencing import Registry


def check_input(name: str, value: Any, schema: dict[str, Any]) -> None:
    """Fails if an input that was given does not fit its schema."""
    if value is None:
        return
    # With a registry of its own, the validator fetches no `$ref` from the network.
    for error in Draft7Validator(schema, registry=Registry()).iter_errors(value):
        raise ValueError(f"the input `{name}` does not fit its schema: {error.message}")
