"""Taking one turn on the command line: its progress, its questions and its result."""

import asyncio
import shlex
import sys
import traceback
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from ..bsp import Question, RunFailed, Store
from ..bsp.progress import Listener, NodeFinished, Progress
from ..compiler.diagnostics import listed
from ..run.metadata import RunMetadata, RunOptions
from ..run.runtime import RunAborted
from ..shim.core.loose import chosen
from ..shim.core.state import as_text
from .jobs import Prepared, runner_for
from .results import Results, as_asked, for_terminal
from .terminal import show_error, show_status

if TYPE_CHECKING:
    from ..run import TurnResult

_Turn = Callable[..., Coroutine[Any, Any, "TurnResult"]]


class Turns:
    def __init__(
        self,
        loop: asyncio.Runner,
        results: Results,
        store: Store,
        job: RunOptions,
        ready: Prepared,
    ) -> None:
        self._loop, self._results, self._store = loop, results, store
        self._ready, self._runtime = ready, job.runtime
        self.runner = runner_for(job, ready, store)

    def script_position(self) -> dict[str, Any]:
        return RunMetadata(
            script_fingerprint=self._ready.script_mark,
            mock_calls=self._ready.mocks.calls,
        ).to_json()

    def take(self, run_id: str, turn: _Turn) -> "TurnResult":
        show_status("Running", run_id)
        resume, seconds = _command(run_id, self._store), 0.0
        hint = if_stopped = (
            ""
            if self._runtime == "adk"
            else f"what has finished is kept: go on with `{resume}`"
        )
        if self._runtime == "temporal":
            end = shlex.join(["temporal", "workflow", "terminate", "-w", run_id])
            if_stopped = f"the workers go on with it: follow it with `{resume}`, or end it with `{end}`"
        while True:
            began, self._results.under_way = perf_counter(), (run_id, if_stopped)
            result, error = self._attempt(run_id, turn)
            seconds += perf_counter() - began
            if not result.questions:
                break
            if (
                answer := ask_on_terminal(result.questions[0], self._results.as_json)
            ) is None:
                hint = how_to_answer(run_id, self._store, result.questions[0])
                break
            turn = partial(
                self.runner.aresume,
                run_id,
                answer=answer,
                question=result.questions[0].id,
            )
        self._results.under_way = None
        summary = result.summary(None if error is None else str(error))
        is_final = isinstance(error, RunAborted)
        self._results.show(run_id, summary, "" if is_final else hint)
        if summary.status == "finished":
            nodes = f"{len(result.path)} node{'s' * (len(result.path) != 1)}"
            show_status(
                "Finished", f"{nodes} in {seconds:.1f} s, {result.tokens:,} tokens"
            )
        elif result.tokens:
            show_status("Spent", f"{result.tokens:,} tokens so far")
        return result

    def _attempt(
        self, run_id: str, turn: _Turn
    ) -> tuple["TurnResult", RunFailed | None]:
        try:
            with self._results.progress() as listener:
                if visible := self._ready.workflow.visible_nodes:
                    listener = partial(_show_if_visible, visible, listener)
                result, error = self._loop.run(turn(listener=listener)), None
        except RunFailed as failure:
            result, error = failure.result, failure
            self._results.raised_at = _raised_at(failure)
        if error is not None or result.questions:
            self._store.amend(run_id, self.script_position())
        return result, error


def _show_if_visible(
    visible: set[str], listener: Listener | None, progress: Progress
) -> None:
    """Standard output is for the workflow's own output."""
    if listener:
        listener(progress)
    if (
        isinstance(progress, NodeFinished)
        and progress.node in visible
        and progress.result
    ):
        click.echo(for_terminal(as_text(progress.result)), err=True)


def _raised_at(error: BaseException) -> str:
    """The innermost line of a step file, whose copy in the package has the same lines."""
    place, causes = "", [error]
    for one in causes:
        for frame, line in traceback.walk_tb(one.__traceback__):
            path = Path(frame.f_code.co_filename).as_posix()
            if "/user_code/" in path:
                place = f"{path.rpartition('/user_code/')[2]}:{line}"
        if one.__cause__ and one.__cause__ not in causes:
            causes.append(one.__cause__)
    return place


def ask_on_terminal(question: Question, as_json: bool) -> str | None:
    """None if nobody is there, or they leave it for later with Ctrl-C or Ctrl-D."""
    if as_json or not sys.stdin.isatty():
        return None
    click.echo(for_terminal(as_asked(question)), err=True)
    try:
        while (
            answer := chosen(
                click.prompt("answer", err=True, hide_input=question.is_secret),
                question.choices,
            )
        ) is None:
            show_error(f"answer {listed(question.choices, 'or')}")
    except click.Abort:
        click.echo(err=True)
        return None
    return answer


def how_to_answer(run_id: str, store: Store, question: Question | None = None) -> str:
    which = " " + shlex.join(["--question", question.id]) if question else ""
    return f"go on with `{_command(run_id, store)} --answer TEXT{which}`"


def _command(run_id: str, store: Store) -> str:
    elsewhere = ["--store", str(store.folder)] * (store.folder != Store().folder)
    return shlex.join(["canvasc", "resume", run_id, *elsewhere])
