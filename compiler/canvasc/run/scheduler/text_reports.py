"""Tells a run's listener what a node says, once, whether or not its model streams."""

from google.adk.events import Event

from ...bsp.progress import Listener, Text
from ...shim.core.events import text_of


class TextReporter:
    def __init__(self, node: str, listener: Listener) -> None:
        self._node, self._listener = node, listener
        self._pieces: list[str] = []
        self._is_for_user = False

    def report(self, event: Event, text: str) -> None:
        """ADK sends a streamed message twice: in pieces, and then whole."""
        is_first = not self._pieces
        if text and (event.partial or is_first):
            self._is_for_user = bool(text_of(event.content))
            self._listener(Text(self._node, text, self._is_for_user, is_first))
        if event.partial:
            if text:
                self._pieces.append(text)
            return
        if not is_first and "".join(self._pieces).strip() != text.strip():
            self._listener(
                Text(self._node, text, self._is_for_user, False, replaces_pieces=True)
            )
        self._pieces.clear()
