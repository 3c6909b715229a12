"""The Temporal workflow of one run.

It runs the scheduler, waits for answers, and continues as a new workflow from a
checkpoint when its history grows long. Temporal replays it, so it must be deterministic.
"""

import asyncio
from typing import Any, NoReturn

from google.adk.platform.time import set_time_provider
from opentelemetry import context, trace
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ...bsp import Question
from ...bsp.scheduler import Ending
from ...shim.core.loose import chosen
from ..scheduler.invocation import Invocation
from ..turn import Conversation, context_at, new_services, result_of
from . import service_log
from .build import SERVED
from .dispatch import Dispatcher
from .driver import Checkpoint, Driver, RunState
from .payloads import ANSWER, PING, SERVICE_LOG, WORKFLOW, TooLarge, pack, unpack

# ADK makes a span for each agent, and would make it again at each replay.
_UNSAMPLED = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))


# A bug of ours fails the run, where Temporal would otherwise retry it for ever.
@workflow.defn(name=WORKFLOW, failure_exception_types=[Exception])
class Run:
    @workflow.init
    def __init__(self, start: RawValue) -> None:
        data: dict[str, Any] = unpack(start.payload)
        self._start = data
        self._build = build = SERVED[data["build"]]
        self._services = new_services(build.root)
        self._dispatcher = Dispatcher(build, data, self._services)
        self._run_state = RunState(
            build,
            self._dispatcher,
            finished=set(data.get("finished", ())),
            failed=set(data.get("failed", ())),
            steps=data.get("steps", 0),
        )
        self._questions = [Question(*fields) for fields in data.get("questions", ())]
        self._answers: dict[str, str] = data.get("answers", {})
        self._is_signalled = False

    @workflow.run
    async def run(self, start: RawValue) -> RawValue:
        set_time_provider(workflow.time)
        context.attach(trace.set_span_in_context(_UNSAMPLED))
        await service_log.repeat(self._dispatcher.service_log, self._services)
        try:
            return await self._run(self._start.get("position"))
        except TooLarge as fault:
            raise ApplicationError(
                str(fault), type="TooLarge", non_retryable=True
            ) from None

    @workflow.signal(name=ANSWER)
    def answer(self, given: Any) -> None:
        """Takes text, or `{"answer", "node", "id"}`. It ignores what answers no question."""
        self._is_signalled = True
        fields = given if isinstance(given, dict) else {"answer": given}
        if not isinstance(fields.get("answer"), str):
            return
        for question in self._questions:
            has_node = fields.get("node") in (None, question.node)
            has_id = fields.get("id") in (None, question.id)
            if has_node and has_id and question.id not in self._answers:
                if (accepted := chosen(fields["answer"], question.choices)) is not None:
                    self._answers[question.id] = accepted
                return

    @workflow.query(name=PING)
    def ping(self) -> bool:
        return True

    async def _run(self, checkpoint: Checkpoint | None) -> RawValue:
        dispatcher = self._dispatcher
        while True:
            driver = self._driver_at(checkpoint)
            ending, checkpoint = await self._drive(driver)
            report, for_next_turn = self._report(ending, driver.scope)
            if ending.failure:
                resumption = self._start_at(checkpoint) | {"shape": self._build.shape}
                raise ApplicationError(
                    ending.failure.message[:1000],
                    _with_if_it_fits(report, **for_next_turn, resumption=resumption),
                    type="RunFailed",
                    non_retryable=True,
                )
            if not checkpoint:
                return _with_if_it_fits(report, **for_next_turn)
            self._questions = ending.questions
            if dispatcher.close_if_long():
                self._continue_at(checkpoint)
            if not any(question.id in self._answers for question in self._questions):
                self._is_signalled = False
                await dispatcher.report_waiting(report, **for_next_turn)
                await workflow.wait_condition(lambda: self._is_signalled)

    async def _drive(self, driver: Driver) -> tuple[Ending, Checkpoint | None]:
        """Runs the driver until it stops, or continues as a new workflow on the way."""
        dispatcher, task = self._dispatcher, asyncio.create_task(driver.run())
        await workflow.wait_condition(
            lambda: (
                task.done() or (dispatcher.is_closed and not dispatcher.pending_count)
            )
        )
        if not task.done():
            self._continue_at(driver.checkpoint())
        return task.result()

    def _driver_at(self, checkpoint: Checkpoint | None) -> Driver:
        start = Conversation.from_json(self._start["conversation"])
        base = context_at(start, self._build.root, self._services)
        scope = Invocation(base, self._dispatcher.said, None, self._answers)
        driver = Driver(self._run_state, self._build.graph, scope)
        return driver.restore(checkpoint) if checkpoint else driver.start(start.state)

    def _report(
        self, ending: Ending, scope: Invocation
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns what the client needs, and what only a further turn would need."""
        dispatcher = self._dispatcher
        result = result_of(ending, self._build.root, scope, None, dispatcher.usage)
        error = ending.failure.message if ending.failure else None
        summary = result.summary(error)
        report = {
            "summary": summary._asdict(),
            "attachments": result.attachments,
            "calls": dispatcher.mock_calls,
        }
        for_next_turn = {
            "conversation": result.conversation._asdict(),
            SERVICE_LOG: dispatcher.service_log,
        }
        return report, for_next_turn

    def _start_at(self, checkpoint: Checkpoint | None) -> dict[str, Any]:
        """Returns the argument of a workflow that goes on from the checkpoint."""
        run, dispatcher = self._run_state, self._dispatcher
        return self._start | {
            "conversation": self._start["conversation"] | {"state": {}},
            "position": checkpoint,
            "serial": dispatcher.serial,
            "usage": dispatcher.usage,
            "calls": dispatcher.mock_calls,
            SERVICE_LOG: dispatcher.service_log,
            "steps": run.steps,
            "finished": sorted(run.finished),
            "failed": sorted(run.failed),
            "questions": self._questions,
            "answers": self._answers,
        }

    def _continue_at(self, checkpoint: Checkpoint) -> NoReturn:
        start = self._start_at(checkpoint)
        workflow.continue_as_new(pack(start, "the run's state and conversation"))


def _with_if_it_fits(report: dict[str, Any], **more: Any) -> RawValue:
    """Packs the report with `more`, or alone if both would not fit in a payload."""
    try:
        return pack(report | more, "")
    except TooLarge:
        return pack(report, "the run's state and output")
