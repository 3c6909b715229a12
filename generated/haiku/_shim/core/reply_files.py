"""Saving the images and other files of a reply, which a terminal cannot show."""

from collections.abc import Iterable
from hashlib import sha256
from mimetypes import guess_extension
from pathlib import Path

from google.genai.types import Part


def saved(attachments: Iterable[Part], folder: Path) -> list[Path]:
    """Each is named after its content, so that it replaces no other file."""
    paths = []
    for part in attachments:
        if part.inline_data and (data := part.inline_data.data):
            extension = guess_extension(part.inline_data.mime_type or "") or ".bin"
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path = folder / f"reply-{sha256(data).hexdigest()[:12]}{extension}"
            path.write_bytes(data)
            paths.append(path)
    return paths
