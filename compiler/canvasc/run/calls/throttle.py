"""Keeping many runs together within what a model's provider allows."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack, aclosing

from google.adk.models.llm_request import LlmRequest

from ...shim.llm.retry import NOTICEABLE_DELAY, is_retried, named_delay
from ..intercept import Replies

_log = logging.getLogger("canvasc")


class Throttle:
    def __init__(
        self, most: int, queueing: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """`queueing` is the package's, so that no node times out for the other runs' sake."""
        self._slots, self._queueing = asyncio.Semaphore(most), queueing
        # By model. A delay that is named to one call holds for all, as they share the quota.
        self._paused_until: dict[str | None, float] = defaultdict(float)

    async def around(self, request: LlmRequest, call: Callable[[], Replies]) -> Replies:
        async with AsyncExitStack() as slot:
            with self._queueing():
                await slot.enter_async_context(self._slots)
                while (
                    left := self._paused_until[request.model] - time.monotonic()
                ) > 0:
                    await asyncio.sleep(left)
            try:
                async with aclosing(call()) as replies:
                    responses = [response async for response in replies]
            except Exception as error:
                if is_retried(error):
                    self._pause(request.model, named_delay(error))
                raise
        # ADK runs a reply's tools at this `yield`, and one of them may need a slot.
        for response in responses:
            yield response

    def _pause(self, model: str | None, seconds: float) -> None:
        now, earlier = time.monotonic(), self._paused_until[model]
        self._paused_until[model] = max(earlier, now + seconds)
        # The calls that were under way bring much the same news.
        if now + seconds - max(earlier, now) >= NOTICEABLE_DELAY:
            _log.warning(
                "warning: all calls of %s wait for %.0f s, as the provider asks",
                model,
                seconds,
            )
