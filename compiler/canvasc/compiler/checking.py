"""The front half of the compiler: from a file's bytes to its diagnostics."""

import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import NamedTuple

from .analysis import Analysis, Source, analyse
from .canvas import json_text
from .canvas.model import Canvas, Node
from .canvas.reader import read_canvas, too_many_nodes
from .canvas.sizes import Sizes
from .diagnostics import (
    Code,
    Diagnostic,
    Location,
    Report,
    code_span,
    collect_diagnostics,
)
from .diagnostics.located import LocatedDiagnostic, locate
from .limits import MAX_BYTES, MAX_DEPTH, MAX_ERRORS, MAX_NODES
from .nodes.subflow import SubflowConfig
from .rules import RULES
from .user_code.data_files import ReadFile
from .user_code.file_patterns import ListFolder
from .user_code.modules import UserCode


class Checked(NamedTuple):
    diagnostics: list[LocatedDiagnostic]
    # None if there are errors.
    analysis: Analysis | None


def check_canvas(
    data: bytes,
    file_name: str,
    read_file: ReadFile,
    target: str | None = None,
    list_folder: ListFolder = lambda path: (),
    tolerated: Collection[Code] = (),
) -> Checked:
    """`read_file` and `list_folder` give what the canvas names, by its path from there.

    An error with a `tolerated` code is only a warning.
    """
    found, analysis = examine_canvas(
        data, file_name, read_file, target, list_folder, tolerated
    )
    return Checked(found, analysis if _has_no_errors(found) else None)


def examine_canvas(
    data: bytes,
    file_name: str,
    read_file: ReadFile,
    target: str | None = None,
    list_folder: ListFolder = lambda path: (),
    tolerated: Collection[Code] = (),
) -> tuple[list[LocatedDiagnostic], Analysis | None]:
    """For an editor: with as much of an analysis as the errors allow."""
    checker = _Checker(PurePath(file_name), read_file, list_folder, tolerated)
    analysis = checker.check(data, PurePath(file_name).name, target)
    found = [one for located in checker.found.values() for one in located]
    return found, analysis


def _has_no_errors(found: list[LocatedDiagnostic]) -> bool:
    return all(one.severity != "error" for one in found)


class _Checker:
    """A canvas and its subflows. Each file is checked once, however often it is used."""

    def __init__(
        self,
        file: PurePath,
        read_file: ReadFile,
        list_folder: ListFolder,
        tolerated: Collection[Code],
    ) -> None:
        self._file, self._read_file, self._tolerated = file, read_file, tolerated
        self._user_code = UserCode(read_file, list_folder)
        self.found: dict[str, list[LocatedDiagnostic]] = {}
        self._checked: dict[str, Analysis | None] = {}
        # The files that are being checked, each a subflow of the one before.
        self._open: list[str] = []
        self._nodes = self._bytes = self._errors = 0
        self._sizes = Sizes()
        # Once a file is over a limit, no further subflow is read.
        self._reads_on = True

    def check(self, data: bytes, path: str, target: str | None) -> Analysis | None:
        labels: Mapping[str, str] = {}
        analysis, is_subflow = None, bool(self._open)
        unreadable: Report = []
        text = json_text.decode(data, unreadable)
        self.found[path] = []
        self._bytes += len(data)
        with collect_diagnostics() as report:
            report.extend(unreadable)
            raw = None if report else json_text.parse(text, report)
            if not report and (canvas := read_canvas(raw, report)):
                labels = canvas.labels
                report.extend(self._sizes.excess_with([*canvas.nodes, *canvas.edges]))
                self._user_code.data.add(
                    path, canvas.settings.files, self._open, report
                )
                subflows = self._subflows_of(canvas, path, report)
                source = Source(text, path, is_subflow, self._user_code, subflows)
                analysis = analyse(canvas, source, target, report)
                for rule in RULES:
                    report.extend(rule.check(analysis))
        report = [
            fault._replace(severity="warning")
            if fault.code in self._tolerated
            else fault
            for fault in report
        ]
        name = self._file.parent / path if is_subflow else self._file
        self.found[path] = locate(report, text, str(name), labels)
        errors = [fault for fault in report if fault.severity == "error"]
        self._errors += len(errors)
        if self._errors > MAX_ERRORS or any(
            e.code is Code.LIMIT_EXCEEDED for e in errors
        ):
            self._reads_on = False
        return analysis

    def _subflows_of(
        self, canvas: Canvas, own_path: str, report: Report
    ) -> dict[Node, Analysis]:
        self._nodes += len(canvas.nodes)
        self._open.append(own_path)
        subflows, faults = {}, []
        for node in canvas.nodes:
            if not (isinstance(node.config, SubflowConfig) and node.config.canvas):
                continue
            location, written = (
                Location(node.field("canvas")),
                node.config.canvas.strip(),
            )
            folder = posixpath.dirname(own_path)
            path = posixpath.normpath(
                posixpath.join(folder, written.replace("\\", "/"))
            )
            if self._reads_on and path not in self._checked:
                faults.append(self._load(written, path, location))
            if analysis := self._checked.get(path):
                subflows[node] = analysis
        self._open.pop()
        report.extend(filter(None, faults))
        return subflows

    def _load(self, written: str, path: str, location: Location) -> Diagnostic | None:
        if re.match(r"[/\\~]|\w:", written) or not written.isprintable():
            hint = "give the file's path from this one's folder, so it builds anywhere"
            message = f"{code_span(written)} is not a relative path"
            return Diagnostic(Code.INVALID_REF, message, location, hint)
        if path in self._open:
            circle = " -> ".join(
                map(code_span, [*self._open[self._open.index(path) :], path])
            )
            hint = "to repeat it, put its nodes in a `loop` or a `map`"
            message = f"a canvas includes itself: {circle}"
            return Diagnostic(
                Code.CYCLE_DETECTED, message, location, hint, "closes the cycle"
            )
        if len(self._open) >= MAX_DEPTH:
            message = f"subflows are nested more than {MAX_DEPTH} levels deep"
            return Diagnostic(Code.LIMIT_EXCEEDED, message, location, "flatten them")
        if self._nodes > MAX_NODES:
            return too_many_nodes(location)
        if (data := self._read_file(path)) is None:
            message = f"there is no file {code_span(written)}"
            hint = "the path is from this canvas's folder"
            return Diagnostic(Code.INVALID_REF, message, location, hint)
        if self._bytes + len(data) > MAX_BYTES:
            self._reads_on = False
            message = (
                f"with this subflow the files are larger than {MAX_BYTES >> 20} MB"
            )
            hint = "move large data out of them, and pass it as an input"
            return Diagnostic(Code.LIMIT_EXCEEDED, message, location, hint)
        analysis = self.check(data, path, "workflow")
        self._checked[path] = analysis if _has_no_errors(self.found[path]) else None
        return None
