"""A throttle keeps concurrent runs within the rate limits of a model's provider."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack, aclosing

from ...shim.llm.retry import NOTICEABLE_DELAY, is_retried, requested_delay
from .interceptors import ModelCall, Responses, Send

_log = logging.getLogger("canvasc")


class Throttle:
    """Allows `limit` model calls at once, and none while the provider asks for a pause.

    Runs of different packages may share one.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._slots = asyncio.Semaphore(limit)
        # Calls of one model share a quota, so a pause asked of one holds for them all.
        self._paused_until: dict[str | None, float] = defaultdict(float)

    async def intercept(
        self,
        queueing: Callable[[], AbstractContextManager[None]],
        call: ModelCall,
        send: Send,
    ) -> Responses:
        """`queueing` stops the package's timeouts while the call waits for its turn."""
        model = call.request.model
        async with AsyncExitStack() as slot:
            with queueing():
                await slot.enter_async_context(self._slots)
                if not call.has_fallbacks:
                    await self._wait_out_pause(model)
            try:
                async with aclosing(send()) as stream:
                    responses = [response async for response in stream]
            except Exception as error:
                if is_retried(error) and not call.has_fallbacks:
                    self._pause(model, requested_delay(error))
                raise
        # ADK runs a reply's tools at this `yield`, and one of them may need a slot.
        for response in responses:
            yield response

    async def _wait_out_pause(self, model: str | None) -> None:
        # Another call may extend the pause meanwhile.
        while (seconds := self._paused_until[model] - time.monotonic()) > 0:
            await asyncio.sleep(seconds)

    def _pause(self, model: str | None, seconds: float) -> None:
        now, earlier = time.monotonic(), self._paused_until[model]
        self._paused_until[model] = max(earlier, now + seconds)
        # Calls that were under way report much the same pause, which needs one warning.
        if now + seconds - max(earlier, now) >= NOTICEABLE_DELAY:
            _log.warning(
                "warning: all calls of %s wait for %.0f s, as the provider asks",
                model,
                seconds,
            )
