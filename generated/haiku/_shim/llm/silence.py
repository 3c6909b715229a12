"""Gives up on a model that stays silent, and says in the meantime what is waited for."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from google.adk.models.llm_response import LlmResponse

from .retry import IncompleteReply

# The seconds of silence that are first logged. After that, each doubling is.
FIRST_NOTICE = 15.0

_log = logging.getLogger("canvasc")
# When each model was last reported. A batch may be waiting for it a hundred times over.
_last_notice: dict[str, float] = {}


@dataclass(frozen=True)
class SilenceLimit:
    node: str
    model: str
    seconds: float

    async def next_of(
        self, responses: AsyncIterator[LlmResponse]
    ) -> LlmResponse | None:
        """Waits for the next response, and gives None at their end.

        The silence is counted in ticks of the event loop. While the loop is blocked, as
        by importing LiteLLM or by a slow tool, nothing that the model says can be heard.
        """
        loop, step = asyncio.get_running_loop(), min(1.0, self.seconds / 8)
        timer: asyncio.TimerHandle

        def tick(silent: float, notice_at: float) -> None:
            nonlocal timer
            if silent >= self.seconds:
                clock.reschedule(loop.time())
                return
            if silent >= notice_at:
                self._report(silent)
                notice_at *= 2
            timer = loop.call_later(step, tick, silent + step, notice_at)

        timer = loop.call_later(step, tick, step, FIRST_NOTICE)
        try:
            async with asyncio.timeout(None) as clock:
                return await anext(responses, None)
        except TimeoutError:
            if not clock.expired():
                raise
            raise IncompleteReply(
                f"the model timed out: it was silent for {self.seconds:g} s "
                "(modelConfig.timeout)"
            ) from None
        finally:
            timer.cancel()

    def _report(self, silent: float) -> None:
        now = time.monotonic()
        last = _last_notice.get(self.model)
        if last is None or now - last >= FIRST_NOTICE / 2:
            _last_notice[self.model] = now
            _log.warning(
                "%s is waiting for %s, which has been silent for %.0f s (timeout: %g s)",
                self.node,
                self.model,
                silent,
                self.seconds,
            )
