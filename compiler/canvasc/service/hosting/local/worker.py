"""Lets a server whose runs are on Temporal take their steps, as `canvasc worker` does."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from ....run.temporal.connection import Server
from ....run.temporal.steps import StepRunner
from ....run.temporal.worker import working
from ..workflows import HostedWorkflow


@asynccontextmanager
async def taking_steps(
    workflows: Collection[HostedWorkflow], concurrency: int
) -> AsyncIterator[None]:
    """The steps that are under way when the block ends are left to the next worker."""
    steps, has_ended = [], False
    for workflow in workflows:
        workflow.prepared.overrides.check()
        steps.append(StepRunner(workflow.prepared.package, concurrency))
    # All of a host's workflows are loaded with the same options.
    server = Server.named(next(iter(workflows)).prepared.options.server or {})
    async with working(server, steps, concurrency, lambda: has_ended):
        try:
            yield
        finally:
            has_ended = True
