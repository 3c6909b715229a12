"""Imports another tool's project as a canvas, checks it, and saves it if asked."""

import os
from pathlib import Path

from ..compiler import json_layout
from ..compiler.checking import Checked, check_canvas
from ..errors import CanvascError, FileInTheWay
from ..importers import CannotImport, ImportResult, import_source
from .files import CanvasFile, replace_file


def read_project(
    source: str, output: Path | None, force: bool = False
) -> tuple[ImportResult, Path]:
    """Returns the canvas, and the file that its references are right for.

    That is `output`, or else `NAME.json` in the current folder. Nothing is written.
    """
    # Reading a Python project runs its code, so a refusal had better come first.
    if output and not force:
        _check_is_free(output)
    try:
        result = import_source(source, output.parent if output else Path())
    except CannotImport as fault:
        raise CanvascError(*fault.args) from None
    return result, output or Path(f"{result.canvas['name']}.json")


def save_canvas(result: ImportResult, output: Path, force: bool) -> None:
    """Writes the canvas and the files that go with it, or none if one is in the way."""
    texts = {output.parent / name: text for name, text in result.files.items()}
    texts[output] = json_layout.dumps(result.canvas)
    if not force:
        for path in reversed(texts):
            _check_is_free(path)
    for path, text in texts.items():
        replace_file(path, text)


def check_imported(result: ImportResult, output: Path) -> Checked:
    """Checks the canvas as it is once it has been saved in `output`."""
    file = CanvasFile(output)

    def read_beside(name: str) -> bytes | None:
        if name in result.files:
            return result.files[name].encode()
        return file.read_beside(name)

    data = json_layout.dumps(result.canvas).encode()
    return check_canvas(data, file.name, read_beside, list_folder=file.list_beside)


def _check_is_free(path: Path) -> None:
    if os.path.lexists(path):
        raise FileInTheWay(f"{path} is there already")
