"""Accepts or refuses the requests to a conversation, one at a time.

This is an activity, which Temporal repeats if its server dies. So each request has a mark,
which its run keeps, and a request whose mark is found only completes what it had begun.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from temporalio import activity
from temporalio.common import RawValue

from ....run.temporal.files import delete_shared_files
from ....run.temporal.payloads import unpack
from ..errors import (
    AlreadyAnswered,
    ConversationBusy,
    HostError,
    KeyReused,
    NotFound,
    TooLarge,
)
from .cluster import Cluster
from .outages import logging_faults
from .queue import ADMIT
from .records import RunRecord, record_from

# A refusal passes through Temporal as its code.
REFUSALS = {
    error.code: error
    for error in (AlreadyAnswered, ConversationBusy, KeyReused, NotFound, TooLarge)
}
CLOSED = "the question has been answered or withdrawn"
TOO_LONG = "the conversation is too large to go on with: start a new one"


class Admission:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._records = cluster, cluster.records

    @activity.defn(name=ADMIT)
    async def admit(self, packed: RawValue) -> dict[str, Any]:
        request = unpack(packed.payload)
        with logging_faults():
            runs = await self._records.of_conversation(request["key"])
            try:
                run = await self._admit(request, runs)
            except HostError as refusal:
                return {"refusal": [refusal.code, refusal.message, refusal.field]}
        if not run:
            return {}
        latest = {earlier.id: earlier for earlier in runs} | {run.id: run}
        to_advance = [id_ for id_ in latest if latest[id_].status == "running"]
        stopped = run.id if run.has_ended else None
        return {"run": run.id, "to_advance": to_advance, "stopped": stopped}

    async def _admit(
        self, request: Mapping[str, Any], runs: Sequence[RunRecord]
    ) -> RunRecord | None:
        if request["kind"] == "delete":
            await self._delete(runs)
            return None
        if request["kind"] == "message":
            return await self._take_message(request, runs)
        if not (run := next((r for r in runs if r.id == request["run"]), None)):
            raise NotFound("the run has been deleted")
        if request["kind"] == "cancel":
            return await self._cluster.cancel(run)
        return await self._answer(
            run, request["question"], request["answer"], request["mark"]
        )

    async def _take_message(
        self, request: Mapping[str, Any], runs: Sequence[RunRecord]
    ) -> RunRecord:
        new, mark = record_from(request["run"]), request["mark"]
        if earlier := next((run for run in runs if mark in run.marks), None):
            await self._claim(request)
            await self._unlist_answered(earlier)
            return earlier
        if any(run.is_incomplete for run in runs):
            raise TooLarge(TOO_LONG, "conversation")
        await self._claim(request)
        first, *queued = [run for run in runs if not run.has_ended] or [new]
        # A message that is queued already is about to withdraw the user's questions.
        if request["answer"] and (first.waits_for_reviewer or not queued):
            run_id, question_id, answer = request["answer"]
            if run_id == first.id:
                with suppress(AlreadyAnswered):
                    return await self._answer(first, question_id, answer, mark)
        if first.waits_for_reviewer:
            held = await self._records.change(first.id, lambda run: _taken(run, mark))
            return held or first
        # The servers' clocks may differ, and this time orders the turns.
        created_at = max([time.time(), *(run.created_at + 1e-6 for run in runs)])
        new = replace(new, created_at=created_at, **_taken(new, mark))
        if not runs:
            await self._records.list_owner(new)
        await self._records.create(new)
        return new

    async def _claim(self, request: Mapping[str, Any]) -> None:
        fingerprint = request["fingerprint"]
        if fingerprint and not await self._records.claim(request["mark"], fingerprint):
            raise KeyReused("the idempotency key was first used with another request")

    async def _answer(
        self, run: RunRecord, question_id: str, answer: str, mark: str
    ) -> RunRecord:
        def answered(run: RunRecord) -> dict[str, Any]:
            if mark in run.marks:
                return {}
            if question_id not in [question.id for question in run.open_questions]:
                raise AlreadyAnswered(CLOSED)
            answers = {**run.answers, question_id: answer}
            return _taken(run, mark) | {"status": "running", "answers": answers}

        run = await self._records.change(run.id, answered) or run
        await self._unlist_answered(run)
        return run

    async def _unlist_answered(self, run: RunRecord) -> None:
        answered = [
            question for question in run.questions if question.id in run.answers
        ]
        await self._records.unlist(run, answered)

    async def _delete(self, runs: Sequence[RunRecord]) -> None:
        """The records go last, because a repeated attempt finds the rest through them."""
        check_is_idle(runs)
        if not runs:
            return
        for history in {tuple(history) for run in runs for history in run.histories}:
            await self._cluster.delete_history(*history)
        await delete_shared_files(runs[0].scope)
        await self._cluster.transcripts.delete(runs[0])
        await self._records.unlist_owner(runs[0])
        for run in runs:
            await self._cluster.bookmarks.delete_those_of(run.id)
            await self._records.delete(run)


def check_is_idle(runs: Sequence[RunRecord]) -> None:
    if any(run.status == "running" for run in runs):
        raise ConversationBusy(
            "a turn of the conversation is running: let it end, or cancel it"
        )


def _taken(run: RunRecord, mark: str) -> dict[str, Any]:
    """Notes that the run has taken a request, whose text is in the history of this queue."""
    info = activity.info()
    history = [str(info.workflow_id), str(info.workflow_run_id)]
    return run.with_histories([history]) | {"marks": [*run.marks, mark]}
