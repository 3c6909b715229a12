"""These steps prepare the parts of a request."""

import base64
import json
from typing import Any

import json_repair


def parse_json(text: str) -> Any:
    """Parses JSON that may be broken. Text that is no JSON at all stays text."""
    try:
        return json.loads(text, strict=False)
    except ValueError:
        trimmed = text.strip()
    if trimmed in ("True", "False"):
        return trimmed == "True"
    if len(trimmed) > 1 and trimmed[0] == trimmed[-1] == '"':
        return trimmed[1:-1]
    if trimmed.startswith(("{", "[", "```", "//", "/*")):
        return json_repair.loads(trimmed)
    return trimmed


def json_values(texts: dict[str, str]) -> dict[str, Any]:
    """Parses each text as JSON, for a request's body."""
    return {name: parse_json(text) for name, text in texts.items()}


def basic_credentials(text: str) -> str:
    """Encodes `user:password` for basic authentication. Other text is encoded already."""
    return base64.b64encode(text.encode()).decode() if ":" in text else text
