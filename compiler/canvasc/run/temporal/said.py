"""Carries what a step has told the user through the history, for a server to pass on."""

from typing import Any

from ...bsp.progress import Progress, Text

_TEXTS = "texts"


class SaidTexts:
    """A listener that keeps the text that is addressed to the user."""

    def __init__(self) -> None:
        self._texts: list[tuple[str, str]] = []

    def __call__(self, progress: Progress) -> None:
        if isinstance(progress, Text) and progress.is_for_user:
            self._texts.append((progress.node, progress.text))

    def take(self) -> dict[str, Any]:
        """Returns the texts as a part of a step's reply, and forgets them."""
        texts, self._texts = self._texts, []
        return {_TEXTS: texts}


def texts_in(reply: dict[str, Any]) -> list[Text]:
    return [Text(node, text, True) for node, text in reply.get(_TEXTS, ())]
