"""These steps give the results of tools the shape that they have in Dify."""

import json
from typing import Any


def json_objects(text: str) -> list[dict[str, Any]]:
    """Returns the objects in a tool's text, which has one, a list of them, or none."""
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    items = data if isinstance(data, list) else [data]
    objects = [item for item in items if isinstance(item, dict)]
    return objects or [{"data": []}]
