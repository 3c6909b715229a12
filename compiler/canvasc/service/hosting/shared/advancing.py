"""Takes a run to its next stop on Temporal, and stores where it has stopped.

This is an activity, which Temporal moves to another server if its own dies. It works out
what is left to do from the run's record and history, so it can be repeated at any point.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

from temporalio import activity

from ....errors import CannotRun
from ....run.temporal.connection import RPC_TIMEOUT
from ....run.temporal.history import HistoryReader, summary_in
from ....run.temporal.payloads import ANSWER, TooLarge
from ....run.temporal.starting import start_run
from ..handles import log_stop
from ..replies import Speakers
from ..views import RunView
from .admission import TOO_LONG
from .cluster import Cluster
from .outages import logging_faults
from .queue import ADVANCE
from .records import RunRecord, key_in
from .replies import ReplayedStream

_log = logging.getLogger("canvasc.serve")


class Advancing:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._records = cluster, cluster.records

    @activity.defn(name=ADVANCE)
    async def advance(self, run_id: str) -> dict[str, str]:
        """Its result, in the queue's history, tells every server which run to read again."""
        working = asyncio.create_task(self._advance(run_id))
        try:
            while not working.done():
                await asyncio.wait([working], timeout=1)
                activity.heartbeat()
            with logging_faults():
                working.result()
        finally:
            working.cancel()
        return {"stopped": run_id}

    async def _advance(self, run_id: str) -> None:
        runs = await self._records.of_conversation(key_in(run_id))
        run = next((run for run in runs if run.id == run_id), None)
        if not run or run.status not in ("running", "cancelled"):
            return
        cluster, reader = self._cluster, None
        models, answers, may_drop_answers = run.speakers
        speakers = Speakers(frozenset(models), frozenset(answers), may_drop_answers, {})
        stream = ReplayedStream(speakers, lambda piece: None)
        # The first attempt of a new run has nothing to find.
        if not run.request or activity.info().attempt > 1:
            reader = await HistoryReader.find(
                cluster.client, cluster.server, run.id, stream.hear
            )
        if not reader:
            if run.status != "running":
                return
            if not run.request:
                return await self._fail(run, "Temporal no longer has it")
            earlier = runs[: runs.index(run)]
            if any(other.is_incomplete for other in earlier):
                return await self._fail(run, TOO_LONG)
            if not await self._make_way(earlier):
                return
            try:
                reader = await self._start(run)
            except TooLarge as fault:
                return await self._fail(run, str(fault))
            reader.listener = stream.hear
        if ending := await self._next_stop(run.id, reader):
            await self._store(run, ending, reader.executions, stream.said.text)

    async def _make_way(self, earlier: Sequence[RunRecord]) -> bool:
        """Withdraws the questions of earlier turns, and says whether those have all ended.

        If not, the request that lets them go on puts this run in the queue again.
        """
        for run in earlier:
            if not run.has_ended:
                run = await self._cluster.cancel(run, only_if=_can_be_withdrawn)
            if not run.has_ended:
                return False
        return True

    async def _start(self, run: RunRecord) -> HistoryReader:
        assert run.request
        cluster = self._cluster
        start = await cluster.transcripts.begin(run) | run.request["settings"]
        execution = await start_run(
            cluster.client, run.task_queue, run.id, run.id, start, is_once=True
        )
        return HistoryReader(
            cluster.client, cluster.server, run.id, execution, run.task_queue
        )

    async def _next_stop(
        self, run_id: str, reader: HistoryReader
    ) -> dict[str, Any] | None:
        """Gives the run the answers that it waits for, and returns its report."""
        handle = self._cluster.client.get_workflow_handle(run_id)
        while run := await self._records.get(run_id):
            if run.status == "cancelled":
                # It may have been cancelled just before it was started.
                await self._cluster.terminate(run_id)
            if not reader.ending:
                await _follow(run_id, reader)
                continue
            asked = [question.id for question in summary_in(reader.ending).questions]
            answered = [id_ for id_ in asked if id_ in run.answers]
            if run.has_ended or not answered:
                return reader.ending
            answer = {"id": answered[0], "answer": run.answers[answered[0]]}
            await handle.signal(ANSWER, answer, rpc_timeout=RPC_TIMEOUT)
            reader.ending = None
        return None

    async def _store(
        self, run: RunRecord, ending: dict[str, Any], executions: list[str], said: str
    ) -> None:
        """The record comes last, so whoever sees that the run has stopped finds the rest."""
        summary = summary_in(ending)
        if "conversation" in ending:
            await self._cluster.transcripts.add_stop(run, ending)
        await self._records.list_questions(run, summary.questions)

        def stopped(run: RunRecord) -> dict[str, Any]:
            changes = run.with_histories([[run.id, id_] for id_ in executions])
            asked = {q.id: q for q in (*run.questions, *summary.questions)}
            changes |= {
                "request": None,
                "questions": list(asked.values()),
                "waits_on": [question.id for question in summary.questions],
                "usage": summary.usage,
            }
            if run.has_ended:
                return changes
            has_answer = run.answers.keys() & changes["waits_on"]
            return changes | {
                "status": "running" if has_answer else summary.status,
                "output": summary.output,
                "attachments": ending.get("attachments", ()),
                "said": said,
                "is_incomplete": bool(summary.path) and "conversation" not in ending,
            }

        if stored := await self._records.change(run.id, stopped):
            # A question may have been answered or cancelled while it was being listed.
            ids = {*run.waits_on, *stored.waits_on}
            ids -= {question.id for question in stored.open_questions}
            closed = [question for question in stored.questions if question.id in ids]
            await self._records.unlist(stored, closed)
            if stored.status == "failed":
                _log.error("the run %s has failed: %s", run.id, summary.error)
            _log_stop(stored)

    async def _fail(self, run: RunRecord, cause: str) -> None:
        _log.error("the run %s has failed: %s", run.id, cause)
        failed = {"status": "failed", "request": None}
        await self._records.unlist(run, run.questions)
        await self._records.change(run.id, lambda run: {} if run.has_ended else failed)


def _log_stop(run: RunRecord) -> None:
    usage, status = run.usage.to_json(), run.status
    view = RunView(run_id=run.id, workflow=run.workflow, status=status, usage=usage)
    log_stop(view, time.time() - run.created_at)


def _can_be_withdrawn(run: RunRecord) -> bool:
    return run.status == "waiting" and not run.waits_for_reviewer


async def _follow(run_id: str, reader: HistoryReader) -> None:
    try:
        await reader.until_ended()
    except CannotRun as fault:
        _log.warning("the run %s is held up: %s", run_id, fault.message)
