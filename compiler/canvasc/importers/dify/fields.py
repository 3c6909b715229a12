"""Reads the fields of a Dify export: those of any export, and selectors."""

from typing import Any

from ..reading.fields import as_flag, as_list, as_number, as_object, as_objects, as_text

__all__ = [
    "Selector",
    "as_flag",
    "as_list",
    "as_number",
    "as_object",
    "as_objects",
    "as_selector",
    "as_text",
]

# A selector names a value: a node's id or a scope, then an output, then fields inside that.
Selector = tuple[str, ...]


def as_selector(value: Any) -> Selector:
    """Returns the selector, or an empty one where none has been chosen."""
    parts = tuple(as_text(part) for part in as_list(value))
    # Old versions name a system variable as an output of the start node.
    if len(parts) > 1 and parts[1].startswith("sys."):
        parts = (*parts[1].split("."), *parts[2:])
    return parts if len(parts) > 1 and all(parts) else ()
