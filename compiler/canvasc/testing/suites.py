"""A suite is one scenario file with its canvas. `canvasc test` and pytest both run suites."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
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
    listed,
)
from ..compiler.diagnostics.located import LocatedDiagnostic, locate
from ..compiler.diagnostics.render import printable
from ..compiler.diagnostics.source import Source
from ..compiler.user_code.file_patterns import is_tool_folder
from ..errors import CannotRun, NoScenarios
from ..run.mock.offline import offline_process
from ..run.package.importing import ShimModules
from ..run.package.loaded import LoadedPackage
from ..service.building.package_folder import write_package
from ..service.files import (
    TEST_SUFFIX,
    CanvasFile,
    canvas_beside,
    scenarios_beside,
    shortened,
)
from ..service.scratch import ScratchFolder
from .assertions import Mismatch, as_path, mismatches
from .reading import Case, faults_in, read_cases
from .runner import run_scenario
from .target import Target
from .tracing import Trace

# A report cuts an expected or an actual value to this size.
_MOST_LINES, _MOST_COLUMNS = 40, 2000
_ADK_WARNINGS = r"\[EXPERIMENTAL\]|\w+Agent is deprecated|The `plugins`"


class Fault(NamedTuple):
    # The line in the scenario file that was not borne out.
    line: int
    mismatch: Mismatch


class Verdict(NamedTuple):
    """A verdict is the result of one scenario on one runtime."""

    case: Case
    runtime: str
    seconds: float
    faults: list[Fault]
    # The faults as text. It is empty if the scenario passed.
    report: str
    # Each turn has one, unless the workflow could not be loaded.
    traces: list[Trace]


def scenario_files(paths: Sequence[Path]) -> list[Path]:
    """Returns the files that these scenario files, canvases and folders stand for."""
    files = {file.resolve(): file for path in paths for file in _files_at(path)}
    if not files:
        raise NoScenarios(f"there is no NAME{TEST_SUFFIX} in {listed(map(str, paths))}")
    for file in files.values():
        if not file.is_file():
            raise NoScenarios(f"there is no {file}")
    return list(files.values())


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path if path.name.endswith(TEST_SUFFIX) else scenarios_beside(path)
        return
    for folder, folders, names in os.walk(path):
        # A package may have copies of scenario files among its data.
        if Path(folder) != path and is_tool_folder(Path(folder).name, folders + names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(TEST_SUFFIX):
                yield Path(folder, name)


class Suite:
    """Both files are checked as it is made. Close it to remove the package that it builds."""

    def __init__(self, path: Path, target_name: str | None = None) -> None:
        self.path = shortened(path)
        self.canvas = canvas_beside(self.path)
        self.cases: list[Case] = []
        # The errors of both files.
        self.diagnostics: list[LocatedDiagnostic] = []
        self._scratch: ScratchFolder | None = None
        # Each scenario imports the user's modules anew, but they all share the shim.
        self._shim: ShimModules = {}
        report: Report = []
        text = json_text.decode(CanvasFile(path).read(), report)
        self._source = Source(text)
        if not report:
            with collect_diagnostics() as report:
                named_canvas, self.cases = read_cases(text, report)
                if named_canvas:
                    self.canvas = Path(
                        os.path.normpath(self.path.parent / named_canvas)
                    )
        target = self._compile_canvas(target_name, report)
        with collect_diagnostics() as unknown_names:
            if target:
                for case in self.cases:
                    unknown_names.extend(faults_in(case, target))
        self.diagnostics += locate([*report, *unknown_names], text, str(self.path))
        # It is None if either file has errors.
        self.target = None if self.diagnostics else target

    def run(self, case: Case, runtime: str, allow_network: bool) -> Verdict:
        assert self.target
        began = perf_counter()
        try:
            network = nullcontext() if allow_network else offline_process()
            with network, warnings.catch_warnings():
                warnings.filterwarnings("ignore", _ADK_WARNINGS)
                folder = self._package_folder(self.target)
                run = run_scenario(
                    case,
                    self.target,
                    partial(LoadedPackage, folder, self._shim),
                    runtime,
                    not allow_network,
                    self.path.parent,
                )
            found, taken = mismatches(case, run, self.target)
            traces = [turn.trace for turn in run.turns]
        except CannotRun as failure:
            found, taken, traces = [Mismatch(case.path, failure.message)], None, []
        faults = [Fault(self.line_of(mismatch.path), mismatch) for mismatch in found]
        seconds, report = perf_counter() - began, self._report(faults, taken)
        return Verdict(case, runtime, seconds, faults, report, traces)

    def line_of(self, path: JsonPath) -> int:
        start, _ = self._source.span_of(Location(path))
        line, _ = self._source.line_at(start)
        return line

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()
        self._scratch, self._shim = None, {}

    def _compile_canvas(self, target_name: str | None, report: Report) -> Target | None:
        if not self.canvas.is_file():
            # A file without scenarios has another error, or may not be ours at all.
            if self.cases:
                message = f"there is no canvas `{self.canvas}`"
                hint = "put this file beside its canvas, or give that one's path in `canvas`"
                location = Location(("canvas",))
                report.append(Diagnostic(Code.INVALID_REF, message, location, hint))
            return None
        found, analysis = CanvasFile(self.canvas).check(target_name)
        self.diagnostics = [fault for fault in found if fault.severity == "error"]
        return Target(analysis) if analysis else None

    def _package_folder(self, target: Target) -> Path:
        if not self._scratch:
            self._scratch = ScratchFolder()
            write_package(target.package, self._scratch.path)
        return self._scratch.path / target.package.name

    def _report(self, faults: list[Fault], taken: list[str] | None) -> str:
        lines = []
        for line, mismatch in faults:
            lines.append(printable(f"{self.path}:{line}: {mismatch.what}"))
            lines += _quoted("expected:", mismatch.expected)
            lines += _quoted("actual:", mismatch.actual)
        if taken is not None and faults:
            path = printable(as_path(taken))
            lines.append(f"path taken: {path[:_MOST_COLUMNS]}")
        return "\n".join(lines)


def _quoted(heading: str, text: str) -> list[str]:
    """Returns the text's lines, with the heading before the first and a bar before the rest."""
    rows = text.splitlines()
    if len(rows) > _MOST_LINES:
        rows = [*rows[:_MOST_LINES], "..."]
    lines = []
    for row in rows:
        if len(row) > _MOST_COLUMNS:
            row = f"{row[:_MOST_COLUMNS]}..."
        lines.append(f"  {heading:>9} {printable(row)}".rstrip())
        heading = "|"
    return lines
