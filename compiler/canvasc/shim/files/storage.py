"""Finds and saves the bytes of a file.

They are kept once. An upload stays where ADK has put it, which is the user's message or
an artifact. Any other file is an artifact that is named after its SHA-256. Both places
belong to the running session, so no other user's file and no path can be reached.
"""

from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.artifacts import BaseArtifactService
from google.adk.events import Event
from google.genai.types import Blob, Part

from ..adk_compat import is_called_as_tool
from ..adk_compat.contexts import caller_of, invocation_of
from ..core.errors import Unusable
from ..core.events import parts_of
from ..core.outer_context import outer_context
from .objects import UNKNOWN_TYPE, File, describe

ARTIFACT_PREFIX = "canvasc-file-"


async def read_bytes(context: ReadonlyContext | InvocationContext, file: File) -> bytes:
    """Returns the bytes of a file in the state. `context` may be a tool's or a callback's."""
    name = file["name"]
    if "uri" in file:
        raise Unusable(
            f"the file {name!r} is only a link, which is not followed: upload the file"
        )
    ctx = _outermost(invocation_of(context))
    for data in _uploads(ctx.session.events):
        if _is_content_of(file, data):
            return data
    if "artifact" in file:
        saved = await load_artifact(ctx, file["artifact"], file.get("version"))
    else:
        saved = await load_artifact(ctx, ARTIFACT_PREFIX + file["sha256"])
    if saved and _is_content_of(file, bytes_in(saved)):
        return bytes_in(saved)
    if not ctx.artifact_service:
        raise Unusable(
            f"the file {name!r} was not given to this conversation. To keep the files "
            "that nodes make, give ADK's Runner an `artifact_service`"
        )
    raise Unusable(
        f"the file {name!r} was not given to this conversation, or has been deleted"
    )


async def save_bytes(
    context: ReadonlyContext | InvocationContext,
    data: bytes,
    name: str | None,
    mime_type: str | None = None,
) -> File:
    """Makes a file of the running conversation, and returns its object for the state."""
    file, ctx = describe(data, name, mime_type), _outermost(invocation_of(context))
    if ctx.artifact_service:
        await save_contents(
            ctx.artifact_service,
            {file["sha256"]: data},
            app_name=ctx.app_name,
            user_id=ctx.user_id,
            session_id=ctx.session.id,
        )
    return file


async def save_contents(
    service: BaseArtifactService, contents: Mapping[str, bytes], **session: str
) -> None:
    """Saves what is new. `session` has `app_name`, `user_id` and `session_id`."""
    for digest, data in contents.items():
        place: dict[str, Any] = {"filename": ARTIFACT_PREFIX + digest, **session}
        if not await service.list_versions(**place):
            await service.save_artifact(artifact=as_artifact(data), **place)


def as_artifact(data: bytes) -> Part:
    # Files with equal bytes share the artifact, so it has no name or type of its own.
    return Part(inline_data=Blob(data=data, mime_type=UNKNOWN_TYPE))


async def load_artifact(
    ctx: InvocationContext, name: str, version: int | None = None
) -> Part | None:
    if not ctx.artifact_service:
        return None
    return await ctx.artifact_service.load_artifact(
        app_name=ctx.app_name,
        user_id=ctx.user_id,
        session_id=ctx.session.id,
        filename=name,
        version=version,
    )


def bytes_in(part: Part) -> bytes:
    if part.inline_data:
        return part.inline_data.data or b""
    return (part.text or "").encode()


def _outermost(ctx: InvocationContext) -> InvocationContext:
    """A map, a subflow and a node that is a tool each have a session without the uploads."""
    ctx = outer_context.get() or ctx
    while is_called_as_tool(ctx):
        ctx = caller_of(ctx)
    return ctx


def _uploads(events: list[Event]) -> Iterator[bytes]:
    for event in reversed(events):
        if event.author == "user":
            for part in parts_of(event.content):
                if part.inline_data:
                    yield bytes_in(part)


def _is_content_of(file: File, data: bytes) -> bool:
    return len(data) == file["size"] and sha256(data).hexdigest() == file["sha256"]
