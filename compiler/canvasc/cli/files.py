"""Reading a canvas and the files beside it."""

import os
from pathlib import Path

from ..limits import MAX_BYTES


class CanvasFile:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        # Every file that the build looked for: it depends on those that are missing too.
        self.inputs = {path}

    def read(self) -> bytes:
        return _read(self.path)

    def read_beside(self, relative: str) -> bytes | None:
        path = self.path.parent / relative
        self.inputs.add(path)
        return _read(path) if os.path.isfile(path) else None


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        # One byte more than the limit is enough to refuse it.
        return file.read(MAX_BYTES + 1)
