"""Copies a value into the form that the state holds."""

import json
from typing import Any

from .errors import Unusable


def as_json(key: str, value: Any) -> Any:
    """Returns the value as a session store would give it back, so that all stores agree."""
    if type(value) is str:
        return value
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Unusable(f"`{key}` must be JSON data: {error}") from None
