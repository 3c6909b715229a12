"""Writes the first content of a new canvas and the files beside it, and overwrites nothing."""

import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path

from ....compiler.diagnostics import listed
from ....importers.report import env_example
from ....service.files import CanvasFile, replace_files
from ..documents import Document, Refused

# Requests are answered in threads, and `fill` looks before it writes.
_filling = threading.Lock()


def files_read_by(canvas: Path) -> list[Path]:
    """Returns the other files that a build of the canvas reads."""
    file = CanvasFile(canvas)
    file.compile()
    paths = (Path(os.path.normpath(path)) for path in file.inputs if path != canvas)
    return [path for path in paths if path.is_file()]


def is_new(document: Document) -> bool:
    """Tells whether the file is missing, or holds nothing but a name."""
    on_disk = document.read()
    if on_disk.fault:
        return False
    return not any(
        v for field, v in json.loads(on_disk.text).items() if field != "name"
    )


def refuse_unless_new(document: Document) -> None:
    if not is_new(document):
        raise Refused(f"`{document.path}` is no longer empty, so it was left as it is")


def fill(document: Document, canvas: bytes, others: Mapping[str, bytes]) -> None:
    """Writes all the files or none. `others` has them by their paths from the canvas's folder."""
    contents = {document.path.parent / name: data for name, data in others.items()}
    if document.path in contents:
        raise Refused(
            f"Nothing was written, since it comes with a file that is also called "
            f"`{document.path.name}`. Give the new canvas another name"
        )
    with _filling:
        refuse_unless_new(document)
        needed = {p: data for p, data in contents.items() if not _holds(p, data)}
        # The list of environment variables is only ever added to.
        in_the_way = [
            os.path.relpath(path, document.path.parent)
            for path in needed
            if os.path.lexists(path) and path != _env_example_of(document)
        ]
        if in_the_way:
            raise Refused(
                f"Nothing was written, since that would overwrite {listed(in_the_way)}. "
                "Move what is in the way, or start in another folder"
            )
        replace_files(needed | {document.path: canvas})


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _env_example_of(document: Document) -> Path:
    return document.path.with_name(env_example.FILE_NAME)
