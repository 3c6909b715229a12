"""Finds the files that came with the user's message, in each form that they may have."""

import re
from hashlib import sha256
from typing import NamedTuple

from google.adk.agents import InvocationContext
from google.genai.types import FileData, Part

from ..core.errors import Unusable
from ..core.events import parts_of
from .objects import File, base_name, describe, type_of
from .storage import bytes_in, load_artifact

_REFERENCE = re.compile(r"canvasc-file:([0-9a-f]{64}):([0-9]{1,12})")
# ADK leaves these texts in the place of an upload. The second is that of the setting
# `save_input_blobs_as_artifacts`, and the others are SaveFilesAsArtifactsPlugin's.
_SAVED = re.compile(
    r'\[Uploaded Artifact: "(.+)"\]|Uploaded file: (.+)\. It is saved into artifacts'
)
_REFUSED = re.compile(r"\[Upload Error: (.+)\]")


class Message(NamedTuple):
    text: str
    files: list[File]


async def read_message(ctx: InvocationContext) -> Message:
    """Returns what the user has typed and attached, whichever plugins have seen it."""
    parts = [part for part in parts_of(ctx.user_content) if not part.thought]
    saved_names = [_artifact_named_by(part) for part in parts]
    text, files, follows_saved = "", [], False
    for index, (part, name) in enumerate(zip(parts, saved_names, strict=True)):
        if refusal := _REFUSED.fullmatch(part.text or ""):
            raise Unusable(f"ADK has refused an upload: {refusal[1]}")
        saved = name and await _saved(ctx, name, saved_names[index:].count(name))
        if saved:
            files.append(saved)
        elif part.inline_data or (part.file_data and not follows_saved):
            # The plugin may add a link after its text, which is the same file again.
            files.append(file_in(part))
        else:
            text += part.text or ""
        follows_saved = bool(saved)
    return Message(text, files)


def file_in(part: Part) -> File:
    """Describes an attachment, which has bytes, refers to stored ones, or is a link."""
    if blob := part.inline_data:
        return describe(blob.data or b"", blob.display_name, blob.mime_type)
    link = part.file_data or FileData()
    uri = link.file_uri or ""
    reference = _REFERENCE.fullmatch(uri)
    name = base_name(link.display_name or (None if reference else uri), link.mime_type)
    mime_type = type_of(name, link.mime_type)
    if reference:
        digest, size = reference.groups()
        return File(name=name, mimeType=mime_type, size=int(size), sha256=digest)
    digest = sha256(uri.encode()).hexdigest()
    return File(name=name, mimeType=mime_type, size=0, sha256=digest, uri=uri)


def reference_to(part: Part) -> Part:
    """Returns the part with a reference in place of its bytes, as canvasc stores it."""
    assert part.inline_data
    blob, data = part.inline_data, bytes_in(part)
    link = FileData(
        file_uri=f"canvasc-file:{sha256(data).hexdigest()}:{len(data)}",
        mime_type=blob.mime_type,
        display_name=blob.display_name,
    )
    return part.model_copy(update={"inline_data": None, "file_data": link})


def is_reference(part: Part) -> bool:
    return bool(part.file_data and _REFERENCE.fullmatch(part.file_data.file_uri or ""))


def _artifact_named_by(part: Part) -> str | None:
    found = _SAVED.fullmatch(part.text or "")
    return found and (found[1] or found[2])


async def _saved(ctx: InvocationContext, name: str, from_end: int) -> File | None:
    """Describes a saved upload. Uploads that share a name are its last versions."""
    if not ctx.artifact_service:
        return None
    versions = await ctx.artifact_service.list_versions(
        app_name=ctx.app_name,
        user_id=ctx.user_id,
        session_id=ctx.session.id,
        filename=name,
    )
    if len(versions) < from_end:
        return None
    version = sorted(versions)[-from_end]
    if not (part := await load_artifact(ctx, name, version)):
        return None
    mime_type = part.inline_data.mime_type if part.inline_data else None
    file = describe(bytes_in(part), name, mime_type)
    file["artifact"], file["version"] = name, version
    return file
