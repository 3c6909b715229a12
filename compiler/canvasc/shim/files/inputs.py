"""The inputs of the types `file` and `files`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.inputs import Input
from .objects import File, is_file


@dataclass(frozen=True)
class FileInput(Input):
    """Its type is "file" or "files". In the state it holds file objects, and no paths."""

    def fault_in_value(self, key: str, value: Any) -> str | None:
        items = value if self.type == "files" else [value]
        if isinstance(items, list | tuple) and all(map(is_file, items)):
            return None
        if self.type == "file" and isinstance(value, list | tuple):
            return f"the input `{key}` takes one file, and not a list of {len(value)}"
        kind = "a list of files" if self.type == "files" else "a file"
        return (
            f"the input `{key}` must be {kind}, not {repr(value)[:80]}: give the name "
            "of a file that is attached to the message, or in Python a `pathlib.Path`"
        )


def paths_from(texts: list[str], type_name: str) -> Any:
    """Reads each `--input KEY=PATH` of one file input."""
    paths = [Path(text) for text in texts]
    return paths[0] if type_name == "file" and len(paths) == 1 else paths


def with_attachments(value: Any, files: list[File]) -> Any:
    """Replaces the name of an attachment, or each in a list, with the file."""
    if isinstance(value, list):
        return [with_attachments(item, files) for item in value]
    by_name: Mapping[str, File] = {file["name"]: file for file in files}
    return by_name.get(value, value) if isinstance(value, str) else value
