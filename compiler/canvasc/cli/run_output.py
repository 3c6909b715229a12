"""Prints a turn's progress, its questions and its result, for `run` and `resume`."""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import perf_counter
from typing import Any, TextIO

import click

from ..bsp import GraphError, Question, Store, StoreError
from ..bsp.journal import Summary
from ..bsp.progress import Listener, NodeFinished, Progress
from ..bsp.usage import NO_USAGE
from ..compiler.diagnostics import listed
from ..errors import CanvascError
from ..service.command_hints import hint_for
from ..service.environment import silence_adk
from ..service.files import describe_os_error
from ..service.reporting import counted
from ..service.resume_hints import hint_after, how_to_go_on
from ..service.runs import TurnOutcome, WorkflowSession
from ..service.stored_runs import Answer, result_json, usage_of
from ..service.usage_reports import savings_text, usage_text
from ..shim.core.loose import chosen
from ..shim.core.state import as_text
from .terminal import printable_lines, reserved_stdout, show_error, show_status

_Turn = Callable[[Listener | None], Coroutine[Any, Any, TurnOutcome]]


class RunOutput:
    """Prints results on standard output, and keeps the exit status that they call for."""

    def __init__(self, stream: TextIO, as_json: bool, run_id: str | None) -> None:
        self.stream, self.as_json, self.status = stream, as_json, 0
        # If the command is stopped now: the run that it was about, and how to go on.
        self.run_id, self.hint_if_stopped = run_id, ""
        # This is the store of the run that is under way, if one is.
        self._store: Store | None = None
        # These replies of the current turn have been shown on standard error.
        self._shown: list[str] = []

    def take_turn(
        self, loop: asyncio.Runner, session: WorkflowSession, run_id: str, turn: _Turn
    ) -> TurnOutcome:
        """Runs the turn, puts its questions to the user if one is there, and shows its end."""
        show_status("Running", run_id)
        store, runtime = session.workflow.store, session.workflow.options.runtime
        earlier_id, seconds, self._shown = self.run_id, 0.0, []
        self.run_id, self._store = run_id, store
        self.hint_if_stopped = how_to_go_on(run_id, store, runtime, is_stopped=True)
        while True:
            began = perf_counter()
            with _progress(
                session.workflow.package.visible_nodes, self._shown
            ) as listener:
                outcome = loop.run(turn(listener))
            seconds += perf_counter() - began
            questions = outcome.result.questions
            answer = self.ask(questions[0]) if questions else None
            if answer is None:
                break
            turn = partial(session.resume, run_id, answer)
        self.run_id, self.hint_if_stopped, self._store = earlier_id, "", None
        hint = hint_after(outcome, run_id, session.workflow)
        self.show(run_id, outcome.summary, hint, outcome.located_error)
        spent = usage_text(outcome.result.usage)
        saved = savings_text(outcome.result.saved)
        if outcome.summary.status == "finished":
            nodes = counted(len(outcome.result.path), "node")
            show_status("Finished", f"{nodes} in {seconds:.1f} s, {spent}{saved}")
        elif outcome.result.usage != NO_USAGE:
            show_status("Spent", f"{spent} so far{saved}")
        return outcome

    def ask(self, question: Question) -> Answer | None:
        """Returns None if nobody is there, or if they press Ctrl-C or Ctrl-D."""
        if self.as_json or not sys.stdin.isatty():
            return None
        if question.ask == "reviewer":
            click.echo("For the reviewer:", err=True)
        click.echo(printable_lines(_as_asked(question)), err=True)
        try:
            while True:
                text = click.prompt("answer", err=True, hide_input=question.is_secret)
                if (accepted := chosen(text, question.choices)) is not None:
                    return Answer(accepted, question=question.id)
                show_error(f"answer {listed(question.choices, 'or')}")
        except click.Abort:
            click.echo(err=True)
            return None

    def show(
        self,
        run_id: str | None,
        summary: Summary,
        hint: str = "",
        located_error: str | None = None,
    ) -> None:
        if summary.error is not None:
            show_error(located_error or summary.error, hint)
        elif summary.questions:
            is_review = summary.questions[0].ask == "reviewer"
            answer = "the reviewer's answer" if is_review else "an answer"
            show_status("Waiting", f"for {answer}: {hint}")
        for path in summary.files:
            show_status("Saved", path)
        if summary.status != "finished":
            self.status = 3 if summary.questions else 1
        if self.as_json:
            print(json.dumps(result_json(run_id, summary), indent=2), file=self.stream)
        elif summary.status in ("finished", "waiting"):
            asked = [_as_asked(question) for question in summary.questions]
            text = "\n".join(asked) if asked else as_text(summary.output)
            is_on_screen = sys.stderr.isatty() and text == "".join(self._shown)
            if not self.stream.isatty():
                print(text, file=self.stream)
            elif not is_on_screen:
                print(printable_lines(text), file=self.stream)
        self.stream.flush()

    def refuse(self, message: str, hint: str = "") -> None:
        usage = NO_USAGE
        # The store itself may be what has stopped the run.
        with suppress(StoreError, OSError):
            if self._store and self.run_id:
                usage = usage_of(self._store, self._store.find(self.run_id))
        self.show(self.run_id, Summary(None, {}, [], message, usage=usage), hint)


@contextmanager
def run_output(as_json: bool = False, run_id: str | None = None) -> Iterator[RunOutput]:
    """Shows whatever stops the block as a failed result, and then exits with the status."""
    silence_adk()
    with reserved_stdout() as stream:
        output = RunOutput(stream, as_json, run_id)
        try:
            yield output
        except CanvascError as failure:
            output.refuse(failure.message, hint_for(failure))
        except KeyboardInterrupt:
            output.refuse("the run was interrupted", output.hint_if_stopped)
        except BrokenPipeError:
            # Whoever read the results has had enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            output.status = 1
        except (GraphError, StoreError, OSError) as error:
            # A new run may never have been stored, or its id may be another run's.
            output.run_id = run_id
            output.refuse(
                describe_os_error(error) if isinstance(error, OSError) else str(error)
            )
    sys.exit(output.status)


def _as_asked(question: Question) -> str:
    if not question.choices:
        return question.prompt
    return f"{question.prompt} [{'/'.join(question.choices)}]"


@contextmanager
def _progress(visible_nodes: set[str], shown: list[str]) -> Iterator[Listener | None]:
    """Shows the nodes as they run, on a terminal, and the replies of visible nodes anywhere."""
    if not (visible_nodes or sys.stderr.isatty()):
        yield None
        return
    from .progress import live_nodes

    with live_nodes() as show_progress:

        def hear(progress: Progress) -> None:
            show_progress(progress)
            is_visible = progress.node in visible_nodes
            if is_visible and isinstance(progress, NodeFinished) and progress.result:
                # Standard output is for the workflow's own output.
                shown.append(as_text(progress.result))
                click.echo(printable_lines(shown[-1]), err=True)

        yield hear
