"""`canvasc check`: reports the faults of canvases, and writes nothing."""

import json
import sys
from pathlib import Path

import click

from ..service.canvas_search import canvases_named
from ..service.files import CanvasFile
from . import options
from .terminal import TerminalReporter, show_status


@click.command()
@options.canvases
@options.as_json
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--advice/--no-advice",
    "advises",
    default=True,
    help="Say where time or money can be saved. This never fails the check.",
)
@options.annotates
def check(
    canvases: tuple[Path, ...],
    as_json: bool,
    strict: bool,
    advises: bool,
    annotates: bool,
) -> None:
    """Report each canvas's faults. A CANVAS may be a folder or a glob."""
    if as_json and annotates:
        raise click.UsageError("--json prints nothing else: leave out --format.")
    with options.canvases_must_exist():
        files = [CanvasFile(path) for path in canvases_named(canvases)]
    all_pass, diagnostics, all_advice = True, [], []
    for file in files:
        found, analysis = file.check()
        passes = analysis is not None and not (strict and found)
        all_pass = all_pass and passes
        advice = file.advice(analysis) if analysis and advises else []
        if as_json:
            all_advice += [suggestion.as_json() for suggestion in advice]
            diagnostics += [diagnostic.as_json() for diagnostic in found]
            continue
        TerminalReporter(annotates).diagnostics(found + advice, file.name)
        if passes:
            show_status("Checked", file.name)
    if as_json:
        report = {"valid": all_pass, "diagnostics": diagnostics}
        if all_advice:
            report["advice"] = all_advice
        click.echo(json.dumps(report, indent=2))
    sys.exit(0 if all_pass else 1)
