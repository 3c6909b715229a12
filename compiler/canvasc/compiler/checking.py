"""The front half of the compiler, which takes a file's bytes to its diagnostics.

A canvas is parsed, its subflows are checked in the same way, it is analysed, and then
every rule is run on the analysis. Other files are reached only through the functions
that the caller passes in, so checking does no I/O of its own.
"""

import posixpath
import re
import shlex
from collections.abc import Collection, Mapping
from functools import partial
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

from .advice import advise
from .analysis import Analysis, Source, analyse
from .canvas import json_text
from .canvas.model import Canvas, Node
from .canvas.other_formats import other_format_of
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
from .single_node import matters_alone, only_node
from .user_code.data_files import ReadFile
from .user_code.file_patterns import ListFolder
from .user_code.modules import UserCode


class Checked(NamedTuple):
    diagnostics: list[LocatedDiagnostic]
    # This is None if there are errors.
    analysis: Analysis | None


def check_canvas(
    data: bytes,
    file_name: str,
    read_file: ReadFile,
    target: str | None = None,
    list_folder: ListFolder = lambda path: (),
    tolerated: Collection[Code] = (),
    node: str | None = None,
) -> Checked:
    """Returns the diagnostics of a canvas and its subflows, and a valid one's analysis.

    `read_file` and `list_folder` take paths that are relative to the canvas's folder. An
    error that has a `tolerated` code is only a warning. With the id or the label of a
    `node`, the canvas is cut down to that node: see `single_node`.
    """
    diagnostics, analysis = examine_canvas(
        data, file_name, read_file, target, list_folder, tolerated, node
    )
    return Checked(diagnostics, None if _has_errors(diagnostics) else analysis)


def examine_canvas(
    data: bytes,
    file_name: str,
    read_file: ReadFile,
    target: str | None = None,
    list_folder: ListFolder = lambda path: (),
    tolerated: Collection[Code] = (),
    node: str | None = None,
) -> tuple[list[LocatedDiagnostic], Analysis | None]:
    """Checks a canvas for an editor, which needs the analysis even if there are errors."""
    file = PurePath(file_name)
    checker = _Checker(file, read_file, list_folder, tolerated)
    analysis = checker.check(data, file.name, target, node)
    return list(chain.from_iterable(checker.diagnostics.values())), analysis


def advice_for(analysis: Analysis, file_name: str) -> list[LocatedDiagnostic]:
    """Returns the advice for a valid canvas. Its subflows get theirs when they are checked."""
    labels = analysis.canvas.labels
    return locate(advise(analysis), analysis.source.text, file_name, labels)


