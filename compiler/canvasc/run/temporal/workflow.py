"""One run as a Temporal workflow."""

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
from .dispatch import Dispatch
from .driver import Driver, Shared
from .payloads import ANSWER, PING, WORKFLOW, TooLarge, pack, unpack

# ADK makes a span for each agent, and would make it again at each replay.
_UNSAMPLED = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))


# A fault of ours fails the run, where Temporal would try it again for ever.
@workflow.defn(name=WORKFLOW, failure_exception_types=[Exception])
class Run:
    @workflow.init
    def __init__(self, start: RawValue) -> None:
        data: dict[str, Any] = unpack(start.payload)
        self._start = data
        self._build = build = SERVED[data["build"]]
        self._services = new_services(build.root)
        self._dispatch = Dispatch(build, data, self._services)
        self._shared = Shared(
            build,
            self._dispatch,
            set(data.get("finished", ())),
            set(data.get("failed", ())),
            data.get("steps", 0),
        )
        self._questions = [Question(*one) for one in data.get("questions", ())]
        self._answers: dict[str, str] = data.get("answers", {})
        self._is_signalled = False

    @workflow.run
    async def run(self, start: RawValue) -> RawValue:
        set_time_provider(workflow.time)
        context.attach(trace.set_span_in_context(_UNSAMPLED))
        await service_log.repeat(self._dispatch.keepsakes, self._services)
        try:
            return await self._run(self._start.get("position"))
        except TooLarge as fault:
            raise ApplicationError(
                str(fault), type="TooLarge", non_retryable=True
            ) from None

    @workflow.signal(name=ANSWER)
    def answer(self, given: Any) -> None:
        """Text, or `{"answer", "node"}`. What answers no waiting question is passed over."""
        self._is_signalled = True
        fields = given if isinstance(given, dict) else {"answer": given}
        for question in self._questions:
            is_meant = fields.get("node") in (None, question.node) and fields.get(
                "id"
            ) in (None, question.id)
            if (
                is_meant
                and question.id not in self._answers
                and isinstance(fields.get("answer"), str)
            ):
                if (accepted := chosen(fields["answer"], question.choices)) is not None:
                    self._answers[question.id] = accepted
                return

    @workflow.query(name=PING)
    def ping(self) -> bool:
        return True

    async def _run(self, position: dict[str, Any] | None) -> RawValue:
        dispatch = self._dispatch
        while True:
            flight = self._flight_at(position)
            flying = asyncio.create_task(flight.fly())
            await workflow.wait_condition(
                lambda flying=flying: (
                    flying.done() or (dispatch.is_closed and not dispatch.in_flight)
                )  # type: ignore[misc]
            )
            if not flying.done():
                self._continue_at(flight.written_down())
            ending, position = flying.result()
            report, conversation = self._report(ending, flight.scope)
            for_next_turn = {
                "conversation": conversation,
                "keepsakes": dispatch.keepsakes,
            }
            if ending.failure:
                details = _with_if_it_fits(
                    report,
                    **for_next_turn,
                    resumption=self._carried(position) | {"shape": self._build.shape},
                )
                raise ApplicationError(
                    ending.failure.message[:1000],
                    details,
                    type="RunFailed",
                    non_retryable=True,
                )
            if not position:
                return _with_if_it_fits(report, **for_next_turn)
            self._questions = ending.questions
            if dispatch.close_if_long():
                self._continue_at(position)
            if not any(question.id in self._answers for question in self._questions):
                self._is_signalled = False
                await dispatch.note_waiting(report, **for_next_turn)
                await workflow.wait_condition(lambda: self._is_signalled)

    def _flight_at(self, position: dict[str, Any] | None) -> Driver:
        start = Conversation.from_json(self._start["conversation"])
        base = context_at(start, self._build.root, self._services)
        flight = Driver(
            self._shared, self._build.graph, Invocation(base, None, None, self._answers)
        )
        return flight.start_at(position) if position else flight.start(start.state)

    def _report(
        self, ending: Ending, scope: Invocation
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        result = result_of(ending, self._build.root, scope, None, self._dispatch.tokens)
        error = ending.failure.message if ending.failure else None
        summary = result.summary(error)
        report = {
            "summary": summary._asdict(),
            "tokens": result.tokens,
            "attachments": result.attachments,
            "calls": self._dispatch.calls,
        }
        return report, result.conversation._asdict()

    def _carried(self, position: dict[str, Any] | None) -> dict[str, Any]:
        shared, dispatch = self._shared, self._dispatch
        return self._start | {
            "conversation": self._start["conversation"] | {"state": {}},
            "position": position,
            "serial": dispatch.serial,
            "tokens": dispatch.tokens,
            "calls": dispatch.calls,
            "keepsakes": dispatch.keepsakes,
            "steps": shared.steps,
            "finished": sorted(shared.finished),
            "failed": sorted(shared.failed),
            "questions": self._questions,
            "answers": self._answers,
        }

    def _continue_at(self, position: dict[str, Any]) -> NoReturn:
        workflow.continue_as_new(
            pack(self._carried(position), "the run's state and conversation")
        )


def _with_if_it_fits(report: dict[str, Any], **more: Any) -> RawValue:
    """Only resuming, or another turn, needs more than the report."""
    try:
        return pack(report | more, "")
    except TooLarge:
        return pack(report, "the run's state and output")
