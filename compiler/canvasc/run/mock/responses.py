"""Makes up the response of an `http` node, from what the canvas reads of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...compiler.dataflow.mock_constraints import FROM_JSON
from .placeholders import MockConstraint, constraints_under, placeholder

_PARTS = {"status", "headers", "text", "json", "file"}
# The first is taken, unless only another lets the run finish.
_STATUSES = {"enum": [200, 201, 202, 204]}


def is_response(schema: Mapping[str, Any]) -> bool:
    return bool(schema.get("properties", {}).keys() == _PARTS)


def placeholder_response(
    constraints: Sequence[MockConstraint], text: str
) -> dict[str, Any]:
    """Returns a response, which has a `file` only if the canvas reads one."""
    response = _without_file(constraints, text)
    if constraints_under("file", constraints):
        response["file"] = {"name": "mock.txt", "text": text}
    return response


def _without_file(constraints: Sequence[MockConstraint], text: str) -> dict[str, Any]:
    """Returns a response with either `json` or `text`. The node derives the other."""
    on_body = constraints_under("text", constraints)
    on_data = constraints_under("json", constraints) + constraints_under(
        FROM_JSON, on_body
    )
    on_text = [
        (fields, test, other)
        for fields, test, other in on_body
        if not fields and (test != "type" or other == "number")
    ]
    on_headers = constraints_under("headers", constraints)
    headers = placeholder({"type": "object"}, on_headers, text)
    status = placeholder(_STATUSES, constraints_under("status", constraints), text)
    wanted_text = placeholder({"type": "string"}, on_text, text)
    if on_text and not on_data:
        return {"status": status, "headers": headers, "text": wanted_text}
    has_shape = any(
        fields or (test, other) != ("type", None) for fields, test, other in on_data
    )
    data = placeholder({}, on_data, text) if has_shape else {"result": text}
    if on_text and isinstance(data, dict):
        data.setdefault("text", wanted_text)
    headers = {"content-type": "application/json"} | headers
    return {"status": status, "headers": headers, "json": data}
