"""Lists a canvas's stored runs for the page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...bsp import Store
from ...bsp.journal import Step
from ...bsp.replay import ATTEMPT, PAUSED
from ...bsp.store import StoredRun
from ...run.metadata import RunMetadata
from ...service.stored_runs import heading_json, result_json, step_json
from .documents import Refused


def runs_of(canvas: Path, store: Store) -> list[StoredRun]:
    return [run for run in store.runs() if _is_of(canvas, run)]


def own_run(canvas: Path, store: Store, run_id: str) -> StoredRun:
    if not ((run := store.get(run_id)) and _is_of(canvas, run)):
        raise Refused(f"{canvas} has no run {run_id!r}")
    return run


def _is_of(canvas: Path, run: StoredRun) -> bool:
    options = RunMetadata.of(run).options
    return options is not None and Path(options.source).resolve() == canvas.resolve()


def details_of(run: StoredRun, store: Store, after: int) -> dict[str, Any]:
    """Describes the run, with those of its steps whose numbers are above `after`."""
    with store.read(run) as journal:
        summary, steps = journal.summary(), journal.steps(after)
    subflow_steps = RunMetadata.of(run).subflow_steps or {}
    described = [_step_json(step, subflow_steps) for step in steps]
    return {
        **(result_json(run.id, summary) if summary else {}),
        **heading_json(run),
        "steps": [step for step in described if step["node"]],
    }


def _step_json(step: Step, subflow_steps: Mapping[str, list[str]]) -> dict[str, Any]:
    calls = [
        {"kind": kind, "name": name, "value": value}
        for _, kind, name, value in step.outcome.calls
    ]
    has_failed, has_paused = step.node.startswith(ATTEMPT), step.node.startswith(PAUSED)
    node = step.label
    # A failed attempt or a pause is stored with no label, but its calls name their node.
    if calls and (has_failed or has_paused):
        node = calls[0]["name"]
    return step_json(step) | {
        "number": step.number,
        "node": node,
        "hasPaused": has_paused,
        "hasFailed": has_failed,
        "within": subflow_steps.get(step.node.removeprefix(ATTEMPT), []),
        "calls": calls,
    }
