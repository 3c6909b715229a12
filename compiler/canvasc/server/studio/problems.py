"""Describes diagnostics for the page: where to mark them, and in words that fit its forms."""

import os
from pathlib import Path
from typing import Any

from ...compiler.analysis import Analysis
from ...compiler.canvas import json_text
from ...compiler.canvas.reader import read_canvas
from ...compiler.diagnostics import Code, JsonPath
from ...compiler.diagnostics.located import LocatedDiagnostic
from .documents import Document
from .wording import Wording

_ABOUT_IDS = (Code.DUPLICATE_NODE_ID, Code.INVALID_FIELD, Code.MISSING_FIELD)


def problems_of(
    document: Document, found: list[LocatedDiagnostic], analysis: Analysis | None
) -> list[dict[str, Any]]:
    if not found:
        return []
    wordings = {document.file.name: _wording_of(analysis)}
    problems = []
    for fault in found:
        if fault.json_file not in wordings:
            wordings[fault.json_file] = _wording_of_subflow(fault.json_file)
        message, hint = wordings[fault.json_file].of(fault)
        problem = fault.as_json() | {"message": message, "hint": hint, "subflow": None}
        first, *repeats = _places(fault, document)
        if fault.json_file != document.file.name:
            file = _from_canvas(fault.json_file, document)
            problem |= {
                "file": file,
                "subflow": {"file": file, "path": _path_of(fault)},
            }
            first, repeats = first | {"path": None}, []
        problems.append(problem | first | {"repeats": repeats})
    return problems


def _wording_of(analysis: Analysis | None) -> Wording:
    return Wording(analysis.canvas, analysis.written) if analysis else Wording(None)


def _wording_of_subflow(file: str) -> Wording:
    """A subflow with errors has no analysis, so only its labels are read."""
    text = Document(Path(file)).read().text
    return Wording(read_canvas(json_text.parse(text, []), []))


def _places(fault: LocatedDiagnostic, document: Document) -> list[dict[str, Any]]:
    """Returns each field that has the problem. One that has it twice gets two spans."""
    places: dict[JsonPath, dict[str, Any]] = {}
    for here in (fault, *fault.repeats):
        is_in_prompt = here.file != here.json_file
        place: dict[str, Any] = {
            "path": _path_of(here),
            "spans": [],
            "promptFile": _from_canvas(here.file, document) if is_in_prompt else None,
            "isOnName": here.on_name,
        }
        spans = places.setdefault(here.path, place)["spans"]
        if here.span:
            spans.append(here.span)
    return list(places.values())


def _path_of(fault: LocatedDiagnostic) -> JsonPath:
    """The compiler points at an id for a fault of the whole node, but that is not to be retyped."""
    is_at_id = fault.path[:1] == ("nodes",) and fault.path[2:] == ("id",)
    is_about_id = any(fault.code == code.value for code in _ABOUT_IDS)
    return fault.path[:2] if is_at_id and not is_about_id else fault.path


def _from_canvas(file: str, document: Document) -> str:
    return Path(os.path.relpath(file, document.path.parent)).as_posix()
