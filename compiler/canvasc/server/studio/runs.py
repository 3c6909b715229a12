"""Lists a canvas's stored runs for the page."""

from pathlib import Path

from ...bsp import Store
from ...bsp.store import StoredRun
from ...run.metadata import RunMetadata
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
