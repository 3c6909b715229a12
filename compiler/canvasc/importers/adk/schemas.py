"""Converts an agent's `output_schema` and `input_schema` to what a canvas keeps of them."""

from typing import Any

from ..canvas.builder import CanvasBuilder
from ..result import Json
from .conversion import FieldReader
from .objects import LOST_PARTS


def take_schema(agent: FieldReader, field: str, builder: CanvasBuilder) -> Json | None:
    """Returns the JSON Schema without its secrets, and notes what a canvas does not keep."""
    schema = dict(agent.take(field, dict, {}))
    if not schema:
        return None
    if str(schema.get("type", "object")).lower() not in ("object", "array"):
        agent.note_lost(
            field,
            f"its `{field}`, as a canvas takes only an object's or a list's. Wrap it in one",
        )
        return None
    for part in schema.pop(LOST_PARTS, ()):
        agent.note_lost(field, f"{part} in its `{field}`")

    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return [clean(item) for item in value]
        if isinstance(value, str):
            return builder.vault.clean_computed_prose(value, agent.origin(field))
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("format"), str):
            agent.note_lost(
                field,
                f"the format `{value['format']}` in its `{field}`, which is neither asked for nor checked. Give it a `pattern`",
            )
        return {key: clean(item) for key, item in value.items()}

    return {key: clean(value) for key, value in schema.items()}
