"""`canvasc resume`: goes on with a stored run."""

from functools import partial
from pathlib import Path

import click

from ..bsp import Store
from ..service.environment import process_network
from ..service.resume_hints import how_to_answer
from ..service.runs import prepared_to_resume
from ..service.spending import Spending, spending_for
from ..service.stored_runs import (
    Answer,
    find_run,
    options_to_resume,
    refusal_of,
    summary_of,
)
from ..service.usage_reports import usage_text
from ..shim.core.threads import event_loop, run_to_end
from . import options
from .run_output import RunOutput, run_output
from .terminal import TERMINAL, show_status


@click.command()
@click.argument("run_id")
@click.option("--answer", metavar="TEXT", help="The answer that the run waits for.")
@click.option(
    "--question",
    metavar="ID",
    help="The question that it answers. By default the first.",
)
@click.option("--node", metavar="ID", help="Or the node whose question it answers.")
@options.allow_network
@options.cache
@options.max_cost
@options.store
@options.as_json
def resume(
    run_id: str,
    answer: str | None,
    node: str | None,
    question: str | None,
    allow_network: bool,
    cache: bool,
    max_cost: float | None,
    store: Path,
    as_json: bool,
) -> None:
    """Go on with a run that waits, failed, was stopped or was killed."""
    for option, value in (("--node", node), ("--question", question)):
        if value is not None and answer is None:
            raise click.UsageError(f"{option} goes with --answer.")
    given = None if answer is None else Answer(answer, node, question)
    spending = spending_for(cache, max_cost)
    with run_output(as_json, run_id) as output:
        _resume(Store(store), run_id, given, allow_network, spending, output)


def _resume(
    store: Store,
    run_id: str,
    answer: Answer | None,
    allow_network: bool,
    spending: Spending | None,
    output: RunOutput,
) -> None:
    run = run_to_end(find_run(store, run_id, TERMINAL))
    summary = summary_of(store, run)
    if summary and run.status == "finished" and answer is None:
        show_status("Finished", f"{run_id} already, {usage_text(summary.usage)}")
        output.show(run_id, summary)
        return
    run_options = options_to_resume(run, has_answer=answer is not None)
    if allow_network:
        run_options = run_options._replace(allow_network=True)
    if summary and summary.questions:
        answer = answer or output.ask(summary.questions[0])
        refusal = refusal_of(store, run, answer) if answer else None
        if refusal or not answer:
            hint = how_to_answer(run_id, store, summary.questions[0])
            output.show(run_id, summary._replace(error=refusal), hint)
            return
    with (
        process_network(run_options),
        prepared_to_resume(run, run_options, store, TERMINAL, spending) as session,
        event_loop() as loop,
    ):
        output.take_turn(loop, session, run_id, partial(session.resume, run_id, answer))
