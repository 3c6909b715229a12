"""Makes a history in which several models have called tools acceptable to one of them.

A provider refuses another's thoughts and signatures. Gemini may give a call no id, which
the others demand, and Gemini 3 demands a signature on each call of the current turn.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import count

from google.adk.events import Event
from google.adk.models import BaseLlm, Gemini
from google.adk.utils.content_utils import SKIP_THOUGHT_SIGNATURE_VALIDATOR
from google.genai.types import Content, Part

from ..core.events import notes_on, parts_of

# OpenAI takes no longer id, and Claude no other characters.
_USUAL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def history_for(
    model: BaseLlm, contents: list[Content], events: Iterable[Event]
) -> list[Content]:
    """Returns copies of the messages. `events` say which model has made each thought."""
    own = {
        (part.text, part.thought_signature)
        for event in events
        if notes_on(event).get("model") == model.model
        for part in parts_of(event.content)
        if part.thought or part.thought_signature
    }
    ids = _CallIds(is_for_gemini=isinstance(model, Gemini))
    history = []
    for content in contents:
        parts = []
        for part in parts_of(content):
            if (part.text, part.thought_signature) in own:
                parts.append(part.model_copy())
            elif not part.thought:
                parts.append(part.model_copy(update={"thought_signature": None}))
        ids.mend(parts)
        if isinstance(model, Gemini) and not re.search(r"gemini-[12]\b", model.model):
            _sign_first_call(parts)
        if parts:
            history.append(content.model_copy(update={"parts": parts}))
    return history


def _sign_first_call(parts: list[Part]) -> None:
    """Google documents this signature for a call that Gemini has not made itself."""
    first = next((part for part in parts if part.function_call), None)
    if first and not first.thought_signature:
        first.thought_signature = SKIP_THOUGHT_SIGNATURE_VALIDATOR


class _CallIds:
    """Gives each call, and its result, an id that the provider accepts."""

    def __init__(self, is_for_gemini: bool) -> None:
        self._is_for_gemini = is_for_gemini
        self._used: set[str] = set()
        # Mistral takes only ids of nine letters and digits.
        self._new_ids = (f"call{number:05}" for number in count(1))
        # These are the ids for the results that are awaited, by their calls' names and ids.
        self._awaited: defaultdict[object, deque[str | None]] = defaultdict(deque)

    def mend(self, parts: list[Part]) -> None:
        is_own = any(part.thought_signature for part in parts)
        for part in parts:
            if call := part.function_call:
                id_ = self._accepted(call.id, is_own)
                self._awaited[call.name, call.id].append(id_)
                part.function_call = call.model_copy(update={"id": id_})
            elif result := part.function_response:
                awaited = self._awaited[result.name, result.id]
                id_ = awaited.popleft() if awaited else result.id
                part.function_response = result.model_copy(update={"id": id_})

    def _accepted(self, id_: str | None, is_own: bool) -> str | None:
        if self._is_for_gemini:
            # Gemini pairs calls and results by their order, and ADK's ids mean nothing to it.
            return id_ if is_own and id_ and not id_.startswith("adk-") else None
        while not id_ or id_ in self._used or not _USUAL_ID.fullmatch(id_):
            id_ = next(self._new_ids)
        self._used.add(id_)
        return id_
