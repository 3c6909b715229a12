"""An instruction whose end is computed by a function of the user's, before each call."""

import inspect
from collections.abc import Callable
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext


class ComputedInstruction:
    """Joins the texts of its parts, which are functions of ADK's `ReadonlyContext`."""

    def __init__(self, *parts: Callable[[ReadonlyContext], Any]) -> None:
        self._parts = self.canvasc_identity = list(parts)

    async def __call__(self, context: ReadonlyContext) -> str:
        texts = []
        for part in self._parts:
            text = part(context)
            texts.append(await text if inspect.isawaitable(text) else text)
        return "\n\n".join(filter(None, texts))
