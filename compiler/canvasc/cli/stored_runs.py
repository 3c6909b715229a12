"""`canvasc runs`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from ..bsp import Store, StoreError
from ..bsp.journal import Step, Summary
from ..bsp.store import StoredRun
from ..compiler.diagnostics.render import printable
from ..errors import CannotRun
from ..run.metadata import RunMetadata
from .environment import read_environment, require_temporal
from .results import as_document
from .terminal import preview, show_error, show_remark, show_status


def show_runs(run_id: str | None, folder: Path, as_json: bool) -> int:
    store = Store(folder)
    try:
        document = (
            _one(store, run_id)
            if run_id
            else {"runs": [*map(heading_of, up_to_date(store, store.runs()))]}
        )
    except StoreError as fault:
        show_error(str(fault))
        if as_json:
            click.echo(json.dumps({"error": str(fault)}, indent=2))
        return 1
    if as_json:
        click.echo(json.dumps(document, indent=2))
    elif run_id:
        _print_one(document)
    elif document["runs"]:
        _print_list(document["runs"])
    else:
        show_status("No runs", f"in {folder}")
    return 0


def up_to_date(store: Store, runs: list[StoredRun]) -> list[StoredRun]:
    """A run on Temporal goes on while no command follows it."""
    unattended = [
        run
        for run in runs
        if RunMetadata.of(run).temporal_server and run.status in ("stopped", "waiting")
    ]
    if not unattended:
        return runs
    try:
        require_temporal()
        from ..run.temporal.history import catch_up

        if options := RunMetadata.of(unattended[0]).options:
            read_environment(Path(options.source))
        fresh = {run.id: run for run in catch_up(store, unattended)}
    except CannotRun as fault:
        show_remark(
            "warning",
            "canvasc",
            f"{fault.message}, so its runs are as they were last seen",
        )
        return runs
    return [fresh.get(run.id, run) for run in runs]


def heading_of(run: StoredRun) -> dict[str, Any]:
    metadata = RunMetadata.of(run)
    job = metadata.options
    return {
        "runId": run.id,
        "status": run.status,
        "startedAt": datetime.fromtimestamp(run.started_at, UTC).isoformat(
            timespec="seconds"
        ),
        "source": job.source if job else None,
        "runtime": job.runtime if job else "bsp",
        "message": metadata.message,
    }


def _one(store: Store, run_id: str) -> dict[str, Any]:
    (run,) = up_to_date(store, [store.find(run_id)])
    with store.read(run) as journal:
        steps = [step for step in journal.steps() if step.label]
        summary = journal.summary() or Summary(
            None, {}, [str(s.label) for s in steps], None
        )
    return (
        as_document(run.id, summary)
        | heading_of(run)
        | {"steps": [*map(step_as_json, steps)]}
    )


def step_as_json(step: Step) -> dict[str, Any]:
    return {
        "node": step.label,
        "seconds": round(step.seconds, 3),
        "tokens": step.outcome.tokens,
        "writes": dict(step.outcome.writes),
        "result": step.outcome.result,
    }


def _print_list(runs: list[dict[str, Any]]) -> None:
    rows = [
        [
            *(run["runId"], run["status"], _local(run["startedAt"])),
            *(Path(run["source"] or "").name, preview(run["message"], 40)),
        ]
        for run in runs
    ]
    _print_table(["RUN", "STATUS", "STARTED", "WORKFLOW", "MESSAGE"], rows)


def _print_one(run: dict[str, Any]) -> None:
    click.echo(
        f"{printable(run['runId'])}: {run['status']}, started {_local(run['startedAt'])}"
    )
    _print_facts(workflow=run["source"], message=run["message"])
    rows = [
        [
            *(
                str(number),
                step["node"],
                f"{step['seconds']:.2f}",
                str(step["tokens"] or ""),
            ),
            preview(", ".join(step["writes"]), 30),
            preview(step["result"], 50),
        ]
        for number, step in enumerate(run["steps"], 1)
    ]
    click.echo()
    _print_table(["STEP", "NODE", "SECONDS", "TOKENS", "WROTE", "RESULT"], rows)
    click.echo()
    _print_facts(output=run["output"], error=run["error"])
    for question in run.get("questions", ()):
        _print_facts(question=question["prompt"])


def _print_facts(**facts: Any) -> None:
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name}: {preview(value, 400)}")


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    table = [header, *([*map(printable, row)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _local(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
