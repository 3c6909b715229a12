"""Writes JSON that any client can read, whatever a workflow has put in its output."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

# ASCII can spell half of a surrogate pair, which UTF-8 cannot.
_ENCODER = json.JSONEncoder(ensure_ascii=True, allow_nan=False, separators=(",", ":"))


def json_text(value: Any) -> str:
    """Returns the value on one line. NaN and infinity become null, as in JavaScript."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
        return _ENCODER.encode(finite)


def json_response(
    value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(json_text(value), status, headers, "application/json")
