"""A handle lets any number of callers follow a run, which goes on without them."""

import asyncio
import logging
from collections.abc import AsyncIterator

from .views import RunView

_log = logging.getLogger("canvasc.serve")


class RunHandle:
    """Follows a run until it stops: it has ended, or waits for an answer.

    Callers use `view`, `wait` and `text`, and cancelling those leaves the run alone.
    Only the host calls `say` and `stop`.
    """

    def __init__(self, view: RunView) -> None:
        # This is the run as it stands now.
        self.view = view
        # This is set at the stop if the pieces were not the beginning of the run's text,
        # as when a model's reply has broken off and its retry has said other words.
        self.has_withdrawn_text = False
        self._pieces: list[str] = []
        self._changed = asyncio.Event()
        self._has_stopped = False

    @property
    def run_id(self) -> str:
        return self.view.run_id

    async def wait(self) -> RunView:
        """Returns the run once it has stopped. It is "running" if a drain has cut it off."""
        while not self._has_stopped:
            await self._changed.wait()
        return self.view

    async def text(self) -> AsyncIterator[str]:
        """Yields the text for the user from its beginning, until the run has stopped.

        If the run finishes, the pieces add up to its output as text, unless it then
        `has_withdrawn_text`. Whoever has passed them on must say so.
        """
        position = 0
        while True:
            while position < len(self._pieces):
                position += 1
                yield self._pieces[position - 1]
            if self._has_stopped:
                return
            await self._changed.wait()

    def say(self, piece: str) -> None:
        if piece and not self._has_stopped:
            self._pieces.append(piece)
            self._wake_followers()

    def stop(self, view: RunView) -> None:
        """Ends the following. A run that has finished or waits says the rest of its text."""
        if self._has_stopped:
            return
        if view.status in ("finished", "waiting"):
            said, whole = "".join(self._pieces), view.text
            if whole.startswith(said):
                self.say(whole[len(said) :])
            else:
                self.has_withdrawn_text = True
        self.view, self._has_stopped = view, True
        self._wake_followers()

    def _wake_followers(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def log_stop(view: RunView, seconds: float) -> None:
    """Writes a run's line in the server's log, which has nothing that a caller has typed."""
    usage = view.usage
    _log.info(
        "%s %s %s in %.2f s (calls: %d, tokens: %d)",
        view.run_id,
        view.workflow,
        view.status,
        seconds,
        usage["calls"],
        usage["inputTokens"] + usage["outputTokens"],
    )


def stopped_handle(view: RunView) -> RunHandle:
    """Returns a handle for a run that has stopped already."""
    handle = RunHandle(view)
    handle.stop(view)
    return handle
