"""The `Host` that several servers share. Its methods are documented in `Host`."""

import asyncio
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from ....bsp import Store
from ....run.names import is_name
from ....run.temporal import files, payloads
from ....run.temporal.connection import Server
from ....run.temporal.steps import StepRunner
from ....run.temporal.worker import working
from ..bookmarks import Bookmarks
from ..errors import (
    AlreadyAnswered,
    Draining,
    NotFound,
    TooLarge,
    TooManyRuns,
)
from ..handles import RunHandle
from ..limits import Limits
from ..questions import accepted_answer, question_answered_by
from ..requests import RunRequest
from ..validation import (
    CheckedRequest,
    check_name,
    check_required,
    check_user,
    checked,
)
from ..views import (
    Audience,
    ConversationView,
    Health,
    QuestionView,
    RunView,
    WorkflowView,
)
from ..workflows import HostedWorkflow, hosted
from .admission import CLOSED, REFUSALS, Admission, check_is_idle
from .advancing import Advancing
from .cluster import Cluster
from .following import Followers
from .new_runs import RunMaker
from .outages import OUTAGES, cause_of, refusing_outages
from .queue import ConversationQueue
from .reading import Reader
from .records import RunRecord, key_in, new_key, new_run_id

_log = logging.getLogger("canvasc.serve")
# A deletion waits so long for its conversation's queue to store the last turn and end.
_SECONDS_TO_IDLE = 15


@contextmanager
def shared_host(
    sources: Sequence[Path],
    sessions: str,
    *,
    limits: Limits | None = None,
    has_worker: bool = True,
    server: dict[str, str] | None = None,
    **options: Any,
) -> Iterator["SharedHost"]:
    """Loads the workflows, and yields their host. The `options` are those of `hosted`."""
    # Nothing is written to this store, so its folder is never made.
    with hosted(sources, Store(), runtime="temporal", **options) as workflows:
        for workflow in workflows.values() if has_worker else ():
            workflow.prepared.overrides.check()
        # A `.env` that has just been read may name the server.
        temporal = Server.named(server or {})
        yield SharedHost(workflows, sessions, temporal, limits or Limits(), has_worker)


