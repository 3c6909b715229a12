"""Streams a run's reply to the page, which unlike other callers can take text back."""

from collections.abc import Callable

from ...bsp.progress import NodeFailed, NodeFinished, Progress, Text
from ...service.hosting.replies import ReplyStream, Said, Speakers


class LiveReply(ReplyStream):
    """When a message breaks off, it takes back all text, and says again what still stands."""

    def __init__(
        self,
        speakers: Speakers,
        say: Callable[[str], None],
        take_back: Callable[[], None],
    ) -> None:
        super().__init__(speakers, say, Said())
        self._take_back = take_back
        # This model has begun to speak, and has not ended yet.
        self._speaking: str | None = None

    def public(self, text: str) -> str:
        return str(self._speakers.public(text))

    def hear(self, progress: Progress) -> None:
        node = progress.node
        match progress:
            case Text(is_for_user=True) if node in self._speakers.models:
                self._speaking = node
            case NodeFailed() if node == self._speaking:
                self._speaking = None
                super().hear(Text(node, "", True, False, replaces_pieces=True))
            case NodeFinished() if node == self._speaking:
                self._speaking = None
        super().hear(progress)
        if self._has_withdrawn_text:
            standing, self._pieces = self._pieces, []
            self._unsent, self._has_withdrawn_text = "", False
            self._take_back()
            for piece in standing:
                self._send(piece)
