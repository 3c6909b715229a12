"""Turns a document's bytes into text, or says why that cannot be done.

Plain text needs only Python. Each other format has a library, which is imported when a
document needs it. Nothing is fetched from the network or read from the disk.
"""

import asyncio
import io
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath

from ..core.errors import Unusable
from . import formats
from .objects import PDF
from .plain_text import decoded

MAX_UNPACKED_BYTES = 100_000_000

_INSTALL = (
    "run `pip install -r requirements.txt` in the generated package, "
    "or `pip install 'canvasc[documents]'` where canvasc is installed"
)
_OFFICE_READERS: dict[str, Callable[[bytes], str]] = {
    "word": formats.word_text,
    "xl": formats.excel_text,
    "ppt": formats.powerpoint_text,
}
_OFFICE_EXTENSIONS = (".docx", ".xlsx", ".xlsm", ".pptx")
# Office's formats before 2007 begin with this, and so do its encrypted files.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_PART = "EncryptedPackage".encode("utf-16-le")
_UNKNOWN_FORMAT = (
    "its format is not plain text, Markdown, HTML, CSV, PDF, Word (.docx), "
    "Excel (.xlsx) or PowerPoint (.pptx)"
)


class UnreadableDocument(Unusable):
    """A document gives no text. The message has its name and the cause."""


def document_text(data: bytes, name: str, mime_type: str = "") -> str:
    """Returns the text, which is never empty. This blocks until it is done."""
    try:
        text = _convert(data, PurePosixPath(name).suffix.lower(), mime_type)
    except Unusable as error:
        cause = str(error)
    except ImportError as error:
        cause = f"the library `{error.name}` is not installed: {_INSTALL}"
    except Exception as error:  # noqa: BLE001 - each library has errors of its own
        cause = f"it is corrupt ({type(error).__name__}: {str(error)[:200]})"
    else:
        if text.strip():
            return text
        cause = "it has no text"
    raise UnreadableDocument(f"cannot read {name!r}: {cause}")


async def document_text_in_thread(data: bytes, name: str, mime_type: str = "") -> str:
    return await asyncio.to_thread(document_text, data, name, mime_type)


def _convert(data: bytes, extension: str, mime_type: str) -> str:
    """Goes by the content first, because names and types are often wrong."""
    if not data:
        raise Unusable("it is empty")
    if data.startswith(_COMPOUND_FILE):
        if _ENCRYPTED_PART in data:
            raise Unusable(formats.ENCRYPTED)
        raise Unusable(
            "it is in Office's format from before 2007: save it as .docx, .xlsx or .pptx"
        )
    if data.startswith(b"PK\x03\x04"):
        return _office_text(data)
    is_named_pdf = extension == ".pdf" or mime_type == PDF
    if data.startswith(b"%PDF-") or (is_named_pdf and b"%PDF-" in data[:1024]):
        return formats.pdf_text(data)
    if is_named_pdf or extension in _OFFICE_EXTENSIONS:
        kind = "PDF" if is_named_pdf else extension
        raise Unusable(f"it is corrupt, or is no {kind} file")
    if data.startswith(b"{\\rtf") or mime_type.startswith(("image/", "audio/")):
        raise Unusable(_UNKNOWN_FORMAT)
    if extension in (".html", ".htm", ".xhtml") or mime_type.startswith("text/html"):
        return formats.html_text(_decoded(data, formats.encoding_declared_in(data)))
    return _decoded(data)


def _office_text(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise formats.too_large(MAX_UNPACKED_BYTES)
        if any(member.flag_bits & 1 for member in members):
            raise Unusable(formats.ENCRYPTED)
        folders = {member.filename.partition("/")[0] for member in members}
        kind = next((name for name in _OFFICE_READERS if name in folders), None)
        if not kind:
            raise Unusable(_UNKNOWN_FORMAT)
        # A sheet is read row by row, and the other formats all at once.
        limit = formats.MAX_TAGS * (10 if kind == "xl" else 1)
        formats.check_tags(_tags_in(archive), limit)
    return _OFFICE_READERS[kind](data)


def _tags_in(archive: zipfile.ZipFile) -> int:
    """Reads a little at a time, so a part that lies about its size fails at no cost."""
    count = 0
    for member in archive.infolist():
        with archive.open(member) as part:
            while piece := part.read(1 << 20):
                count += piece.count(b"<")
    return count


def _decoded(data: bytes, declared: str | None = None) -> str:
    if (text := decoded(data, declared)) is None:
        raise Unusable(_UNKNOWN_FORMAT)
    return text
