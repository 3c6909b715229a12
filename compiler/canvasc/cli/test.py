"""`canvasc test`: runs scenarios, and reports their verdicts and their coverage."""

import logging
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from time import perf_counter

import click

from ..errors import CanvascError
from ..run.mock.offline import offline_command
from ..service.files import replace_file
from . import options
from .graph import write_picture
from .terminal import TERMINAL, reserved_stdout, show_error, show_failure, show_status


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
    from ..testing.text_report import TextReport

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
        printer = TextReport(stream, annotates)
        for suite in suites:
            with closing(suite):
                if suite.diagnostics:
                    TERMINAL.diagnostics(suite.diagnostics, suite.diagnostics[0].file)
                    printer.annotate_errors(suite)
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
            message = printer.annotate_low_coverage(results, fail_under)
            show_error(message, "add a passing scenario for what is never taken")
            sys.exit(1)
    show_status("Tested", f"in {perf_counter() - began:.1f} s")
    sys.exit(status)
