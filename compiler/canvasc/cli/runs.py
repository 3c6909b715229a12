"""`canvasc runs`: lists the stored runs, or shows, draws or saves one of them."""

import asyncio
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ..bsp import Store, StoreError
from ..compiler.diagnostics.render import printable
from ..errors import CanvascError
from ..service import stored_runs
from ..service.files import TEST_SUFFIX, shortened
from . import options
from .graph import write_picture
from .terminal import TERMINAL, preview, show_error, show_failure, show_status

_Json = dict[str, Any]


@click.command()
@click.argument("run_id", required=False)
@click.option(
    "--graph",
    "format_",
    type=options.PICTURE_FORMAT,
    is_flag=False,
    flag_value="mermaid",
    help="Draw the canvas, with the path that the run took.",
)
@click.option(
    "--save-test",
    "test_file",
    metavar="FILE",
    type=options.FILE,
    help="Add the run to FILE, a NAME.test.json, as a scenario.",
)
@options.store
@options.as_json
def runs(
    run_id: str | None,
    format_: str | None,
    test_file: Path | None,
    store: Path,
    as_json: bool,
) -> None:
    """List the stored runs, or show one step by step."""
    if test_file and (as_json or format_ or not run_id):
        raise click.UsageError("--save-test takes a RUN_ID, and no --json or --graph.")
    if test_file and not test_file.name.endswith(TEST_SUFFIX):
        message = f"its name must end in {TEST_SUFFIX}"
        raise click.BadParameter(message, param_hint="--save-test")
    if format_ and (as_json or not run_id):
        raise click.UsageError("--graph takes a RUN_ID, and no --json.")
    opened = Store(store)
    try:
        if not run_id:
            _show_all(opened, as_json)
        elif test_file:
            _save_test(opened, run_id, test_file)
        elif format_:
            picture = stored_runs.picture_of_run(opened, opened.find(run_id))
            sys.exit(write_picture(picture, format_, None))
        else:
            _show_run(opened, run_id, as_json)
    except CanvascError as failure:
        show_failure(failure)
        sys.exit(1)
    except StoreError as error:
        show_error(str(error))
        if as_json:
            _print_json({"error": str(error)})
        sys.exit(1)


def _show_all(store: Store, as_json: bool) -> None:
    found = asyncio.run(stored_runs.list_runs(store, TERMINAL))
    headings = [stored_runs.heading_json(run) for run in found]
    if as_json:
        _print_json({"runs": headings})
    elif headings:
        _print_runs(headings)
    else:
        show_status("No runs", f"in {shortened(store.folder)}")


def _print_runs(headings: list[_Json]) -> None:
    rows = [["RUN", "STATUS", "STARTED", "WORKFLOW", "MESSAGE"]]
    for run in headings:
        started, workflow = (
            _local_time(run["startedAt"]),
            Path(run["source"] or "").name,
        )
        message = preview(run["message"], 40)
        rows.append([run["runId"], run["status"], started, workflow, message])
    _print_table(rows)


def _show_run(store: Store, run_id: str, as_json: bool) -> None:
    found = asyncio.run(stored_runs.find_run(store, run_id, TERMINAL))
    run = stored_runs.run_json(store, found)
    if as_json:
        _print_json(run)
        return
    started = _local_time(run["startedAt"])
    click.echo(f"{printable(run_id)}: {run['status']}, started {started}")
    _print_facts(workflow=run["source"], message=run["message"])
    rows = [["STEP", "NODE", "SECONDS", "TOKENS", "WROTE", "RESULT"]]
    for number, step in enumerate(run["steps"], 1):
        seconds, tokens = f"{step['seconds']:.2f}", str(step["tokens"] or "")
        keys, result = (
            preview(", ".join(step["writes"]), 30),
            preview(step["result"], 50),
        )
        rows.append([str(number), step["node"], seconds, tokens, keys, result])
    click.echo()
    _print_table(rows)
    click.echo()
    _print_facts(output=run["output"], error=run["error"])
    for question in run.get("questions", ()):
        _print_facts(question=question["prompt"])


def _save_test(store: Store, run_id: str, file: Path) -> None:
    from ..testing.saving import save_scenario

    name = save_scenario(store, run_id, file)
    advice = "It has the run's own texts: read it before you commit it"
    show_status("Saved", f"`{name}` in {file}. {advice}")


def _print_json(document: _Json) -> None:
    click.echo(json.dumps(document, indent=2))


def _print_facts(**facts: Any) -> None:
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name}: {preview(value, 400)}")


def _print_table(rows: list[list[str]]) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
