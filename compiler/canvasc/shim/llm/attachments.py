"""The feature that decides which files a model is sent, in a package that reads files.

A node with `attach` is sent only the uploads that this names, or has named in an earlier
turn. Any other model is sent what models can read, and is told the name of the rest.
"""

from collections.abc import Callable
from contextlib import aclosing
from hashlib import sha256

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.genai.types import Blob, Part

from ..core.errors import Unusable
from ..core.events import (
    Events,
    add_notes,
    is_attachment,
    is_request,
    latest_request,
    notes_on,
    parts_of,
)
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
    # These are their SHA-256s. The run's events record them for later turns.
    _digests: list[str]

    async def run_flow(
        self, ctx: InvocationContext, shown: Callable[[], list[Event]], review: Review
    ) -> Events:
        if self._attached is None:
            files = self._files_to_attach()
            self._digests = [file["sha256"] for file in files]
            self._attached = [
                _part_for(file, await read_bytes(self.ctx, file)) for file in files
            ]
        flow = super().run_flow(ctx, lambda: self._with_files(shown()), review)
        async with aclosing(flow) as events:
            async for event in events:
                if self._digests and not event.partial:
                    add_notes(event, {"attached": self._digests})
                yield event

    def _files_to_attach(self) -> list[File]:
        state = State(isolated(self.ctx).session.state)
        files = []
        for expression in self.options.attach or ():
            files += files_in(evaluated(expression, state), "each of `attach`")
        return files

    def _with_files(self, shown: list[Event]) -> list[Event]:
        if self.options.attach is not None:
            shown = self._without_withheld(shown)
        events = [self._readable(event) for event in shown]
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

    def _without_withheld(self, shown: list[Event]) -> list[Event]:
        """Leaves only the earlier messages' uploads that this node has been sent before."""
        sent_before = {
            digest
            for event in self.ctx.session.events
            if event.author == self.agent.name
            for digest in notes_on(event).get("attached", ())
        }
        # A file that is attached again is sent once, with the last message.
        kept, latest = sent_before - set(self._digests), latest_request(self.ctx).id
        return [
            _with_only_uploads(event, set() if event.id == latest else kept)
            for event in shown
        ]

    def _readable(self, event: Event) -> Event:
        if not _has_uploads(event):
            return event
        parts = parts_of(event.content)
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


def _has_uploads(event: Event) -> bool:
    return event.author == "user" and any(map(is_attachment, parts_of(event.content)))


def _with_only_uploads(event: Event, digests: set[str]) -> Event:
    """Returns the event with its text, and those of its uploads that have these SHA-256s."""
    if not _has_uploads(event):
        return event
    parts = []
    for part in parts_of(event.content):
        data = part.inline_data.data if part.inline_data else None
        is_kept = digests and data and sha256(data).hexdigest() in digests
        if is_kept or not is_attachment(part):
            parts.append(part)
    return with_parts(event, parts or [Part(text="[The user has sent files.]")])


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
