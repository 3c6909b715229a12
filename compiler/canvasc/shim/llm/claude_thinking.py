"""Sends Claude its own thinking back only where it will be accepted.

A thinking block is bound to the instruction, the tools and the messages that came before
it. Any of these can change between two rounds of tool calls, as when the instruction reads
a key that a tool has written. So each thought is marked with a digest of all three.
"""

import hashlib

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, Part

from ..core.events import parts_of

_MARK = "canvasc_follows"


def mark_thoughts(response: LlmResponse, request: LlmRequest) -> None:
    """Marks the thoughts that lead to a tool call, which alone are ever sent back."""
    thoughts = _thoughts_in(response.content)
    if thoughts and response.get_function_calls():
        prefix = _Prefix(request)
        for content in request.contents:
            prefix.add(content)
        for thought in thoughts:
            thought.part_metadata = {_MARK: prefix.digest}


def drop_stale_thoughts(request: LlmRequest) -> None:
    """Removes each thought that no longer follows what it followed when it was made."""
    if not any(map(_thoughts_in, request.contents)):
        return
    prefix, contents = _Prefix(request), []
    for content in request.contents:
        thoughts = _thoughts_in(content)
        marks = [(thought.part_metadata or {}).get(_MARK) for thought in thoughts]
        if any(mark != prefix.digest for mark in marks):
            parts = [part for part in parts_of(content) if not part.thought]
            content = Content(role=content.role, parts=parts)
        contents.append(content)
        prefix.add(content)
    request.contents = contents


class _Prefix:
    """A digest of all in a request that comes before one of its messages."""

    def __init__(self, request: LlmRequest) -> None:
        settings = request.config.model_dump_json(
            include={"system_instruction", "tools"}, exclude_none=True
        )
        self._hash = hashlib.sha256(settings.encode())

    def add(self, content: Content) -> None:
        self._hash.update(
            content.model_dump_json(exclude_none=True, fallback=str).encode()
        )

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:16]


def _thoughts_in(content: Content | None) -> list[Part]:
    return [part for part in parts_of(content) if part.thought]
