"""The Temporal workflow that makes the requests to one conversation take turns.

Its id is the conversation's, so Temporal runs only one, whichever servers are asked. It
ends as soon as it has nothing to do, also while a run waits for a person. Its activities
make every write to the database, and are retried on any server until they succeed. So a
request that Temporal has accepted is carried out in full, and any other leaves no trace.
"""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy

QUEUE, SUBMIT = "canvasc-conversation", "submit"
# One activity accepts a request. The other follows a run to its next stop, and stores that.
ADMIT, ADVANCE = "admit", "advance"

_UNTIL_IT_SUCCEEDS = RetryPolicy(
    timedelta(seconds=0.2), maximum_interval=timedelta(seconds=3)
)


@workflow.defn(name=QUEUE)
class ConversationQueue:
    @workflow.init
    def __init__(self, run_ids: list[str]) -> None:
        # These runs have work to do, and the first of them is doing it.
        self._run_ids = run_ids
        self._admitting = asyncio.Lock()

    @workflow.run
    async def run(self, run_ids: list[str]) -> None:
        while True:
            await workflow.wait_condition(
                lambda: bool(self._run_ids) or workflow.all_handlers_finished()
            )
            if not self._run_ids:
                return
            await workflow.execute_activity(
                ADVANCE,
                self._run_ids[0],
                start_to_close_timeout=timedelta(days=7),
                heartbeat_timeout=timedelta(seconds=5),
                retry_policy=_UNTIL_IT_SUCCEEDS,
            )
            del self._run_ids[0]
            if workflow.info().is_continue_as_new_suggested():
                await workflow.wait_condition(workflow.all_handlers_finished)
                workflow.continue_as_new(self._run_ids)

    @workflow.update(name=SUBMIT)
    async def submit(self, request: RawValue) -> dict[str, Any]:
        """Returns the id of the request's run, or why it was refused."""
        async with self._admitting:
            verdict: dict[str, Any] = await workflow.execute_local_activity(
                ADMIT,
                request,
                start_to_close_timeout=timedelta(minutes=1),
                retry_policy=_UNTIL_IT_SUCCEEDS,
            )
            if "to_advance" in verdict:
                # The first run stays, as its activity may be under way.
                self._run_ids[1:] = verdict["to_advance"]
        return verdict
