"""`canvasc eval`: runs variants of a workflow on rows of data, and compares their scores."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..bsp import Store
from ..errors import CanvascError
from ..testing.evaluation.options import EvaluationOptions
from ..testing.evaluation.preparing import prepared_evaluation
from ..testing.evaluation.reports.document import summary_json
from ..testing.evaluation.reports.text import summary_text
from ..testing.evaluation.running import problems_in
from . import options
from .progress import BatchProgress, run_interruptibly
from .run_output import RunOutput, run_output
from .terminal import TERMINAL, show_error, show_status


def _repeated(
    option: str, name: str, metavar: str, text: str, **more: Any
) -> Callable[..., Any]:
    return click.option(option, name, metavar=metavar, multiple=True, help=text, **more)


@click.command()
@options.sources
@click.option(
    "--data",
    metavar="FILE",
    type=options.DATA_FILE,
    required=True,
    help="The rows: CSV, TSV, Excel or JSON Lines.",
)
@_repeated(
    "--score",
    "scores",
    "NAME=EXPRESSION",
    "Such as 'right=output == row.expected'. It may also be scores.py:f or judge.json.",
    required=True,
)
@_repeated("--model", "models", "NAME", "Run each workflow with each of these models.")
@options.limit("--repeat", 1, "Run each variant so many times on each row.")
@_repeated("--fail-under", "thresholds", "NAME=VALUE", "Fail if a mean is lower.")
@click.option("--report", metavar="FILE", type=options.FILE, help="Write an HTML page.")
@click.option("--junit", metavar="FILE", type=options.FILE, help="Write JUnit XML.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.FILE,
    help="Write each run's result, as JSON Lines or as a .csv or .tsv file.",
)
@click.option("--no-cache", is_flag=True, help="Send every request to its model.")
@options.max_cost
@click.option(
    "--concurrency",
    metavar="N",
    type=options.CONCURRENCY,
    default=EvaluationOptions.concurrency,
    show_default=True,
    help="Runs, and model calls, at once.",
)
@options.inputs
@options.mock
@options.allow_network
@options.replies
@options.store
@options.as_json
def eval(repeat: int, no_cache: bool, store: Path, as_json: bool, **given: Any) -> None:
    """Score each workflow, with each model, on every row of a data file."""
    chosen = EvaluationOptions(repeats=repeat, uses_cache=not no_cache, **given)
    options.check_run_options("bsp", {}, chosen.mock, next(iter(chosen.models), None))
    with run_output() as printer:
        try:
            _evaluate(chosen, Store(store), as_json, printer)
        except CanvascError as failure:
            if as_json:
                document = {"variants": [], "error": failure.message}
                print(json.dumps(document, indent=2), file=printer.stream)
            raise


def _evaluate(
    chosen: EvaluationOptions, store: Store, as_json: bool, printer: RunOutput
) -> None:
    stream = printer.stream
    with (
        click.open_file(chosen.data, "rb") as data,
        prepared_evaluation(chosen, data, store, TERMINAL) as evaluation,
    ):
        progress = BatchProgress(str(chosen.data), evaluation.run_count, stream, "run")
        summary = run_interruptibly(evaluation.run(progress), "the evaluation")
        if progress.kept:
            show_status("Kept", f"{progress.kept:,} from an earlier start")
        progress.show_end()
        if as_json:
            print(json.dumps(summary_json(summary), indent=2), file=stream)
        else:
            width = shutil.get_terminal_size().columns if stream.isatty() else 80
            print(summary_text(summary, width), end="", file=stream)
    stream.flush()
    for problem in problems_in(summary):
        show_error(problem)
        printer.status = 1
