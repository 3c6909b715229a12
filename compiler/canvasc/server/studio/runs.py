"""A canvas's stored runs, and new ones, each in a process of its own."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from itertools import islice
from pathlib import Path
from subprocess import PIPE
from typing import Any

from ...bsp import Store
from ...bsp.journal import Step
from ...bsp.replay import ATTEMPT, PAUSED
from ...bsp.store import StoredRun
from ...run.metadata import RunMetadata
from ...service.stored_runs import heading_json, result_json, step_json
from .documents import Refused

_MOST_LISTED = 100
_LONGEST_LINE = 1 << 24
# A run goes on for as long as its process's standard input is open.
_lifelines: set[asyncio.StreamWriter] = set()


def runs_of(canvas: Path, store: Store) -> list[dict[str, Any]]:
    own = (run for run in store.runs() if _is_of(canvas, run))
    return [heading_json(run) for run in islice(own, _MOST_LISTED)]


def own_run(canvas: Path, store: Store, run_id: str) -> StoredRun:
    if not ((run := store.get(run_id)) and _is_of(canvas, run)):
        raise Refused(f"{canvas} has no run {run_id!r}")
    return run


def _is_of(canvas: Path, run: StoredRun) -> bool:
    options = RunMetadata.of(run).options
    return options is not None and Path(options.source).resolve() == canvas.resolve()


def details_of(run: StoredRun, store: Store, after: int) -> dict[str, Any]:
    """With the steps whose numbers are above `after`."""
    with store.read(run) as journal:
        summary, steps = journal.summary(), journal.steps(after)
    return {
        **(result_json(run.id, summary) if summary else {}),
        **heading_json(run),
        "steps": [one for step in steps if (one := _step(step, run))["node"]],
    }


def _step(step: Step, run: StoredRun) -> dict[str, Any]:
    """A failed attempt or a pause is stored with no label, but its calls name their node."""
    calls = [
        {"kind": kind, "name": name, "value": value}
        for _, kind, name, value in step.outcome.calls
    ]
    has_failed, has_paused = step.node.startswith(ATTEMPT), step.node.startswith(PAUSED)
    return step_json(step) | {
        "number": step.number,
        "node": calls[0]["name"]
        if calls and (has_failed or has_paused)
        else step.label,
        "hasPaused": has_paused,
        "hasFailed": has_failed,
        "within": (RunMetadata.of(run).subflow_steps or {}).get(
            step.node.removeprefix(ATTEMPT), []
        ),
        "calls": calls,
    }


async def events_of(request: dict[str, Any]) -> AsyncIterator[bytes]:
    """Carries out the request. The run is interrupted when nobody listens any more."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__package__}.run_process"),
        stdin=PIPE,
        stdout=PIPE,
        limit=_LONGEST_LINE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    _lifelines.add(process.stdin)
    try:
        process.stdin.write(json.dumps(request).encode() + b"\n")
        async for line in process.stdout:
            yield line
            if json.loads(line)["event"] == "ended":
                return
        error = f"the run's process ended with status {await process.wait()}"
        yield json.dumps({"event": "ended", "error": error}).encode() + b"\n"
    finally:
        _lifelines.remove(process.stdin)
        process.stdin.close()


def interrupt_runs() -> None:
    for lifeline in _lifelines:
        lifeline.close()