class SharedHost:
    """With `has_worker`, it also takes the steps of its workflows, as `canvasc worker` does."""

    def __init__(
        self,
        workflows: Mapping[str, HostedWorkflow],
        sessions: str,
        server: Server,
        limits: Limits,
        has_worker: bool = True,
    ) -> None:
        self._hosted, self._limits = workflows, limits
        self.workflows: Mapping[str, WorkflowView] = {
            name: workflow.view for name, workflow in workflows.items()
        }
        self._served = {each.stored_name: each for each in workflows.values()}
        self._steps = [
            StepRunner(workflow.prepared.package, limits.runs_in_flight)
            for workflow in (workflows.values() if has_worker else ())
        ]
        self._own_queues = {server.queue_for(steps.build.id) for steps in self._steps}
        self._cluster = Cluster(sessions, server)
        self._makers = {
            name: RunMaker(workflows[name], self._cluster) for name in workflows
        }
        self._records, self._reader = self._cluster.records, Reader(self._served)
        self.bookmarks: Bookmarks = self._cluster.bookmarks
        self._followers = Followers(self._cluster, self._reader)
        self._resources, self._closing = AsyncExitStack(), asyncio.Lock()
        self._is_draining, self._drain_deadline = False, math.inf
        # This counts the requests for which there is room, and which have no follower yet.
        self._submitting = 0

    async def start_up(self) -> None:
        """Connects, and takes its share of all servers' work. It raises CannotRun if it cannot."""
        cluster = self._cluster
        self._is_draining, self._drain_deadline = False, math.inf
        async with AsyncExitStack() as stack:
            stack.push_async_callback(cluster.close)
            await cluster.connect()
            if self._steps:
                most = self._limits.runs_in_flight
                await stack.enter_async_context(
                    working(cluster.server, self._steps, most, self._is_out_of_time)
                )
            await stack.enter_async_context(_queue_worker(cluster))
            self._resources = stack.pop_all()

    async def drain(self, seconds: float) -> None:
        self._is_draining = True
        self._drain_deadline = min(self._drain_deadline, monotonic() + seconds)
        await self._followers.drain(seconds)
        async with self._closing:
            await self._resources.aclose()

    async def health(self) -> Health:
        in_flight = len(self._followers.run_ids)
        if self._is_draining:
            return Health(status="draining", runs_in_flight=in_flight)
        try:
            await self._records.check()
            await self._cluster.check_temporal()
        except OUTAGES as outage:
            _log.error("the health check has failed: %s", cause_of(outage))
            return Health(status="unavailable", runs_in_flight=in_flight)
        return Health(status="ok", runs_in_flight=in_flight)

    @refusing_outages
    async def start(self, request: RunRequest) -> RunHandle:
        workflow = self._workflow(request.workflow)
        given = checked(request, workflow, self._limits)
        self._check_not_draining()
        owner = workflow.stored_name, request.user
        mark, fingerprint = new_key(), None
        if request.idempotency_key is not None:
            mark = self._records.key_for("request", *owner, request.idempotency_key)
            fingerprint = given.fingerprint(request.conversation)
        # Requests with one idempotency key meet in one queue, even with no conversation.
        key = mark
        if request.conversation is not None:
            key = self._records.key_for("conversation", *owner, request.conversation)
        runs = await self._records.of_conversation(key)
        earlier = next((run for run in runs if mark in run.marks), None)
        if earlier and await self._records.claim(mark, str(fingerprint)):
            return await self._handle_of(earlier.id, request.stream)
        if not runs:
            check_required(request, workflow)
        run, contents = await self._makers[request.workflow].new_run(
            new_run_id(key), request, given, is_first=not runs
        )
        message = {
            "kind": "message",
            "run": vars(run),
            "mark": mark,
            "fingerprint": fingerprint,
            "answer": _answer_in(given, runs),
        }
        return await self._begin(run, message, request.stream, contents)

    @refusing_outages
    async def run(self, run_id: str, user: str | None = None) -> RunView:
        runs = await self._run_with_queue(run_id, user)
        return await self._reader.run(runs[0], runs)

    @refusing_outages
    async def cancel(self, run_id: str, user: str | None = None) -> RunView:
        run, *_ = await self._run_with_queue(run_id, user)
        if not run.has_ended:
            await self._submit(key_in(run_id), {"kind": "cancel", "run": run_id})
        return await self.run(run_id)

    @refusing_outages
    async def conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> ConversationView:
        runs = await self._turns(workflow, conversation, user)
        turns = await self._reader.turns(runs)
        return ConversationView(
            id=conversation, workflow=workflow, user=user, turns=turns
        )

    @refusing_outages
    async def conversation_owners(
        self, conversation: str
    ) -> Sequence[tuple[str, str | None]]:
        if not is_name(conversation):
            return []
        return [
            (self._served[workflow].view.name, user)
            for workflow, user in await self._records.owners_of(conversation)
            if workflow in self._served
        ]

    @refusing_outages
    async def delete_conversation(
        self, workflow: str, conversation: str, user: str | None = None
    ) -> None:
        self._check_not_draining()
        runs = await self._turns(workflow, conversation, user)
        check_is_idle(runs)
        # The queue that deletes cannot delete its own history, so it has to be a new one.
        await self._cluster.check_temporal()
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_IDLE):
                await self._cluster.wait_until_idle(key_in(runs[0].id))
        await self._submit(key_in(runs[0].id), {"kind": "delete"})

    @refusing_outages
    async def questions(
        self, audience: Audience, user: str | None = None
    ) -> Sequence[QuestionView]:
        check_user(user)
        listed = await self._records.listed_questions(audience, user)
        return [self._reader.question(q) for q in listed if q.workflow in self._served]

    @refusing_outages
    async def answer(
        self,
        question_id: str,
        answer: str,
        audience: Audience,
        user: str | None = None,
        *,
        stream: bool = False,
    ) -> RunHandle:
        self._check_not_draining()
        run_id, _, own_id = question_id.partition("-")
        run = await self._records.get(run_id)
        asked = [q for q in run.questions if q.id == own_id] if run else []
        if not (run and asked and self._is_in_reach(run, user)):
            raise NotFound("there is no such question")
        if (question := run.view_of(asked[0])).ask != audience:
            raise NotFound("there is no such question")
        if asked[0] not in run.open_questions:
            raise AlreadyAnswered(CLOSED)
        request = {
            "kind": "answer",
            "run": run_id,
            "question": own_id,
            "answer": accepted_answer(question, answer),
            "mark": new_key(),
        }
        return await self._begin(run, request, stream, {})

    async def _begin(
        self,
        run: RunRecord,
        request: dict[str, Any],
        streams: bool,
        contents: Mapping[str, bytes],
    ) -> RunHandle:
        """Submits a request that sets a run going, if there is room and a worker for it."""
        cluster, most = self._cluster, self._limits.runs_in_flight
        if len(self._followers.run_ids - {run.id}) + self._submitting >= most:
            raise TooManyRuns(f"{most} runs are in flight already: try again later")
        self._submitting += 1
        try:
            if run.task_queue not in self._own_queues:
                await cluster.check_temporal()
                await cluster.server.check_workers(cluster.client, run.task_queue)
            if contents:
                await files.share_files(run.scope, contents)
            verdict = await self._submit(key_in(run.id), request)
            return await self._handle_of(verdict["run"], streams)
        finally:
            self._submitting -= 1

    async def _submit(self, key: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            verdict = await self._cluster.submit(key, request)
        except payloads.TooLarge:
            raise TooLarge(
                "the request is too large: send long texts as files"
            ) from None
        if refusal := verdict.get("refusal"):
            code, message, field = refusal
            raise REFUSALS[code](message, field)
        return verdict

    async def _handle_of(self, run_id: str, streams: bool) -> RunHandle:
        runs = await self._run_with_queue(run_id, None)
        speakers = self._served[runs[0].workflow].speakers if streams else None
        return self._followers.follow(await self._reader.run(runs[0], runs), speakers)

    async def _run_with_queue(self, run_id: str, user: str | None) -> list[RunRecord]:
        runs = await self._records.with_queue_of(run_id)
        if not (runs and self._is_in_reach(runs[0], user)):
            raise NotFound("there is no such run")
        return runs

    async def _turns(
        self, workflow: str, conversation: str, user: str | None
    ) -> list[RunRecord]:
        check_name(conversation, "conversation")
        check_user(user)
        owner = self._workflow(workflow).stored_name, user
        key = self._records.key_for("conversation", *owner, conversation)
        if not (runs := await self._records.of_conversation(key)):
            raise NotFound("there is no such conversation", "conversation")
        return runs

    def _workflow(self, name: str) -> HostedWorkflow:
        if name not in self._hosted:
            raise NotFound(f"there is no workflow {name[:80]!r}", "workflow")
        return self._hosted[name]

    def _is_in_reach(self, run: RunRecord, user: str | None) -> bool:
        check_user(user)
        return run.workflow in self._served and user in (None, run.user)

    def _is_out_of_time(self) -> bool:
        return monotonic() > self._drain_deadline

    def _check_not_draining(self) -> None:
        if self._is_draining:
            raise Draining("the server is shutting down: try again")


def _answer_in(given: CheckedRequest, runs: Sequence[RunRecord]) -> list[str] | None:
    """Returns the run and the question that a message answers, with the accepted answer."""
    waiting = next((run for run in runs if not run.has_ended), None)
    if not waiting or waiting.status != "waiting":
        return None
    questions = [waiting.view_of(question) for question in waiting.open_questions]
    if answered := question_answered_by(given, questions, waiting.inputs_fingerprint):
        run_id, _, own_id = answered.id.partition("-")
        return [run_id, own_id, accepted_answer(answered, given.message)]
    return None


def _queue_worker(cluster: Cluster) -> Worker:
    """Every server takes these tasks, as a `canvasc worker` does not know the database."""
    return Worker(
        cluster.client,
        task_queue=cluster.task_queue,
        workflows=[ConversationQueue],
        activities=[Admission(cluster).admit, Advancing(cluster).advance],
        workflow_runner=UnsandboxedWorkflowRunner(),
        # An activity that follows a run only waits.
        max_concurrent_activities=10_000,
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        # Otherwise it takes two seconds of deciding, on a busy machine, for a deadlock.
        debug_mode=True,
    )
