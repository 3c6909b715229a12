"""`canvasc test`."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TextIO

import click

from ..compiler.diagnostics import listed
from ..compiler.diagnostics.render import printable
from ..compiler.user_code.file_patterns import is_tool_folder
from ..run.mock.offline import offline_command
from ..service.files import TEST_SUFFIX, replace_file, scenarios_beside
from ..testing.coverage import Coverage
from ..testing.junit import junit_xml
from ..testing.suites import Suite, Verdict
from .annotations import annotation, annotations_for
from .drawing import format_for, write_picture
from .results import results_apart
from .terminal import show_diagnostics, show_error, show_status


class Options(NamedTuple):
    runtimes: Sequence[str]
    target: str | None
    only: str
    fail_under: float
    graph: Path | None
    junit: Path | None
    annotates: bool
    allow_network: bool


def run_tests(paths: Sequence[Path], options: Options) -> int:
    files = list(
        {file.resolve(): file for path in paths for file in _files_at(path)}.values()
    )
    faults = [f"there is no {file}" for file in files if not file.is_file()]
    faults += [f"there is no NAME{TEST_SUFFIX} in {listed(map(str, paths))}"] * (
        not files
    )
    if faults:
        show_error(
            faults[0],
            "write its scenarios, or save one with `canvasc runs RUN_ID --save-test FILE`",
        )
        return 1
    for name in ("google_adk", "canvasc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    began, suites = perf_counter(), [Suite(file, options.target) for file in files]
    if options.graph and len({suite.canvas.resolve() for suite in suites}) > 1:
        raise click.UsageError("--graph draws one canvas: name it as the PATH.")
    network = nullcontext() if options.allow_network else offline_command()
    with results_apart(False, None) as results, network:
        report = _Report(results.stream, options)
        for suite in suites:
            with closing(suite):
                report.add(suite)
        return report.end(perf_counter() - began)


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path if path.name.endswith(TEST_SUFFIX) else scenarios_beside(path)
    for folder, folders, names in os.walk(path):
        # A package may have copies of scenario files among its data.
        if Path(folder) != path and is_tool_folder(Path(folder).name, folders + names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (
            Path(folder, name) for name in sorted(names) if name.endswith(TEST_SUFFIX)
        )


class _Report:
    def __init__(self, stream: TextIO, options: Options) -> None:
        self._stream, self._options = stream, options
        self._verdicts: dict[Suite, list[Verdict]] = {}
        self._coverages: dict[Path, Coverage] = {}

    def add(self, suite: Suite) -> None:
        options = self._options
        self._verdicts[suite] = []
        if not suite.subject:
            show_diagnostics(suite.diagnostics, suite.diagnostics[0].file)
            self._say(*annotations_for(suite.diagnostics) * options.annotates)
            return
        coverage = self._coverages.setdefault(suite.canvas, Coverage(suite.subject))
        for case in (
            case for case in suite.cases if options.only.lower() in case.name.lower()
        ):
            runtimes = (
                one
                for one in dict.fromkeys(case.scenario.runtimes)
                if one in options.runtimes
            )
            verdicts = [
                suite.run(case, runtime, options.allow_network) for runtime in runtimes
            ]
            self._verdicts[suite] += verdicts
            # A scenario that fails on any runtime vouches for nothing that it ran.
            if not any(verdict.faults for verdict in verdicts):
                for trace in filter(None, (verdict.trace for verdict in verdicts)):
                    coverage.add(trace)
            for report, alike in _by_report(verdicts).items():
                title = (
                    f"{case.name} ({', '.join(verdict.runtime for verdict in alike)})"
                )
                self._say(
                    printable(f"{'FAIL' if report else 'ok':4} {suite.path}: {title}")
                )
                self._say(*(f"     {line}" for line in report.splitlines()))
                if report and options.annotates:
                    self._say(
                        annotation(
                            "error",
                            report,
                            file=suite.path,
                            line=alike[0].faults[0][0],
                            title=title,
                        )
                    )

    def end(self, seconds: float) -> int:
        options, verdicts = (
            self._options,
            [v for some in self._verdicts.values() for v in some],
        )
        for canvas, coverage in self._coverages.items():
            self._say_coverage(canvas, coverage)
        covered, total = (
            sum(getattr(c, n) for c in self._coverages.values())
            for n in ("covered", "total")
        )
        failed, broken = (
            sum(bool(v.faults) for v in verdicts),
            sum(not s.subject for s in self._verdicts),
        )
        tally = [f"{len(verdicts) - failed} passed", f"{failed} failed"]
        tally += [f"{broken} file{'s' * (broken > 1)} with errors"] * bool(broken)
        self._say("", f"{', '.join(tally)}; coverage {_percent(covered, total)}")
        status = int(bool(failed or broken))
        if options.junit:
            replace_file(options.junit, junit_xml(self._verdicts))
        for coverage in self._coverages.values() if options.graph else ():
            status |= write_picture(
                coverage.picture(), format_for(options.graph), options.graph
            )
        if not (verdicts or broken):
            show_error("no scenario was run", "see to `-k` and `--runtime`")
            return 1
        if 100 * covered < options.fail_under * total:
            message = (
                f"coverage is {_percent(covered, total)}, under {options.fail_under:g}%"
            )
            show_error(message, "add a passing scenario for what is never taken")
            self._say(*[annotation("error", message)] * options.annotates)
            return 1
        show_status("Tested", f"in {seconds:.1f} s")
        return status

    def _say_coverage(self, canvas: Path, coverage: Coverage) -> None:
        nodes, ways = len(coverage.subject.leaves), len(coverage.subject.ways)
        counts = f"{nodes - len(coverage.missed_nodes)}/{nodes} nodes, {ways - len(coverage.missed_ways)}/{ways} branches"
        if canvas == next(iter(self._coverages)):
            self._say("")
        lines = [
            f"{_percent(coverage.covered, coverage.total):>4} {canvas}: {counts}",
            *(f"     never run: `{node}`" for node in coverage.missed_nodes),
            *(
                f"     never taken: `{way.node}` {way.name}"
                for way in coverage.missed_ways
            ),
        ]
        self._say(*map(printable, lines))

    def _say(self, *lines: str) -> None:
        self._stream.writelines(f"{line}\n" for line in lines)
        self._stream.flush()


def _by_report(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    return {
        one.report: [v for v in verdicts if v.report == one.report] for one in verdicts
    }


def _percent(covered: int, total: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * covered // total if total else 0}%"
