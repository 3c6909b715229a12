"""Adapts a request to what Gemini accepts, and keeps its context cache across a retry."""

import re
import time
from typing import Any

from google.adk.models import Gemini
from google.adk.models.cache_metadata import CacheMetadata
from google.adk.models.llm_request import LlmRequest
from google.genai.types import Content, GenerateContentConfig, Part

from ..adk_compat import cache_fingerprint
from ..core.events import parts_of
from .json_schemas import json_schema_of

_BEYOND_OPENAPI = {
    "additionalProperties",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "multipleOf",
}


def adapt_for_gemini(request: LlmRequest) -> None:
    _send_as_json_schema_if_needed(request.config)
    if re.search(r"gemini-[12]\b", request.model or ""):
        request.contents = [
            message
            for content in request.contents
            for message in _with_files_after_results(content)
        ]


def keep_new_cache(model: Gemini, request: LlmRequest, sent: LlmRequest) -> None:
    """Lets the next attempt use the cache that ADK has made for one that failed.

    ADK reports a cache only with a reply. Each retry would make another, and pay for it.
    """
    name, known = sent.config.cached_content, request.cache_metadata
    if not (name and known and request.cache_config):
        return
    if name in (known.cache_name, request.config.cached_content):
        return
    now, cached = time.time(), len(request.contents) - len(sent.contents)
    request.cache_metadata = CacheMetadata(
        cache_name=name,
        created_at=now,
        expire_time=now + request.cache_config.ttl_seconds,
        invocations_used=1,
        contents_count=cached,
        fingerprint=cache_fingerprint(model, request, cached),
    )


def _with_files_after_results(content: Content) -> list[Content]:
    """Before Gemini 3 a tool's result cannot hold a file, so a message follows it."""
    parts, files = [], []
    for part in parts_of(content):
        if (result := part.function_response) and result.parts:
            for file in result.parts:
                files.append(Part.model_validate(file.model_dump(exclude_none=True)))
            part = Part(function_response=result.model_copy(update={"parts": None}))
        parts.append(part)
    if not files:
        return [content]
    return [Content(role=content.role, parts=parts), Content(role="user", parts=files)]


def _send_as_json_schema_if_needed(config: GenerateContentConfig) -> None:
    """Gemini takes a schema in two ways, and ADK uses the one that expresses less."""
    schema = json_schema_of(config.response_schema)
    if schema and not _fits_openapi(schema):
        config.response_schema, config.response_json_schema = None, schema


def _fits_openapi(schema: dict[str, Any]) -> bool:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", []),
        *([schema["items"]] if "items" in schema else []),
    ]
    return (
        bool(schema.keys() & {"type", "anyOf", "$ref"})
        and not schema.keys() & _BEYOND_OPENAPI
        and all(isinstance(choice, str) for choice in choices)
        and all(map(_fits_openapi, inner))
    )
