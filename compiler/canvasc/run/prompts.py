"""What each model was shown, kept with its step for a person to look at."""

import json
from collections.abc import Callable

from google.adk.models.llm_request import LlmRequest
from google.genai.types import Part

from .calls.recording import note
from .intercept import Replies

# Each call repeats the conversation, so without bounds the store would grow as its square.
_MOST_MESSAGES, _LONGEST = 20, 20_000


def record_prompt(
    node: str, request: LlmRequest, call: Callable[[], Replies]
) -> Replies:
    kept = request.contents[-_MOST_MESSAGES:]
    prompt = {
        "instruction": _cut(str(request.config.system_instruction or "")),
        "leftOut": len(request.contents) - len(kept),
        "messages": [
            {"role": one.role, "text": _cut("\n".join(map(_text_of, one.parts or ())))}
            for one in kept
        ],
    }
    note("prompts", node, prompt)
    return call()


def _text_of(part: Part) -> str:
    if call := part.function_call:
        return f"{call.name}({_as_json(call.args or {})})"
    if response := part.function_response:
        return f"{response.name} returned {_as_json(response.response)}"
    return "(an attachment)" if part.text is None else part.text


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _cut(text: str) -> str:
    rest = len(text) - _LONGEST
    return f"{text[:_LONGEST]}\n(and {rest:,} more characters)" if rest > 0 else text