def _has_errors(diagnostics: list[LocatedDiagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


class _Checker:
    """This checks a canvas and its subflows, and each file once however often it is used.

    Every `path` is relative to the folder of the outermost canvas. The limits on size
    apply to all the files together.
    """

    def __init__(
        self,
        file: PurePath,
        read_file: ReadFile,
        list_folder: ListFolder,
        tolerated: Collection[Code],
    ) -> None:
        self._file, self._read_file, self._tolerated = file, read_file, tolerated
        self._user_code = UserCode(read_file, list_folder)
        self.diagnostics: dict[str, list[LocatedDiagnostic]] = {}
        # This has each subflow that has been checked, or None if it has errors.
        self._subflows: dict[str, Analysis | None] = {}
        # These files are being checked. Each is a subflow of the one before it.
        self._include_stack: list[str] = []
        self._node_count = self._byte_count = self._error_count = 0
        self._sizes = Sizes()
        # Once a limit has been exceeded, no further subflow is read.
        self._is_over_limit = False

    def check(
        self, data: bytes, path: str, target: str | None, node: str | None = None
    ) -> Analysis | None:
        """Records the diagnostics of one file, and returns its analysis if it parses."""
        is_subflow = bool(self._include_stack)
        shown_path = str(self._file.parent / path if is_subflow else self._file)
        # The entry is made now, so that a file's diagnostics come before its subflows'.
        self.diagnostics[path] = []
        self._byte_count += len(data)
        encoding_errors: Report = []
        text = json_text.decode(data, encoding_errors)
        labels: Mapping[str, str] = {}
        analysis = None
        # This block ends early if a limit is exceeded.
        with collect_diagnostics() as report:
            report.extend(_other_format_error(text, shown_path) or encoding_errors)
            if canvas := _parse(text, report):
                labels = canvas.labels
                if node is not None:
                    bare = Source(text, path, is_subflow, self._user_code, {})
                    canvas = only_node(canvas, node, bare, report)
                folder, parts = posixpath.dirname(path), canvas.nodes + canvas.edges
                text_of = partial(self._user_code.templates.text_of, folder=folder)
                report.extend(self._sizes.excess_with(parts, text_of))
                self._user_code.data.add(
                    path, canvas.settings.files, self._include_stack, report
                )
                subflows = self._check_subflows(canvas, path, report)
                source = Source(text, path, is_subflow, self._user_code, subflows)
                analysis = analyse(canvas, source, target, report)
                for rule in RULES:
                    report.extend(rule.check(analysis))
        if node is not None:
            report = [fault for fault in report if matters_alone(fault)]
        report = [self._soften_if_tolerated(fault) for fault in report]
        self.diagnostics[path] = locate(
            report, text, shown_path, labels, self._file.parent
        )
        self._count_errors(report)
        return analysis

    def _soften_if_tolerated(self, fault: Diagnostic) -> Diagnostic:
        if fault.code in self._tolerated:
            return fault._replace(severity="warning")
        return fault

    def _count_errors(self, report: Report) -> None:
        codes = [fault.code for fault in report if fault.severity == "error"]
        self._error_count += len(codes)
        if self._error_count > MAX_ERRORS or Code.LIMIT_EXCEEDED in codes:
            self._is_over_limit = True

    def _check_subflows(
        self, canvas: Canvas, own_path: str, report: Report
    ) -> dict[Node, Analysis]:
        """Returns the analysis for each `subflow` node whose canvas has no errors."""
        self._node_count += len(canvas.nodes)
        self._include_stack.append(own_path)
        folder = posixpath.dirname(own_path)
        subflows, faults = {}, []
        for node in canvas.nodes:
            if not (isinstance(node.config, SubflowConfig) and node.config.canvas):
                continue
            written = node.config.canvas.strip()
            path = posixpath.join(folder, written.replace("\\", "/"))
            path = posixpath.normpath(path)
            if not self._is_over_limit and path not in self._subflows:
                location = Location(node.field("canvas"))
                if fault := self._load_subflow(written, path, location):
                    faults.append(fault)
            if analysis := self._subflows.get(path):
                subflows[node] = analysis
        self._include_stack.pop()
        # Reporting can end this file's check, so it waits until the stack is restored.
        report.extend(faults)
        return subflows

    def _load_subflow(
        self, written: str, path: str, location: Location
    ) -> Diagnostic | None:
        """Reads and checks a subflow, or returns the reason why it cannot be read."""
        stack = self._include_stack
        if re.match(r"[/\\~]|\w:", written) or not written.isprintable():
            hint = "give the file's path from this one's folder, so it builds anywhere"
            message = f"{code_span(written)} is not a relative path"
            return Diagnostic(Code.INVALID_REF, message, location, hint)
        if path in stack:
            cycle = [*stack[stack.index(path) :], path]
            message = f"a canvas includes itself: {' -> '.join(map(code_span, cycle))}"
            hint = "to repeat it, put its nodes in a `loop` or a `map`"
            return Diagnostic(
                Code.CYCLE_DETECTED, message, location, hint, "closes the cycle"
            )
        if len(stack) >= MAX_DEPTH:
            message = f"subflows are nested more than {MAX_DEPTH} levels deep"
            return Diagnostic(Code.LIMIT_EXCEEDED, message, location, "flatten them")
        if self._node_count > MAX_NODES:
            return too_many_nodes(location)
        data = self._read_file(path)
        if data is None:
            message = f"there is no file {code_span(written)}"
            hint = "the path is from this canvas's folder"
            return Diagnostic(Code.INVALID_REF, message, location, hint)
        if self._byte_count + len(data) > MAX_BYTES:
            self._is_over_limit = True
            megabytes = MAX_BYTES // 2**20
            message = f"with this subflow the files are larger than {megabytes} MB"
            hint = "move large data out of them, and pass it as an input"
            return Diagnostic(Code.LIMIT_EXCEEDED, message, location, hint)
        analysis = self.check(data, path, "workflow")
        self._subflows[path] = None if _has_errors(self.diagnostics[path]) else analysis
        return None


def _other_format_error(text: str, path: str) -> Report:
    if not (other := other_format_of(text)):
        return []
    hint = "canvasc does not read that format"
    if other.can_be_imported:
        hint = f"import it first: {code_span(f'canvasc import {shlex.quote(path)}')}"
    message = f"this is {other.title}, not a canvas"
    return [Diagnostic(Code.NOT_A_CANVAS, message, Location(None), hint)]


def _parse(text: str, report: Report) -> Canvas | None:
    """Returns the canvas in a text, unless the text's encoding or its JSON is faulty."""
    if report:
        return None
    document = json_text.parse(text, report)
    return None if report else read_canvas(document, report)
