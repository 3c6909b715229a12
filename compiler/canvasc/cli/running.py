"""`canvasc run` and `canvasc resume`."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path

import click

from ..bsp import GraphError, Store, StoreError
from ..bsp.store import StoredRun, new_run_id
from ..errors import CannotRun, NotWaiting
from ..run.metadata import RunMetadata, RunOptions
from ..shim.core.threads import event_loop
from .hints import hint_for
from .jobs import prepared
from .results import Results, results_apart
from .stored_runs import up_to_date
from .terminal import describe_os_error, show_status
from .turns import Turns, ask_on_terminal, how_to_answer


def start_run(
    job: RunOptions,
    message: str | None,
    run_id: str | None,
    folder: Path,
    as_json: bool,
    kind: type[Results] = Results,
) -> int:
    """Gives the exit status."""
    with (
        reporting(as_json, None, kind) as results,
        prepared(job) as ready,
        event_loop() as loop,
    ):
        metadata = replace(
            ready.metadata(job),
            picture=ready.picture,
            subflow_steps=ready.workflow.subflow_steps,
        )
        turns, last = Turns(loop, results, Store(folder), job, ready), None
        for number, text in enumerate(_messages(message, as_json), 1):
            name = (
                f"{run_id}-{number}"
                if run_id and number > 1
                else run_id or new_run_id()
            )
            inputs = {} if last else ready.inputs
            turn = partial(
                turns.runner.ainvoke,
                text,
                inputs=inputs,
                after=last,
                run_id=name,
                metadata=replace(metadata, message=text, mock_calls=ready.mocks.calls),
            )
            if (last := turns.take(name, turn)).questions:
                break
    return results.status


def resume_run(
    run_id: str,
    answer: str | None,
    node: str | None,
    question: str | None,
    folder: Path,
    as_json: bool,
    kind: type[Results] = Results,
    allow_network: bool = False,
) -> int:
    store = Store(folder)
    with reporting(as_json, run_id, kind) as results:
        (run,) = up_to_date(store, [store.find(run_id)])
        with store.read(run) as journal:
            summary, steps = journal.summary(), journal.steps()
        if summary and run.status == "finished" and answer is None:
            show_status("Finished", f"{run_id} already")
            results.show(run_id, summary)
            return 0
        metadata = RunMetadata.of(run)
        job = _job_to_resume(run, answer)
        job = job._replace(allow_network=job.allow_network or allow_network)
        if summary and summary.questions:
            if answer is None:
                question = summary.questions[0].id
                answer = ask_on_terminal(summary.questions[0], as_json)
            if answer is None or (
                refusal := _refusal(store, run, answer, node, question)
            ):
                error = None if answer is None else refusal
                results.show(
                    run_id,
                    summary._replace(error=error),
                    how_to_answer(run_id, store, summary.questions[0]),
                )
                return results.status
        with (
            prepared(job, metadata.inputs, is_resumed=True) as ready,
            event_loop() as loop,
        ):
            # A scripted error has been used up, unless the script has changed since.
            if metadata.script_fingerprint == ready.script_mark:
                ready.mocks.calls.update(metadata.mock_calls or {})
            ready.mocks.skip_calls_of(steps)
            turns = Turns(loop, results, store, job, ready)
            turns.take(
                run_id,
                partial(
                    turns.runner.aresume,
                    run_id,
                    answer=answer,
                    node=node,
                    question=question,
                ),
            )
    return results.status


def _refusal(
    store: Store, run: StoredRun, answer: str, node: str | None, question: str | None
) -> str | None:
    from ..run.answers import AnswerRefused, answers_for

    with store.read(run) as journal:
        try:
            answers_for(journal, answer, node, question)
        except AnswerRefused as refused:
            return str(refused)
    return None


def _job_to_resume(run: StoredRun, answer: str | None) -> RunOptions:
    metadata = RunMetadata.of(run)
    if metadata.damage:
        message = f"the run {run.id} is damaged: its options cannot be read ({metadata.damage})"
        raise CannotRun(message, "start a new run")
    if not (job := metadata.options):
        raise CannotRun(f"{run.id} was started from Python", "resume it there")
    if answer is not None and run.status != "waiting":
        raise NotWaiting(f"{run.id} is {run.status}, and waits for no answer")
    if job.runtime == "adk" and run.status != "waiting":
        hint = (
            "a run on `--runtime adk` can be resumed only while it waits for an answer"
        )
        raise CannotRun(f"{run.id} ran on ADK's own Runner", hint)
    return job._replace(server=metadata.temporal_server)


@contextmanager
def reporting(
    as_json: bool, run_id: str | None = None, kind: type[Results] = Results
) -> Iterator[Results]:
    # ADK logs a traceback for each failure that we report in one line, and warns of
    # its own experimental parts.
    logging.getLogger("google_adk").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", r"\[EXPERIMENTAL\]")
    with results_apart(as_json, run_id, kind) as results:
        try:
            yield results
        except CannotRun as fault:
            results.run_id = results.under_way[0] if results.under_way else run_id
            results.refuse(fault.message, hint_for(fault))
        except (GraphError, StoreError) as fault:
            results.refuse(str(fault))
        except KeyboardInterrupt:
            results.run_id, hint = results.under_way or (run_id, "")
            results.refuse("the run was interrupted", hint)
        except BrokenPipeError:
            # Whoever read the results has had enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), results.stream.fileno())
            results.status = 1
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
