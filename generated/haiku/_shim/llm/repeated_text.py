"""Keeps a request from paying twice for the same text.

ADK puts a long note before each reply of another agent, and sends the reply even if the
instruction quotes it. Both are trimmed beneath the plugins and callbacks, which may have
changed the instruction or dropped the first note.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

from google.adk.models.llm_request import LlmRequest
from google.genai.types import Part

from ..adk_compat import QUOTE_BEGIN, QUOTE_END, QUOTING_NOTE
from ..core.events import parts_of
from ..core.state import as_text

# A pointer would save little on a reply that is shorter than this.
_LONG = 400
# A pointer has so many characters of each end, by which the model can find the reply.
_EXCERPT = 40
_POINTER = "said this, which your instructions quote in full:"
_OPENING, _CLOSING = f" said:\n{QUOTE_BEGIN}\n", f"\n{QUOTE_END}"


def without_repeats(request: LlmRequest) -> LlmRequest:
    """Returns a copy with one note, and a pointer for each reply that the instruction has."""
    instruction = request.config.system_instruction
    instruction = instruction if isinstance(instruction, str) else ""
    contents, has_note = [], False
    for content in request.contents:
        parts = parts_of(content)
        if len(parts) > 1 and parts[0].text == QUOTING_NOTE:
            quotes = [_shortened(part, instruction) for part in parts[1:]]
            # A file has no markers around it, so only its own note says whose it is.
            if not (has_note and all(map(_is_between_markers, quotes))):
                quotes.insert(0, parts[0])
            content, has_note = content.model_copy(update={"parts": quotes}), True
        contents.append(content)
    return request.model_copy(update={"contents": contents}) if has_note else request


def _is_between_markers(part: Part) -> bool:
    return (part.text or "").endswith(_CLOSING)


def _shortened(part: Part, instruction: str) -> Part:
    if len(instruction) < _LONG or not _is_between_markers(part):
        return part
    author, _, quote = (part.text or "").partition(_OPENING)
    for text in _spellings(quote.removesuffix(_CLOSING).strip()):
        if len(text) >= _LONG and text in instruction:
            ends = f"{text[:_EXCERPT]} [...] {text[-_EXCERPT:]}"
            pointer = f"{author} {_POINTER}\n{QUOTE_BEGIN}\n{ends}{_CLOSING}"
            return part.model_copy(update={"text": pointer})
    return part


def _spellings(reply: str) -> Iterator[str]:
    """Yields the reply as it was said, and as a template writes it if it has been parsed."""
    yield reply
    if reply.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield as_text(json.loads(reply))
