"""`canvasc resume`: goes on with a stored run."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..bsp import Store
from ..bsp.store import new_run_id
from ..errors import CannotRun, StartsEarlier
from ..service.environment import process_network
from ..service.resume_hints import how_to_answer, how_to_start_earlier
from ..service.runs import prepared_to_resume
from ..service.spending import Spending, spending_for
from ..service.stored_runs import (
    Answer,
    find_run,
    options_to_fork,
    options_to_resume,
    refusal_of,
    start_named,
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
@click.option(
    "--from",
    "starts",
    metavar="NODE",
    multiple=True,
    help="Run it again from here, as a new run: a node's id or label, or a step's number.",
)
@options.values
@click.option("--unset", metavar="KEY", multiple=True, help="Unset this key there.")
@click.option("--keep-stale", is_flag=True, help="Reuse the steps of edited nodes too.")
@options.run_id
@click.option("--mock/--no-mock", default=None, help="By default, as in the original.")
@options.model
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
    **again: Any,
) -> None:
    """Go on with a run that waits, failed, was stopped or was killed.

    With --from, run it again from a step, and repeat nothing that comes before that.
    """
    if not again["starts"] and (any(again.values()) or again["mock"] is False):
        raise click.UsageError("--set, --unset and the like go with --from NODE.")
    options.check_run_options("bsp", {}, again["mock"], again["model"])
    for option, value in (("--node", node), ("--question", question)):
        if value is not None and answer is None:
            raise click.UsageError(f"{option} goes with --answer.")
    given = None if answer is None else Answer(answer, node, question)
    spending = spending_for(cache, max_cost)
    with run_output(as_json, run_id) as output:
        if again["starts"]:
            _fork(Store(store), run_id, given, allow_network, spending, output, again)
        else:
            _resume(Store(store), run_id, given, allow_network, spending, output)


def _fork(
    store: Store,
    run_id: str,
    answer: Answer | None,
    allow_network: bool,
    spending: Spending | None,
    output: RunOutput,
    again: dict[str, Any],
) -> None:
    run = run_to_end(find_run(store, run_id, TERMINAL))
    chosen = options_to_fork(run, again["mock"], again["model"], allow_network)
    starts = [start_named(store, run, name) for name in again["starts"]]
    # If it is refused, there is no new run for the document to name.
    output.run_id, new_id = None, again["new_id"] or new_run_id()
    from ..service.forks import Rerun, prepared_to_fork

    rerun = Rerun(starts, again["values"], again["unset"], again["keep_stale"])
    with (
        process_network(chosen),
        prepared_to_fork(run, chosen, store, TERMINAL, spending) as forking,
        event_loop() as loop,
    ):
        try:
            plan = loop.run(forking.plan(rerun))
        except StartsEarlier as failure:
            hint = how_to_start_earlier(failure, run, store, again["starts"])
            raise CannotRun(failure.message, hint) from None
        show_status("Reusing", plan.summary)
        session = forking.session()
        turn = partial(forking.start, plan, session, new_id, answer=answer)
        output.take_turn(loop, session, new_id, turn)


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
