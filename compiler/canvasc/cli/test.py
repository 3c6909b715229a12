"""`canvasc test`: runs scenarios, and reports their verdicts and their coverage."""

import logging
import sys
from collections import defaultdict
from collections.abc import Sized
from contextlib import closing, nullcontext
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, TextIO

import click

from ..compiler.diagnostics.render import printable
from ..errors import CanvascError
from ..run.mock.offline import offline_command
from ..service.annotations import annotation, annotations_for
from ..service.files import replace_file
from ..service.reporting import counted
from . import options
from .graph import write_picture
from .terminal import TERMINAL, reserved_stdout, show_error, show_failure, show_status

if TYPE_CHECKING:
    from ..testing.results import Results
    from ..testing.suites import Suite, Verdict


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.EXISTING_PATH)
@click.option(
    "--runtime",
    "runtimes",
    type=click.Choice(["bsp", "adk"]),
    multiple=True,
    help="By default both.",
)
@options.target
@click.option(
    "-k",
    "name_part",
    metavar="TEXT",
    default="",
    help="Only the scenarios whose names have TEXT in them.",
)
@click.option(
    "--fail-under",
    metavar="PERCENT",
    type=click.FloatRange(0, 100),
    default=0,
    help="Fail if coverage is lower.",
)
@click.option(
    "--graph",
    metavar="FILE",
    type=options.FILE,
    help="Draw the canvas, with what was never taken marked.",
)
@click.option(
    "--junit",
    "--junit-xml",
    "junit",
    metavar="FILE",
    type=options.FILE,
    help="Write a JUnit XML report.",
)
@options.annotates
@options.allow_network
def test(
    paths: tuple[Path, ...],
    runtimes: tuple[str, ...],
    target: str | None,
    name_part: str,
    fail_under: float,
    graph: Path | None,
    junit: Path | None,
    annotates: bool,
    allow_network: bool,
) -> None:
    """Run the scenarios in NAME.test.json files, with no key or network.

    A PATH is such a file, its canvas, or a folder to search. By default it is this folder.
    """
    for report in (graph, junit):
        if report and report.suffix.lower() == ".json":
            raise click.UsageError(
                f"{report} would be overwritten: give the report a name of its own."
            )
    from ..testing.junit import junit_xml
    from ..testing.results import Results
    from ..testing.suites import Suite, scenario_files

    try:
        files = scenario_files(paths or [Path()])
    except CanvascError as failure:
        show_failure(failure)
        sys.exit(1)
    for name in ("google_adk", "canvasc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    began, suites = perf_counter(), [Suite(file, target) for file in files]
    if graph and len({suite.canvas.resolve() for suite in suites}) > 1:
        raise click.UsageError("--graph draws one canvas: name it as the PATH.")
    results = Results(runtimes or ("bsp", "adk"), name_part, allow_network)
    network = nullcontext() if allow_network else offline_command()
    with reserved_stdout() as stream, network:
        printer = _Printer(stream, annotates)
        for suite in suites:
            with closing(suite):
                printer.show_errors(suite)
                for verdicts in results.run(suite):
                    printer.show_case(suite, verdicts)
        printer.show_totals(results)
        status = 1 if results.failed or results.broken_files else 0
        if junit:
            replace_file(junit, junit_xml(results.verdicts))
        if graph:
            for coverage in results.coverages.values():
                status |= write_picture(coverage.picture(), None, graph)
        if not (results.passed or results.failed or results.broken_files):
            show_error("no scenario was run", "see to `-k` and `--runtime`")
            sys.exit(1)
        if 100 * results.covered < fail_under * results.total:
            printer.show_low_coverage(results, fail_under)
            sys.exit(1)
    show_status("Tested", f"in {perf_counter() - began:.1f} s")
    sys.exit(status)


class _Printer:
    def __init__(self, stream: TextIO, annotates: bool) -> None:
        self._stream, self._annotates = stream, annotates

    def show_errors(self, suite: "Suite") -> None:
        if suite.diagnostics:
            TERMINAL.diagnostics(suite.diagnostics, suite.diagnostics[0].file)
            if self._annotates:
                self._print(*annotations_for(suite.diagnostics))

    def show_case(self, suite: "Suite", verdicts: list["Verdict"]) -> None:
        """Runtimes that have the same to report share one entry."""
        by_report = defaultdict(list)
        for verdict in verdicts:
            by_report[verdict.report].append(verdict)
        for report, alike in by_report.items():
            runtimes = ", ".join(verdict.runtime for verdict in alike)
            title = f"{alike[0].case.name} ({runtimes})"
            self._print(
                printable(f"{'FAIL' if report else 'ok':4} {suite.path}: {title}")
            )
            self._print(*(f"     {line}" for line in report.splitlines()))
            if report and self._annotates:
                place = {"file": suite.path, "line": alike[0].faults[0].line}
                self._print(annotation("error", report, **place, title=title))

    def show_totals(self, results: "Results") -> None:
        if results.coverages:
            self._print("")
        for canvas, coverage in results.coverages.items():
            nodes = _fraction(coverage.target.leaves, coverage.missed_nodes)
            branches = _fraction(coverage.target.branches, coverage.missed_branches)
            percent = _percent(coverage.covered, coverage.total)
            lines = [f"{percent:>4} {canvas}: {nodes} nodes, {branches} branches"]
            for node in coverage.missed_nodes:
                lines.append(f"     never run: `{node}`")
            for branch in coverage.missed_branches:
                lines.append(f"     never taken: `{branch.node}` {branch.name}")
            self._print(*map(printable, lines))
        totals = f"{results.passed} passed, {results.failed} failed"
        if results.broken_files:
            totals += f", {counted(results.broken_files, 'file')} with errors"
        self._print(
            "", f"{totals}; coverage {_percent(results.covered, results.total)}"
        )

    def show_low_coverage(self, results: "Results", least: float) -> None:
        percent = _percent(results.covered, results.total)
        message = f"coverage is {percent}, under {least:g}%"
        show_error(message, "add a passing scenario for what is never taken")
        if self._annotates:
            self._print(annotation("error", message))

    def _print(self, *lines: str) -> None:
        self._stream.writelines(f"{line}\n" for line in lines)
        self._stream.flush()


def _fraction(wanted: Sized, missed: Sized) -> str:
    return f"{len(wanted) - len(missed)}/{len(wanted)}"


def _percent(covered: int, total: int) -> str:
    """Rounds down, so that 100% means all."""
    return f"{100 * covered // total if total else 0}%"
