"""Adapts the schemas in a call through LiteLLM to what its provider can follow.

ADK always asks for a strict schema, in which each object is closed and each value has a
type. A schema that means something else is sent in a looser way. In any case the reply is
then held to the real schema.
"""

import copy
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from .provider_requests import USUAL_NAME, Schema, accepted_name

# Constrained decoding has no lookaround, backreference or word boundary.
_BEYOND_DECODING = re.compile(r"\(\?<?[=!]|\(\?P|\\[1-9bBAZ]")
_MOST_CLAUDE_UNIONS = 16


def adapt_reply_schema(
    arguments: dict[str, Any], schema: Schema, refused: Collection[str]
) -> None:
    """Loosens the call's `response_format`, or puts the schema in the instruction."""
    # Gemini's `response_format` has another form, which takes any schema.
    strict = (arguments.get("response_format") or {}).get("json_schema")
    model = arguments["model"].lower()
    is_claude = "claude" in model or model.startswith("anthropic/")
    # Claude has no loose mode: it would close each map, which then is always empty.
    if "response_format" in refused or (is_claude and not _suits_claude(schema)):
        arguments["response_format"] = None
        arguments["messages"] = _with_schema_in_words(arguments["messages"], schema)
    elif strict:
        sent = strict | {"name": accepted_name(strict["name"], USUAL_NAME)}
        if not _can_be_strict(schema):
            sent |= {"strict": False, "schema": copy.deepcopy(schema)}
        arguments["response_format"] = {"type": "json_schema", "json_schema": sent}


def complete_tool_schemas(tools: list[dict[str, Any]]) -> None:
    """Spells out what an MCP server may leave unsaid, and OpenAI or Claude insist on."""
    for tool in tools:
        if "function" not in tool:
            continue
        parameters = tool["function"]["parameters"]
        parameters.setdefault("type", "object")
        properties = parameters.setdefault("properties", {})
        # Neither takes a choice of objects here. The tool itself checks what it is given.
        for keyword in ("allOf", "anyOf", "oneOf"):
            for option in parameters.pop(keyword, []):
                fields = _resolved(option, parameters).get("properties", {})
                for name, field in fields.items():
                    properties.setdefault(name, field)
        for inner in _schemas_in(parameters):
            if "array" in (inner.get("type") or ()):
                inner.setdefault("items", {})


def _schemas_in(schema: Any) -> Iterator[Schema]:
    """Yields a schema, and each schema within it."""
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for keyword in ("properties", "$defs", "definitions"):
        inner += (schema.get(keyword) or {}).values()
    for keyword in ("anyOf", "oneOf", "allOf"):
        inner += schema.get(keyword) or []
    for part in inner:
        yield from _schemas_in(part)


def _can_be_strict(schema: Schema) -> bool:
    for inner in _schemas_in(schema):
        is_open = inner.get("type") == "object" and (
            "properties" not in inner or inner.get("additionalProperties")
        )
        if is_open or not inner.keys() & {"type", "anyOf", "$ref"}:
            return False
        if _BEYOND_DECODING.search(inner.get("pattern", "")):
            return False
    return True


def _suits_claude(schema: Schema) -> bool:
    return _can_be_strict(schema) and _unions(schema, schema) <= _MOST_CLAUDE_UNIONS


def _unions(schema: Schema, root: Schema, within: tuple[str, ...] = ()) -> float:
    """Counts the unions with each definition written out, as LiteLLM sends it to Claude."""
    count = 0.0
    for inner in _schemas_in(schema | {"$defs": {}}):
        if "anyOf" in inner:
            count += 1
        if reference := inner.get("$ref"):
            if reference in within:
                return float("inf")
            count += _unions(_resolved(inner, root), root, (*within, reference))
    return count


def _resolved(schema: Any, root: Schema) -> Schema:
    if not isinstance(schema, dict):
        return {}
    if "$ref" not in schema:
        return schema
    definitions = root.get("$defs") or root.get("definitions") or {}
    return dict(definitions.get(schema["$ref"].rpartition("/")[2], {}))


def _with_schema_in_words(messages: list[Any], schema: Schema) -> list[Any]:
    request = (
        "Give your final answer as one JSON object that follows this JSON Schema, with "
        f"no other text:\n{json.dumps(schema, ensure_ascii=False)}"
    )
    if messages and messages[0]["role"] == "system":
        request, messages = f"{messages[0]['content']}\n\n{request}", messages[1:]
    return [{"role": "system", "content": request}, *messages]
