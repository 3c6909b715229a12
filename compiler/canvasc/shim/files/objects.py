"""A file as the state has it: a small object that describes bytes which are kept elsewhere.

The object names its bytes by their SHA-256, and has no path. `storage` looks for them
only in the running conversation, so an object that somebody has made up reaches nothing.
"""

import mimetypes
import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, NotRequired, TypedDict, TypeGuard, cast

from ..core.errors import Unusable
from ..core.state import State, as_text

MAX_FILE_BYTES = 50_000_000
# A step's function asks for access to files with these parameters: see `step_access`.
FILE_PARAMETERS = ("read_file", "save_file")
PDF = "application/pdf"
UNKNOWN_TYPE = "application/octet-stream"

_OFFICE = "application/vnd.openxmlformats-officedocument."
# A table of its own leaves out the machine's settings, so a file has one type everywhere.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type(_OFFICE + "wordprocessingml.document", ".docx")
_TYPES.add_type(_OFFICE + "spreadsheetml.sheet", ".xlsx")
_TYPES.add_type(_OFFICE + "presentationml.presentation", ".pptx")
_TYPES.add_type("text/markdown", ".md")
_TYPES.add_type("text/markdown", ".markdown")
_TYPES.add_type("application/yaml", ".yaml")
_TYPES.add_type("application/yaml", ".yml")
_TYPES.add_type("image/webp", ".webp")
_TYPES.add_type("audio/wav", ".wav")


class File(TypedDict):
    """A file in the state. Only the first three fields are for a canvas to read."""

    name: str
    mimeType: str
    size: int
    sha256: str
    # ADK has saved the upload as the artifact with this name and version.
    artifact: NotRequired[str]
    version: NotRequired[int]
    # The attachment is only a link, and has no bytes.
    uri: NotRequired[str]


def describe(data: bytes, name: str | None, mime_type: str | None = None) -> File:
    """Returns the object for these bytes, or refuses them if they are too many."""
    name = base_name(name, mime_type)
    check_size(name, len(data))
    return File(
        name=name,
        mimeType=type_of(name, mime_type),
        size=len(data),
        sha256=sha256(data).hexdigest(),
    )


def base_name(name: str | None, mime_type: str | None) -> str:
    """Returns an upload's name without folders, or makes one if it has none."""
    last = PurePosixPath((name or "").replace("\\", "/")).name
    if last in ("", ".."):
        return "file" + (_TYPES.guess_extension(mime_type or "") or "")
    return last


def type_of(name: str, given: str | None = None) -> str:
    """Returns the MIME type that was given, or else that of the name's extension."""
    plain = (given or "").partition(";")[0].strip().lower()
    if plain and plain != UNKNOWN_TYPE:
        return plain
    return _TYPES.types_map[True].get(PurePosixPath(name).suffix.lower(), UNKNOWN_TYPE)


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Unusable(
            f"the file {name!r} is too large: it has {size:,} bytes, "
            f"and the limit is {MAX_FILE_BYTES // 1_000_000} MB"
        )


def is_file(value: Any) -> TypeGuard[File]:
    """Says whether the value has a file's shape. Its bytes may still not be found."""
    if not isinstance(value, Mapping):
        return False
    texts = (value.get(field) for field in ("name", "mimeType", "sha256"))
    if not all(isinstance(text, str) for text in texts):
        return False
    return bool(re.fullmatch("[0-9a-f]{64}", value["sha256"])) and "size" in value


def evaluated(expression: Callable[[State], Any], state: State) -> Any:
    """Evaluates an expression for files. `user_files[0]` fails if nothing is attached."""
    try:
        return expression(state)
    except IndexError:
        raise Unusable(
            "a file that it needs was not given: the list of files is too short"
        ) from None


def files_in(value: Any, what: str) -> list[File]:
    """Returns a file, or a list of them, as a list. Null is no file."""
    if value is None:
        return []
    items = list(value) if isinstance(value, list | tuple) else [value]
    for item in items:
        if not is_file(item):
            raise Unusable(
                f"{what} must be a file or a list of files, not {as_text(item)[:80]!r}: "
                "a file comes from `user_files`, or from an input of type `file`"
            )
    return cast(list[File], items)
