"""Imports another tool's project as a canvas, checks it, and saves it if asked."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..compiler import json_layout
from ..compiler.checking import Checked, check_canvas
from ..compiler.diagnostics import Code
from ..compiler.diagnostics.located import LocatedDiagnostic
from ..compiler.lower.module import lower
from ..compiler.user_code.file_patterns import Entry
from ..errors import CanvascError, FileInTheWay
from ..importers import CannotImport, ImportNote, import_source
from ..importers.report import env_example
from ..importers.result import Json
from .files import CanvasFile, replace_files
from .reporting import counted


@dataclass(frozen=True)
class Import:
    """An imported canvas, which has been checked as it will be once it is saved."""

    canvas: Json
    # The canvas's references are right for this file.
    path: Path
    # These texts belong beside the canvas, by their paths from its folder.
    files: dict[str, str]
    notes: tuple[ImportNote, ...]
    diagnostics: list[LocatedDiagnostic]
    # A real run needs these environment variables.
    variables: list[str]

    @property
    def errors(self) -> int:
        return sum(found.severity == "error" for found in self.diagnostics)

    @property
    def verdict(self) -> str:
        """Says in one line whether the workflow is ready to run."""
        if self.errors:
            return (
                f"Not ready to run: mend {counted(self.errors, 'error')} in the canvas"
            )
        is_open = any(found.code == Code.OPEN_WORK for found in self.diagnostics)
        # A mock run cannot do without a library, say, that such a note asks for.
        if any(note.kind == "to do" for note in self.notes):
            return "Not ready to run until what is listed above is done"
        if is_open:
            return "Not ready to run until what is listed above is done. You can try it with --mock"
        if self.variables:
            names = ", ".join(self.variables)
            return (
                f"Ready to run, with {names} set ({env_example.FILE_NAME} has the list)"
            )
        return "Ready to run"

    def save(self, force: bool) -> None:
        """Writes the canvas and the files that go with it, or none if one is in the way."""
        texts = {self.path.parent / name: text for name, text in self.files.items()}
        texts[self.path] = json_layout.dumps(self.canvas)
        for path in reversed(texts):
            # Nothing is lost of these: one is added to, and the other is empty.
            if not (force or path.name in (env_example.FILE_NAME, ".gitkeep")):
                _check_is_free(path)
        replace_files({path: text.encode() for path, text in texts.items()})


def read_project(source: str, output: Path | None, force: bool = False) -> Import:
    """Imports a project for the file `output`, or else `NAME.json`. Nothing is written."""
    if output and _is_same_file(output, source):
        message = f"{output} is the file that is being imported"
        raise CanvascError(message, "save the canvas under another name")
    # Reading a Python project runs its code, so a refusal had better come first.
    if output and not force:
        _check_is_free(output)
    try:
        result = import_source(source, output.parent if output else Path())
    except CannotImport as fault:
        raise CanvascError(*fault.args) from None
    path = output or Path(f"{result.canvas['name']}.json")
    if _is_same_file(path, source):
        path = path.with_suffix(".canvas.json")
    diagnostics, analysis = _check_unsaved(result.canvas, result.files, path)
    variables = dict(result.variables)
    for variable in lower(analysis).environment if analysis else ():
        if variable.is_required:
            variables.setdefault(variable.name, variable.description)
    files = result.files | _env_example(path.parent, variables)
    return Import(result.canvas, path, files, result.notes, diagnostics, [*variables])


def _check_unsaved(canvas: Json, files: Mapping[str, str], path: Path) -> Checked:
    file = CanvasFile(path)
    new_entries: dict[str, set[Entry]] = {}
    for name in files:
        *folders, last = name.split("/")
        new_entries.setdefault("/".join(folders), set()).add(Entry(last))
        for depth, folder in enumerate(folders):
            parent = "/".join(folders[:depth])
            new_entries.setdefault(parent, set()).add(Entry(folder, is_folder=True))

    def read_beside(name: str) -> bytes | None:
        name = posixpath.normpath(name)
        return files[name].encode() if name in files else file.read_beside(name)

    def list_beside(folder: str) -> list[Entry]:
        return sorted({*file.list_beside(folder), *new_entries.get(folder, ())})

    data = json_layout.dumps(canvas).encode()
    return check_canvas(data, file.name, read_beside, list_folder=list_beside)


def _env_example(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the file by its name, unless the folder's own has every variable already."""
    file = folder / env_example.FILE_NAME
    try:
        old = file.read_bytes().decode() if file.is_file() else ""
    except UnicodeDecodeError:
        raise CanvascError(f"{file} is not UTF-8 text", "save it as UTF-8") from None
    new = env_example.with_variables(old, variables)
    return {file.name: new} if new != old else {}


def _is_same_file(path: Path, source: str) -> bool:
    return os.path.isfile(path) and os.path.isfile(source) and path.samefile(source)


def _check_is_free(path: Path) -> None:
    if os.path.lexists(path):
        raise FileInTheWay(f"{path} is there already")
