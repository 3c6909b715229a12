"""Asking a model again after a rate limit or a server error, for every provider."""

import asyncio
import random

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

# Seconds before the second attempt, the third, and so on.
BACK_OFF = [0.5, 1.0, 2.0, 4.0]
_LONGEST_WAIT = 60.0


async def ask(model: BaseLlm, request: LlmRequest) -> LlmResponse:
    try:
        return await _ask_once(model, request)
    except Exception as error:  # noqa: BLE001 - raised again unless it is passing
        return await ask_again(model, request, error)


async def ask_again(
    model: BaseLlm, request: LlmRequest, error: Exception
) -> LlmResponse:
    """Retries a call that raised `error`, and raises the last error if none works."""
    for delay in BACK_OFF:
        if not _is_passing(error):
            break
        # The jitter keeps parallel branches from coming back at the same moment.
        await asyncio.sleep(max(delay * random.uniform(1, 1.25), _retry_after(error)))
        try:
            return await _ask_once(model, request)
        except Exception as next_error:  # noqa: BLE001 - raised below
            error = next_error
    raise error


async def _ask_once(model: BaseLlm, request: LlmRequest) -> LlmResponse:
    responses = [response async for response in model.generate_content_async(request)]
    return responses[-1] if responses else LlmResponse()


def _is_passing(error: Exception) -> bool:
    # LiteLLM calls it `status_code`, and google-genai `code`.
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    return isinstance(status, int) and (status in (408, 429) or status >= 500)


def retry_after_header(error: Exception) -> str:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    return str(headers.get("retry-after", ""))


def _retry_after(error: Exception) -> float:
    try:
        return min(float(retry_after_header(error)), _LONGEST_WAIT)
    except ValueError:
        # The header may also be a date, which no model provider is known to send.
        return 0.0
