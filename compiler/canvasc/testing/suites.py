"""One scenario file with its canvas, for `canvasc test` and for pytest."""

import os
import warnings
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from ..compiler.canvas import json_text
from ..compiler.diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    collect_diagnostics,
)
from ..compiler.diagnostics.located import LocatedDiagnostic, locate
from ..compiler.diagnostics.render import printable
from ..compiler.diagnostics.source import Source
from ..errors import CannotRun
from ..run.mock.offline import offline_process
from ..service.building.package_folder import carry_out, plan
from ..service.files import CanvasFile, canvas_beside, shortened
from .assertions import Mismatch, as_path, mismatches
from .reading import Case, faults_in, read_cases
from .runner import play
from .target import Target
from .tracing import Trace

_MOST_LINES, _WIDEST = 40, 2000


class Verdict(NamedTuple):
    case: Case
    runtime: str
    seconds: float
    # Each with its line in the scenario file.
    faults: list[tuple[int, Mismatch]]
    report: str
    trace: Trace | None


class Suite:
    def __init__(self, path: Path, target: str | None = None) -> None:
        report: Report = []
        self.path = shortened(path)
        self._scratch: TemporaryDirectory[str] | None = None
        text = json_text.decode(CanvasFile(path).read(), report)
        named, self.cases = "", list[Case]()
        if not report:
            with collect_diagnostics() as report:
                named, self.cases = read_cases(text, report)
        self._source = Source(text)
        self.canvas = (
            Path(os.path.normpath(self.path.parent / named))
            if named
            else canvas_beside(self.path)
        )
        self.diagnostics: list[LocatedDiagnostic] = []
        subject = None
        if not self.canvas.is_file():
            hint = (
                "put this file beside its canvas, or give that one's path in `canvas`"
            )
            message = f"there is no canvas `{self.canvas}`"
            report += [
                Diagnostic(Code.INVALID_REF, message, Location(("canvas",)), hint)
            ] * bool(self.cases)
        else:
            found, analysis = CanvasFile(self.canvas).check(target)
            self.diagnostics = [one for one in found if one.severity == "error"]
            subject = Target(analysis) if analysis else None
        with collect_diagnostics() as unknown_names:
            if subject:
                for case in self.cases:
                    unknown_names.extend(faults_in(case, subject))
        self.diagnostics += locate([*report, *unknown_names], text, str(self.path))
        # None if either file has errors.
        self.subject = None if self.diagnostics else subject

    def run(self, case: Case, runtime: str, allow_network: bool) -> Verdict:
        assert self.subject
        began, played = perf_counter(), None
        try:
            network = nullcontext() if allow_network else offline_process()
            with network, warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", r"\[EXPERIMENTAL\]|\w+Agent is deprecated|The `plugins`"
                )
                played = play(
                    case.scenario, self.subject, self._package(self.subject), runtime
                )
            found = mismatches(case, played, self.subject)
        except CannotRun as fault:
            found = [Mismatch((), fault.message)]
        faults = [(self.line_of((*case.path, *one.path)), one) for one in found]
        lines = [
            line
            for number, one in faults
            for line in _described(f"{self.path}:{number}", one)
        ]
        if played and faults:
            lines.append(
                f"path taken: {printable(as_path(played.result.path))[:_WIDEST]}"
            )
        return Verdict(
            case,
            runtime,
            perf_counter() - began,
            faults,
            "\n".join(lines),
            played and played.trace,
        )

    def line_of(self, path: JsonPath) -> int:
        return self._source.line_at(self._source.span_of(Location(path))[0])[0]

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()
        self._scratch = None

    def _package(self, subject: Target) -> Path:
        self._scratch = self._scratch or TemporaryDirectory(prefix="canvasc-")
        if not (folder := Path(self._scratch.name, subject.package.name)).exists():
            carry_out(plan(subject.package, folder), folder)
        return folder


def _described(place: str, mismatch: Mismatch) -> list[str]:
    lines = [printable(f"{place}: {mismatch.what}")]
    for heading, text in (
        ("expected:", mismatch.expected),
        ("actual:", mismatch.actual),
    ):
        rows = [
            printable(row[:_WIDEST]) + "..." * (len(row) > _WIDEST)
            for row in text.splitlines()
        ]
        rows[_MOST_LINES:] = ["..."] * bool(rows[_MOST_LINES:])
        lines += (
            f"  {'|' if index else heading:>9} {row}".rstrip()
            for index, row in enumerate(rows)
        )
    return lines
