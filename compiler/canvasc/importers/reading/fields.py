"""Reads the fields of an export, in which any of them may be absent, null or oddly typed."""

import math
from typing import Any

from ..result import Json


def as_text(value: Any) -> str:
    """Returns text as it is, a number or a boolean as text, and anything else as empty."""
    return str(value) if isinstance(value, str | int | float) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_flag(value: Any, default: bool = False) -> bool:
    if value is None:
        return default
    if isinstance(value, str):
        return value.strip().lower() in ("true", "yes", "on", "1")
    return bool(value)


def as_number(value: Any) -> int | float | None:
    """Returns a finite number, which may have been written as text, or else None."""
    text = as_text(value)
    try:
        return int(text)
    except ValueError:
        pass
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
