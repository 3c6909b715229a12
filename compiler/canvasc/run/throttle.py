"""Keeping many runs together within what a model's provider allows."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime

from google.adk.models.llm_request import LlmRequest

from ..shim.retry import retry_after_header
from .intercept import Replies

_LONGEST_PAUSE = 3600.0


class Throttle:
    def __init__(self, most: int) -> None:
        self._slots = asyncio.Semaphore(most)
        # By model. One call's `Retry-After` holds for all, as they share the quota.
        self._paused_until: dict[str | None, float] = defaultdict(float)

    async def around(self, request: LlmRequest, call: Callable[[], Replies]) -> Replies:
        async with self._slots:
            while (left := self._paused_until[request.model] - time.monotonic()) > 0:
                await asyncio.sleep(left)
            try:
                async with aclosing(call()) as replies:
                    responses = [response async for response in replies]
            except Exception as error:
                until = time.monotonic() + min(_retry_after(error), _LONGEST_PAUSE)
                self._paused_until[request.model] = max(
                    self._paused_until[request.model], until
                )
                raise
        # ADK runs a reply's tools at this `yield`, and one of them may need a slot.
        for response in responses:
            yield response


def _retry_after(error: Exception) -> float:
    text = retry_after_header(error)
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return parsedate_to_datetime(text).timestamp() - time.time()
    return 0.0
