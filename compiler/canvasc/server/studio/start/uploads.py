"""Imports files that the page has sent. They are converted in a scratch folder, which stands
for the canvas's, so that a failed import leaves nothing behind.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ....importers.adk import is_python_project
from ....importers.report import env_example
from ....service.files import replace_files
from ..documents import Document, Refused
from .new_canvas import files_read_by, fill, refuse_unless_new

_EXPORT_SUFFIXES = (".yml", ".yaml", ".json")
# An ADK project starts at the first of these files that it has.
_ADK_ENTRIES = ("root_agent.yaml", "agent.py")
# Files that come without a folder are put in this one, since ADK's Python is a package.
_FOLDER_OF_LOOSE_FILES = "imported_agent"
_TIMEOUT_SECONDS = 120


def import_upload(
    document: Document, files: Mapping[str, bytes], source: str | None, may_run: bool
) -> dict[str, Any]:
    """Imports the file `source`, and returns the importer's report.

    It returns a question instead if it cannot tell which file is the source, or if importing
    would run the source's code and the user has not allowed that.
    """
    refuse_unless_new(document)
    for name in files:
        _check_name(name)
    choices = [source] if source and source in files else _possible_sources([*files])
    if len(choices) > 1:
        return {"choices": choices}
    if is_python_project(choices[0]) and not may_run:
        return {"runsCodeOf": choices[0]}

    is_loose = any("/" not in name for name in files)
    prefix = f"{_FOLDER_OF_LOOSE_FILES}/" if is_loose else ""
    with tempfile.TemporaryDirectory(prefix="canvasc-import-") as scratch:
        canvas = Path(scratch).resolve() / document.path.name
        uploads = {canvas.parent / (prefix + name): files[name] for name in files}
        replace_files(uploads)
        variables = document.path.with_name(env_example.FILE_NAME)
        if variables.is_file():
            shutil.copyfile(variables, canvas.with_name(variables.name))
        report = _convert(prefix + choices[0], canvas)
        if "fault" in report:
            raise Refused(report["fault"].replace(prefix, ""))
        kept = [canvas.parent / name for name in report.pop("files")]
        kept += _project_files([*uploads], canvas)
        others = {p.relative_to(canvas.parent).as_posix(): p.read_bytes() for p in kept}
        fill(document, canvas.read_bytes(), others)
    written = {re.sub("/.*", "/", name) for name in others}
    return report | {"source": choices[0], "written": sorted(written)}


def _check_name(name: str) -> None:
    """A hidden file, such as `.env`, is refused too, so that no import copies one."""
    path = PureWindowsPath(name)
    is_hidden = any(part.startswith(".") for part in path.parts)
    if path.anchor or not path.name or is_hidden or not name.isprintable():
        raise Refused(f"{name!r} is not the name of a file that can be imported")


def _possible_sources(names: list[str]) -> list[str]:
    if len(names) == 1:
        return names
    for entry in _ADK_ENTRIES:
        found = [name for name in names if PurePosixPath(name).name == entry]
        if found:
            depth = min(name.count("/") for name in found)
            return sorted(name for name in found if name.count("/") == depth)
    exports = [n for n in names if n.lower().endswith((*_EXPORT_SUFFIXES, ".py"))]
    if not exports:
        raise Refused(
            "None of these files is a Dify app (.yml), a Flowise Agentflow (.json) "
            "or an ADK project (root_agent.yaml or agent.py)"
        )
    return sorted(exports)


def _project_files(uploads: list[Path], canvas: Path) -> list[Path]:
    """Returns an ADK project's code and data, if the canvas uses any of its files.

    What has been converted is left out, since the canvas replaces it and it may hold secrets.
    """
    read = set(files_read_by(canvas))
    if read.isdisjoint(uploads):
        return []
    return [p for p in uploads if p in read or p.suffix.lower() not in _EXPORT_SUFFIXES]


def _convert(source: str, canvas: Path) -> dict[str, Any]:
    """Runs the importer in a process of its own, since a project's Python may do anything."""
    program = [sys.executable, "-P", "-m", f"{__package__}.import_process"]
    with tempfile.TemporaryFile() as output:
        try:
            subprocess.run(
                [*program, source, canvas.name],
                cwd=canvas.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return {"fault": f"{source} was not read within {_TIMEOUT_SECONDS} seconds"}
        output.seek(0)
        text = output.read()
    if not text:
        return {"fault": f"{source} ended the import before it was read"}
    report: dict[str, Any] = json.loads(text)
    return report
