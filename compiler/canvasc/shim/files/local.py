"""Reads the files that whoever starts a run has named by their paths.

Only a `Path` is ever opened. Text is not, so no request over HTTP and no reply of a model
can name a file on this machine.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from google.genai.types import Blob, Content, Part

from ..core.errors import Unusable
from .objects import MAX_FILE_BYTES, check_size, type_of
from .storage import bytes_in
from .uploads import file_in


def check_path(path: Path) -> None:
    """Refuses a file that is missing or too large, without reading it."""
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if path.is_dir():
        raise Unusable(f"{str(path)!r} is a folder: name the files in it")
    check_size(path.name, size)


def part_from(path: Path) -> Part:
    check_path(path)
    try:
        with path.open("rb") as file:
            # A pipe does not tell its size beforehand.
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise _unreadable(path, error) from None
    check_size(path.name, len(data))
    name = path.name.encode(errors="replace").decode()
    return Part(inline_data=Blob(data=data, mime_type=type_of(name), display_name=name))


def message_with(message: str | Content, paths: Iterable[Path]) -> Content:
    """Returns the user's message with these files attached."""
    files = [part_from(path) for path in paths]
    if isinstance(message, Content):
        return message.model_copy(update={"parts": [*(message.parts or ()), *files]})
    text = [Part(text=message)] if message or not files else []
    return Content(role="user", parts=[*text, *files])


def file_inputs_in(declared: Mapping[str, Any]) -> dict[str, str]:
    """Returns the type of each declared input that takes files, by its key."""
    types = {key: spec.type for key, spec in declared.items()}
    return {key: type_ for key, type_ in types.items() if type_ in ("file", "files")}


def with_file_objects(
    inputs: Mapping[str, Any], keys: Iterable[str]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Makes a file of each Path or Part in the inputs that have these keys.

    It returns the inputs, and the bytes that have to be saved, by their SHA-256.
    """
    contents: dict[str, bytes] = {}

    def as_file(value: Any) -> Any:
        if not is_given_file(value):
            return value
        part = part_from(value) if isinstance(value, Path) else value
        file = file_in(part)
        if part.inline_data:
            contents[file["sha256"]] = bytes_in(part)
        return file

    files = {key: for_each(inputs[key], as_file) for key in keys if key in inputs}
    return {**inputs, **files}, contents


def for_each(value: Any, change: Callable[[Any], Any]) -> Any:
    """Changes the value of a file input, or each item if it is a list."""
    if isinstance(value, list | tuple):
        return [change(item) for item in value]
    return change(value)


def is_given_file(value: Any) -> bool:
    return isinstance(value, Path | Part)


def _unreadable(path: Path, error: Exception) -> Unusable:
    cause = getattr(error, "strerror", None) or error
    return Unusable(f"cannot read the file {str(path)!r}: {cause}")
