"""Checks on a model's reply. Stock ADK would go on to the next node without one."""

import json
import math
import re
from collections.abc import Awaitable, Callable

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


async def accepted(
    response: LlmResponse,
    request: LlmRequest,
    model: BaseLlm,
    schema: type[BaseModel] | None,
    amended: Callable[[LlmResponse], Awaitable[LlmResponse]],
) -> LlmResponse:
    """The reply as the workflow keeps it. One that breaks `schema` goes back once."""
    response = await amended(response)
    try:
        return _checked(response, request, schema)
    except ValidationError as error:
        complaint = (
            f"That reply does not fit the schema: {_faults(error)}. "
            "Answer again, with the corrected JSON and nothing else."
        )
    rejected = Content(role="model", parts=[Part(text=text_of(response.content))])
    contents = [*request.contents, rejected, user_message(complaint)]
    second = await ask(model, request.model_copy(update={"contents": contents}))
    second = await amended(second)
    try:
        return with_tokens_of(response, _checked(second, request, schema))
    except ValidationError as error:
        raise Unusable(
            f"its reply broke the outputSchema twice: {_faults(error)}. "
            f"The reply was {text_of(second.content)[:300]!r}"
        ) from None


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
        for fault in error.errors()
    )
