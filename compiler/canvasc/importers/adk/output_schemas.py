"""A model's `outputSchema`, with a remark on each part of it that a canvas does not keep."""

from typing import Any

from .conversion import Draft, Json
from .objects import LOST, Fields


def output_schema(agent: Fields, draft: Draft) -> Json | None:
    if not (schema := dict(agent.take("output_schema", dict, {}))):
        return None
    if str(schema.get("type", "object")).lower() != "object":
        agent.lost(
            "output_schema",
            "its `output_schema`, as a canvas takes only an object's. Wrap it in one",
        )
        return None
    for part in schema.pop(LOST, ()):
        agent.lost("output_schema", f"{part} in its `output_schema`")

    def kept(value: Any, field: str) -> Any:
        if isinstance(value, list):
            return [kept(item, field) for item in value]
        if isinstance(value, str):
            return draft.prose(value, agent, "output_schema")
        if not isinstance(value, dict):
            return value
        if isinstance(form := value.get("format"), str):
            agent.lost(
                "output_schema",
                f"the format `{form}` of `{field}`, which is neither asked for nor checked. Give it a `pattern`",
            )
        return {
            key: kept(item, field if key in ("items", "anyOf", "oneOf") else key)
            for key, item in value.items()
        }

    return {key: kept(value, key) for key, value in schema.items()}
