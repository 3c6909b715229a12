"""`canvasc run` and `canvasc resume`."""

import asyncio
import logging
import shlex
import sys
import warnings
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from ..bsp import GraphError, RunFailed, Store, StoreError
from ..bsp.journal import Summary
from ..bsp.store import StoredRun, new_run_id
from ..errors import CannotRun
from .jobs import Job, Prepared, prepared
from .live import live_progress
from .results import Results, results_apart
from .terminal import describe_os_error, show_status

if TYPE_CHECKING:
    from ..run import TurnResult


def start_run(
    job: Job, message: str | None, run_id: str | None, folder: Path, as_json: bool
) -> int:
    """Gives the exit status."""
    store = Store(folder)
    with (
        _reporting(as_json) as results,
        prepared(job) as ready,
        asyncio.Runner() as loop,
    ):
        from ..run import Runner
        from ..run.adk_runtime import AdkRuntime

        kind = Runner if job.runtime == "bsp" else AdkRuntime
        about: dict[str, Any] = {"job": job._asdict(), "picture": ready.picture}
        runner = kind(ready.workflow.root, store=store, about=about)
        turns, last = _Turns(loop, results, store, job, ready), None
        for number, text in enumerate(_messages(message, as_json), 1):
            name = (
                f"{run_id}-{number}"
                if run_id and number > 1
                else run_id or new_run_id()
            )
            about |= {
                "message": text,
                "script": ready.script_mark,
                "calls": ready.rehearsal.calls,
            }
            inputs = {} if last else ready.inputs
            turn = partial(runner.ainvoke, text, inputs=inputs, after=last, run_id=name)
            last = turns.take(name, turn)
    return results.status


def resume_run(run_id: str, folder: Path, as_json: bool) -> int:
    store = Store(folder)
    with _reporting(as_json, run_id) as results:
        run = store.find(run_id)
        with store.read(run) as journal:
            summary, steps = journal.summary(), journal.steps()
        if summary and run.status == "finished":
            show_status("Finished", f"{run_id} already")
            results.show(run_id, summary)
            return 0
        job = _job_to_resume(run)
        with prepared(job) as ready, asyncio.Runner() as loop:
            from ..run import Runner

            # A scripted error has been used up, unless the script has changed since.
            if run.about["script"] == ready.script_mark:
                ready.rehearsal.calls.update(run.about["calls"])
            ready.rehearsal.skip_calls_of(steps)
            runner = Runner(ready.workflow.root, store=store)
            _Turns(loop, results, store, job, ready).take(
                run_id, partial(runner.aresume, run_id)
            )
    return results.status


def _job_to_resume(run: StoredRun) -> Job:
    if "job" not in run.about:
        raise CannotRun(f"{run.id} was started from Python", "resume it there")
    if (job := Job(**run.about["job"])).runtime != "bsp":
        hint = "only a run on `--runtime bsp` can be resumed"
        raise CannotRun(f"{run.id} ran on ADK's own Runner", hint)
    return job


@dataclass
class _Turns:
    loop: asyncio.Runner
    results: Results
    store: Store
    job: Job
    ready: Prepared

    def take(
        self, run_id: str, turn: Callable[..., Coroutine[Any, Any, "TurnResult"]]
    ) -> "TurnResult":
        show_status("Running", run_id)
        began, error, hint = perf_counter(), None, self._how_to_resume(run_id)
        self.results.under_way = run_id, hint
        try:
            with live_progress() as listener:
                result = self.loop.run(turn(listener=listener))
        except RunFailed as failure:
            result, error = failure.result, str(failure)
            used = {
                "script": self.ready.script_mark,
                "calls": self.ready.rehearsal.calls,
            }
            self.store.amend(run_id, used)
        self.results.under_way = None
        self.results.show(
            run_id, Summary(result.output, result.state, result.path, error), hint
        )
        if error is None:
            nodes = f"{len(result.path)} node{'s' * (len(result.path) != 1)}"
            seconds = perf_counter() - began
            show_status(
                "Finished", f"{nodes} in {seconds:.1f} s, {result.tokens:,} tokens"
            )
        return result

    def _how_to_resume(self, run_id: str) -> str:
        if self.job.runtime != "bsp":
            return ""
        is_usual = self.store.folder == Store().folder
        words = [
            "canvasc",
            "resume",
            run_id,
            *["--store", str(self.store.folder)] * (not is_usual),
        ]
        return f"what has finished is kept: go on with `{shlex.join(words)}`"


@contextmanager
def _reporting(as_json: bool, run_id: str | None = None) -> Iterator[Results]:
    # ADK logs a traceback for each failure that we report in one line, and warns of
    # its own experimental parts.
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", r"\[EXPERIMENTAL\]")
    with results_apart(as_json, run_id) as results:
        try:
            yield results
        except CannotRun as fault:
            results.refuse(*fault.args)
        except (GraphError, StoreError) as fault:
            results.refuse(str(fault))
        except KeyboardInterrupt:
            results.run_id, hint = results.under_way or (run_id, "")
            results.refuse("the run was interrupted", hint)
        except OSError as fault:
            results.refuse(describe_os_error(fault))


def _messages(message: str | None, as_json: bool) -> Iterator[str]:
    """With no message: a chat, a line a turn. One JSON document needs one message."""
    if message is not None:
        yield message
    elif sys.stdin.isatty() and not as_json:
        show_status("Chat", "until `exit` or Ctrl-D")
        with suppress(click.Abort):
            while (line := click.prompt("you", err=True)).strip() != "exit":
                yield line
    elif as_json:
        yield "" if sys.stdin.isatty() else sys.stdin.read().removesuffix("\n")
    else:
        lines = (line.rstrip("\r\n") for line in sys.stdin if line.strip())
        if not (first := next(lines, None)):
            raise click.UsageError("give a MESSAGE, or lines on standard input.")
        yield from takewhile(lambda line: line.strip() != "exit", chain([first], lines))
