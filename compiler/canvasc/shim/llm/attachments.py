"""The feature that decides which files a model is sent, in a package that reads files.

A node's `attach` takes the place of the message's own attachments. Of any other upload a
model is sent what models can read, and is told the name of the rest.
"""

from collections.abc import Callable
from contextlib import aclosing

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Blob, Part

from ..core.errors import Unusable
from ..core.events import Events, is_attachment, is_request, latest_request, parts_of
from ..core.isolation import isolated
from ..core.state import State
from ..core.visibility import with_parts
from ..files.objects import PDF, File, base_name, evaluated, files_in, type_of
from ..files.plain_text import decoded
from ..files.storage import read_bytes
from . import prompt
from .model_run import ModelRun
from .review import Review

_MEDIA = ("image/", "audio/", "video/")


class Attachments(ModelRun):
    # These are the parts for the files of `attach`, which are read once in a run.
    _attached: list[Part] | None = None

    async def run_flow(
        self, ctx: InvocationContext, shown: Callable[[], list[Event]], review: Review
    ) -> Events:
        if self._attached is None:
            self._attached = await self._read_attached()
        flow = super().run_flow(ctx, lambda: self._with_files(shown()), review)
        async with aclosing(flow) as events:
            async for event in events:
                yield event

    async def _read_attached(self) -> list[Part]:
        state = State(isolated(self.ctx).session.state)
        parts = []
        for expression in self.options.attach:
            for file in files_in(evaluated(expression, state), "each of `attach`"):
                parts.append(_part_for(file, await read_bytes(self.ctx, file)))
        return parts

    def _with_files(self, shown: list[Event]) -> list[Event]:
        replaced = latest_request(self.ctx).id if self.options.attach else None
        events = [self._readable(event, event.id == replaced) for event in shown]
        if not self._attached:
            return events
        # They go with the user's last message before the model's own work in this run.
        own, place = {event.id for event in self.log().events}, None
        for index, event in enumerate(events):
            if event.id in own:
                break
            if is_request(event):
                place = index
        if place is None:
            message = prompt.said_by_user("", latest_request(self.ctx))
            return [with_parts(message, self._attached), *events]
        said = [p for p in parts_of(events[place].content) if not _is_filler(p)]
        events[place] = with_parts(events[place], [*said, *self._attached])
        return events

    def _readable(self, event: Event, drops_files: bool) -> Event:
        parts = parts_of(event.content)
        if event.author != "user" or not any(map(is_attachment, parts)):
            return event
        text = [part for part in parts if not is_attachment(part)]
        if drops_files:
            return with_parts(event, text or [Part(text="[The user has sent files.]")])
        return with_parts(event, [self._upload_as_sent(part) for part in parts])

    def _upload_as_sent(self, part: Part) -> Part:
        if not (blob := part.inline_data):
            return part
        name = base_name(blob.display_name, blob.mime_type)
        mime_type = type_of(name, blob.mime_type)
        # The feature `DocumentsAsText` sets this.
        if _is_media(mime_type) or not getattr(self, "has_document_node", False):
            try:
                return _as_part(name, mime_type, blob.data or b"")
            except Unusable:
                pass
        return Part(text=f"\n[The user has attached the file {name!r}.]")


def _part_for(file: File, data: bytes) -> Part:
    try:
        return _as_part(file["name"], file["mimeType"], data)
    except Unusable as error:
        raise Unusable(f"cannot attach {file['name']!r}: {error}") from None


def _as_part(name: str, mime_type: str, data: bytes) -> Part:
    """Sends a text file as text, which is the one form that every provider takes."""
    if not data:
        raise Unusable("it is empty")
    if _is_media(mime_type) or mime_type == PDF:
        return Part(inline_data=Blob(data=data, mime_type=mime_type, display_name=name))
    if (text := decoded(data)) is None:
        raise Unusable(
            f"a model takes images, PDFs, audio, video and text, and not {mime_type}. "
            "Read it with a `document` node"
        )
    return Part(text=f"\n\nThe file {name!r}:\n{text}")


def _is_filler(part: Part) -> bool:
    """`messages` adds this text where a provider needs a user's turn. Files make one too."""
    return "canvasc_filler" in (part.part_metadata or {})


def _is_media(mime_type: str) -> bool:
    return mime_type.startswith(_MEDIA) and not mime_type.startswith("image/svg")
