"""Checks on a model's reply. Stock ADK would go on to the next node without one."""

import json
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, FinishReason, Part
from pydantic import BaseModel, ValidationError

from .errors import Unusable
from .events import parts_of, text_of, user_message
from .retry import ask
from .transcript import is_attachment

_FENCED = re.compile(r"```\w*(.*)```", re.DOTALL)
_FINISHED = (None, FinishReason.STOP, FinishReason.FINISH_REASON_UNSPECIFIED)


# Each takes a reply that fits its schema, and says what else is wrong with it.
Checks = Sequence[Callable[[Any], str | None]]


async def accepted(
    response: LlmResponse,
    request: LlmRequest,
    model: BaseLlm,
    schema: type[BaseModel] | None,
    amended: Callable[[LlmResponse], Awaitable[LlmResponse]],
    checks: Checks = (),
) -> LlmResponse:
    """The reply as the workflow keeps it.

    One that breaks `schema` goes back once, or twice if it has `checks` to pass too.
    """
    response, chances = await amended(response), 2 if checks else 1
    while True:
        try:
            reply = _checked(response, request, schema)
            faults = (check(json.loads(text_of(reply.content))) for check in checks)
            if not (fault := next(filter(None, faults), None)):
                return reply
            complaint = f"That reply cannot be used: {fault}."
        except ValidationError as error:
            fault = _faults(error)
            complaint = f"That reply does not fit the schema: {fault}."
        text = text_of(response.content)
        if not chances:
            what = (
                "could not be used three times"
                if checks
                else "broke the outputSchema twice"
            )
            raise Unusable(f"its reply {what}: {fault}. The reply was {text[:300]!r}")
        chances -= 1
        contents = [
            *request.contents,
            Content(role="model", parts=[Part(text=text)]),
            user_message(
                f"{complaint} Answer again, with the corrected JSON and nothing else."
            ),
        ]
        request = request.model_copy(update={"contents": contents})
        response = with_tokens_of(response, await amended(await ask(model, request)))


def with_tokens_of(earlier: LlmResponse, reply: LlmResponse) -> LlmResponse:
    """The earlier call has no event of its own to be counted on."""
    if not (earlier.usage_metadata and (usage := reply.usage_metadata)):
        return reply
    total = (usage.total_token_count or 0) + (
        earlier.usage_metadata.total_token_count or 0
    )
    usage = usage.model_copy(update={"total_token_count": total})
    return reply.model_copy(update={"usage_metadata": usage})


def _checked(
    response: LlmResponse, request: LlmRequest, schema: type[BaseModel] | None
) -> LlmResponse:
    reason = response.error_code or response.finish_reason
    if reason == FinishReason.MAX_TOKENS:
        if not request.config.max_output_tokens:
            raise Unusable(
                "the reply was cut short at the model's token limit (MAX_TOKENS). "
                "Set maxTokens to accept replies that are cut short."
            )
    elif reason not in _FINISHED:
        detail = f": {response.error_message}" if response.error_message else ""
        code = getattr(reason, "value", reason)
        raise Unusable(f"the reply was blocked or broken off ({code}){detail}")

    parts = parts_of(response.content)
    text = text_of(response.content)
    if response.get_function_calls():
        # ADK would add this text to the output key.
        parts = [part for part in parts if part.text is None or part.thought]
    elif not text.strip() and not any(map(is_attachment, parts)):
        raise Unusable("the model's reply was empty")
    elif schema:
        if fenced := _FENCED.fullmatch(text.strip()):
            text = fenced[1].strip()
            parts = [Part(text=text)]
        schema.model_validate_json(_with_plain_numbers(text), strict=True)
    content = Content(role="model", parts=parts)
    return response.model_copy(
        update={"content": content, "error_code": None, "error_message": None}
    )


def _with_plain_numbers(text: str) -> str:
    """In JSON Schema, unlike pydantic, 8.0 is an integer and NaN is no number."""

    def number(written: str) -> float | str:
        if not math.isfinite(value := float(written)):
            return written
        return int(value) if value.is_integer() else value

    try:
        return json.dumps(json.loads(text, parse_float=number, parse_constant=number))
    except ValueError:
        return text


def _faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}"
        + f", not {fault['input']!r:.60}" * (fault["type"] == "literal_error")
        for fault in error.errors()
    )
