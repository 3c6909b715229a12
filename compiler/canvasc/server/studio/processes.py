"""Starts the processes that carry out runs, and passes their events on to the page.

Importing ADK takes seconds, so a spare process does that ahead of the next run. It has
imported none of the user's code, and it carries out one request only.
"""

import asyncio
import json
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

from fastapi.responses import StreamingResponse

from ...bsp import Store
from ...service.environment import env_file_of

_LONGEST_LINE = 1 << 28


class _Spare(NamedTuple):
    process: Process
    # A spare for real models has read `.env`, because LiteLLM reads settings as it is
    # imported. This says which file that was. It is None for a spare that has read none.
    environment: str | None


_spares: list[_Spare] = []
# A process goes on for as long as its standard input is open.
_processes: set[Process] = set()


async def prepare(canvas: Path, for_real_models: bool) -> None:
    """Sees to it that a spare process is ready for the canvas, or is getting ready."""
    environment = _environment_of(canvas)
    usable = [environment] if for_real_models else [environment, None]
    if any(spare.environment in usable for spare in _spares):
        return
    arguments = [str(canvas.absolute()), "real" if for_real_models else "mock"]
    process = await _new_process(*arguments)
    while _spares:
        _dismiss(_spares.pop().process)
    _spares.append(_Spare(process, environment if for_real_models else None))


def follow(
    kind: str, canvas: Path, store: Store, run_id: str, **fields: Any
) -> StreamingResponse:
    """Has a request carried out, and responds with its events as lines of JSON."""
    return StreamingResponse(
        _events_of(kind, canvas, store, {"runId": run_id, **fields}),
        headers={"run-id": json.dumps(run_id)},
        media_type="application/jsonl",
    )


def interrupt_runs() -> None:
    for process in list(_processes):
        _dismiss(process)


async def _events_of(
    kind: str, canvas: Path, store: Store, fields: dict[str, Any]
) -> AsyncIterator[bytes]:
    """The work is interrupted when nobody listens any more."""
    places = {"source": str(canvas.absolute()), "store": str(store.folder)}
    process = _take_spare(canvas) or await _new_process()
    assert process.stdin and process.stdout
    try:
        request = json.dumps({"kind": kind, **places, **fields})
        process.stdin.write(request.encode() + b"\n")
        async for line in process.stdout:
            yield line
            if json.loads(line)["event"] == "ended":
                return
        error = f"the run's process ended with status {await process.wait()}"
        yield json.dumps({"event": "ended", "error": error}).encode() + b"\n"
    finally:
        _dismiss(process)


def _take_spare(canvas: Path) -> Process | None:
    if not _spares:
        return None
    process, environment = _spares.pop()
    if process.returncode is None and environment in (None, _environment_of(canvas)):
        return process
    _dismiss(process)
    return None


async def _new_process(*arguments: str) -> Process:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__package__}.run_process", *arguments),
        stdin=PIPE,
        stdout=PIPE,
        limit=_LONGEST_LINE,
        start_new_session=True,
    )
    _processes.add(process)
    return process


def _dismiss(process: Process) -> None:
    assert process.stdin
    _processes.discard(process)
    process.stdin.close()


def _environment_of(canvas: Path) -> str:
    """Returns a text that changes whenever the canvas's `.env` does."""
    if not (file := env_file_of(canvas)):
        return ""
    status = file.stat()
    return f"{file} {status.st_ino} {status.st_size} {status.st_ctime_ns}"
