"""Reads the files that a caller gives to a run: attachments, and the values of file inputs.

Only a `pathlib.Path` is opened. A front end that trusts its text to name files, as the
command line does, makes paths of it first.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.adk.workflow import BaseNode
from google.genai.types import Content

from ..errors import UnusableFile
from ..shim.core.errors import Unusable
from ..shim.files import local
from ..shim.files.objects import describe
from .package.protocol import turn_of


def file_inputs_of(root: BaseNode) -> dict[str, str]:
    """Returns the type of each file input, which is "file" or "files", by its key."""
    turn = turn_of(root)
    return local.file_inputs_in(turn.inputs) if turn else {}


def message_with(message: str | Content, files: Iterable[Path | str]) -> str | Content:
    """Returns the message with these files attached."""
    if isinstance(files, str | Path):
        raise TypeError("`files` takes a list of paths")
    if not (paths := [Path(file) for file in files]):
        return message
    with _as_refusal():
        return local.message_with(message, paths)


def read_inputs(
    inputs: Mapping[str, Any], root: BaseNode
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the inputs as the state has them, and their files' bytes by SHA-256."""
    with _as_refusal():
        return local.with_file_objects(inputs, file_inputs_of(root))


def with_paths(
    inputs: Mapping[str, Any], file_inputs: Mapping[str, str], folder: Path
) -> dict[str, Any]:
    """Takes the text in each file input of a batch or a scenario as a path from `folder`."""

    def as_path(value: Any) -> Any:
        return folder / value if isinstance(value, str) else value

    result = dict(inputs)
    for key in file_inputs.keys() & inputs.keys():
        value = inputs[key]
        if file_inputs[key] == "files" and isinstance(value, str):
            value = [value]
        result[key] = local.for_each(value, as_path)
    return result


def without_reading(inputs: Mapping[str, Any], root: BaseNode) -> dict[str, Any]:
    """Returns the inputs with an empty file for each path, so that they can be checked."""

    def checked(value: Any) -> Any:
        if isinstance(value, Path):
            local.check_path(value)
        return describe(b"", "") if local.is_given_file(value) else value

    keys = file_inputs_of(root).keys() & inputs.keys()
    with _as_refusal():
        return {**inputs, **{key: local.for_each(inputs[key], checked) for key in keys}}


def paths_in(inputs: Mapping[str, Any]) -> Iterator[Path]:
    for value in inputs.values():
        items = value if isinstance(value, list) else [value]
        yield from (item for item in items if isinstance(item, Path))


def check_paths(paths: Iterable[Path]) -> None:
    with _as_refusal():
        for path in paths:
            local.check_path(path)


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise UnusableFile(str(error)) from None
