"""The agent of a `document` node."""

from collections.abc import Callable
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from pydantic import Field

from ..core.state import State
from ..files.documents import document_text_in_thread
from ..files.objects import evaluated, files_in
from ..files.storage import read_bytes
from .leaf import LeafAgent


class DocumentAgent(LeafAgent):
    """Gives the text of a file, or a list of texts for a list of files.

    An optional file that was left out is null, and its text is empty.
    """

    file: Callable[[State], Any] = Field(exclude=True)

    async def work(self, context: ReadonlyContext) -> str | list[str]:
        value = evaluated(self.file, State(context.state))
        if value is None:
            return ""
        texts = []
        for file in files_in(value, "`file`"):
            data = await read_bytes(context, file)
            text = await document_text_in_thread(data, file["name"], file["mimeType"])
            texts.append(text)
        return texts if isinstance(value, list | tuple) else texts[0]
