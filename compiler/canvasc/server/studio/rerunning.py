"""Runs a stored run again from a step, or one node alone, in a run's own process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ...bsp import Store
from ...errors import MissingKeys, StaleSteps, Start, StartsEarlier
from ...run.metadata import RunOptions
from ...service.environment import process_network
from ...service.runs import WorkflowSession, prepared
from ...service.stored_runs import find_run, options_to_fork
from ...shim.core.threads import run_to_end
from .failures import Failure, failure_for
from .key_fields import field_json
from .run_events import Events

if TYPE_CHECKING:
    from ...service.forks import Forking

Request = Mapping[str, Any]


def rerun(request: Request, store: Store, events: Events) -> None:
    from ...service.forks import Rerun

    starts = [Start(**start) for start in request["starts"]]
    asked = Rerun(starts, request["values"], request["unset"], request["keep"])

    async def plan_and_start(forking: "Forking") -> None:
        plan = await forking.plan(asked)
        streamed = events.stream_from(forking.workflow.package)
        session = forking.session(streamed_nodes=streamed)
        events.end_turn(
            await forking.start(plan, session, request["runId"], events.hear)
        )

    with _forking(request, store, events) as forking:
        run_to_end(plan_and_start(forking))


def show_state(request: Request, store: Store, events: Events) -> None:
    """Ends with the keys of the state at a start. It runs and stores nothing."""
    with _forking(request, store, events) as forking:
        keys = run_to_end(forking.keys_at(Start(**request["start"])))
        fields = [field_json(name, *keys[name]) for name in keys]
        events.end(keys=fields, isMock=forking.workflow.options.mock)


def run_node(request: Request, store: Store, events: Events) -> None:
    """The files that the node is given are those of the run `original`."""
    from ...service.single_nodes import node_run, with_files_of

    options = RunOptions(
        request["source"],
        "bsp",
        request["values"],
        model=None if request["mock"] else request["model"],
        mock=request["mock"],
        replies=None,
        allow_network=request["allowNetwork"],
        node=request["node"],
    )
    try:
        alone = node_run(options, request["message"], has_paths=False)
    except MissingKeys as failure:
        raise MissingKeys(
            failure.message, "fill in each field that is needed"
        ) from None
    with (
        process_network(options),
        prepared(alone.options, store, checks_inputs=False) as workflow,
    ):
        values, message = with_files_of(store, request["original"], alone, workflow)
        streamed = events.stream_from(workflow.package)
        session = WorkflowSession(workflow, values, streamed_nodes=streamed)
        events.end_turn(
            run_to_end(session.start(message, request["runId"], events.hear))
        )


@contextmanager
def _forking(request: Request, store: Store, events: Events) -> Iterator["Forking"]:
    """Ends with an offer of other starts, if the block cannot start where it was asked to."""
    from ...service.forks import prepared_to_fork

    run = run_to_end(find_run(store, request["original"]))
    mock, model = request.get("mock"), request.get("model")
    options = options_to_fork(run, mock, model, request.get("allowNetwork", False))
    with (
        process_network(options),
        prepared_to_fork(run, options, store, title=_title) as forking,
    ):
        try:
            yield forking
        except StartsEarlier as error:
            failure: Failure = failure_for(error, {**request, "runId": run.id})
            earlier = {
                "starts": [start._asdict() for start in error.starts],
                "labels": [forking.label_of(start.node) for start in error.starts],
                "canKeep": isinstance(error, StaleSteps),
            }
            events.end(failure, **({"earlier": earlier} if error.starts else {}))


def _title(id_: str, label: str) -> str:
    return f"“{label}”"
