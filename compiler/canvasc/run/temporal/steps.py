"""Runs one node on a worker, from the request that its workflow has sent.

The reply goes into Temporal's history, so the worker's secrets are kept out of it.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from time import perf_counter, time
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event
from opentelemetry import context, propagate

from ...bsp import GraphError
from ...bsp.nodes import Lane, Node, Outcome, Waiting
from ...bsp.scheduler import Failure
from ...bsp.texts import to_json
from ...bsp.tracing import node_span, traced
from ...errors import CannotRun
from ...shim.core.events import is_request
from ...shim.core.redaction import known_secrets, variable_quoted_in, without_secrets
from ...shim.core.setup_faults import ON_THE_WORKER
from ..calls.metering import metering
from ..calls.recording import Entry
from ..calls.throttle import Throttle
from ..mock.script import Script
from ..overrides import Overrides
from ..package.agents import agents_used_by, toolsets_of
from ..package.loaded import LoadedPackage
from ..package.models import check_api_keys, check_server_variables, key_variables
from ..scheduler.invocation import Invocation, SideEffectLog, as_events
from ..scheduler.outcomes import route_name
from ..turn import Conversation, context_at, new_services
from . import service_log
from .build import Build
from .files import WorkerArtifacts
from .payloads import OVERRIDES, REPORTS_TEXT, SERVICE_LOG
from .said import SaidTexts

_MAX_ERROR_LENGTH = 10_000
# A node takes these routes when it has failed, and its outcome is the failure's message.
_FAILURE_ROUTES = ("caught", "failed")
_NO_CREDENTIALS = (
    "a tool asks for a credential, which Temporal would keep in its history. "
    "Give it to the tool from the worker's environment"
)


class StepRunner:
    """Runs the steps of one package, for any number of runs, each with its own overrides."""

    def __init__(self, package: LoadedPackage, concurrency: int) -> None:
        self.build = Build(package)
        self._nodes = self.build.graph.working_nodes
        throttle = Throttle(concurrency)
        self._overrides = Overrides(package, throttle=throttle, records_calls=True)
        self._toolsets = toolsets_of(agents_used_by(package.root))
        self._models = [agent for agent, _ in package.model_agents]
        self._secrets = _Secrets(key_variables(self._models))
        # Keys are checked once for each way to run the package, and not for each step.
        self._check_once = lru_cache(maxsize=64)(self._check)

    def missing_settings(self) -> str | None:
        """Says which keys or variables a run without overrides would miss on this worker."""
        try:
            check_server_variables(self._toolsets)
            # A model that ADK does not know is reported when it is called.
            with suppress(ValueError):
                check_api_keys(self._models, self.build.shim)
        except CannotRun as fault:
            return fault.message
        return None

    async def run(self, request: dict[str, Any]) -> dict[str, Any]:
        """A failure is part of the reply, so only a step whose worker is lost is retried."""
        began, reply = perf_counter(), {"node": request["node"]}
        try:
            with _within_trace(request["trace"]), metering() as meter:
                reply |= await self._run(request)
            if meter.usage.calls:
                reply["usage"] = meter.usage
        except CannotRun as fault:
            reply["error"] = f"{ON_THE_WORKER} {fault.message}"
        if "error" in reply:
            reply["error"] = self._secrets.redacted(reply["error"])[:_MAX_ERROR_LENGTH]
        reply["seconds"] = perf_counter() - began
        return dict(self._secrets.redacted(reply))

    def trace_report(self, report: dict[str, Any]) -> None:
        """Makes the span of a node that ran in the workflow, which would repeat it on replay."""
        if label := report.get("label"):
            began = time() - report["seconds"]
            with _within_trace(report["trace"]), node_span(label, began):
                pass

    async def close(self) -> None:
        for toolset in self._toolsets:
            await toolset.close()

    async def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        overrides = self._overrides.updated_from(request[OVERRIDES])
        scripted = frozenset(overrides.script or ())
        self._check_once(overrides.model, overrides.mock, overrides.offline, scripted)
        overrides.mocks.calls.update(request["calls"])
        services = new_services(self.build.root, overrides.plugins)
        artifacts = WorkerArtifacts(offer=request.get("files"))
        services["artifact_service"] = artifacts
        await service_log.repeat(request[SERVICE_LOG], services)
        reply: dict[str, Any] = {SERVICE_LOG: service_log.logged(services)}
        events = await artifacts.with_bytes(as_events(request["events"]))
        base = self._context_for(request, events, services)
        said = SaidTexts() if request.get(REPORTS_TEXT) else None
        scope = _StepScope(base, said, None, request["answers"])
        scope.losses = request.get("losses", 0)
        node = self._nodes[request["number"]]
        lane = Lane(node, request["state"], scope, after=request["after"])
        lane.progress = earlier = request["progress"] and Outcome.from_json(
            request["progress"]
        )
        try:
            with overrides.applied():
                async with asyncio.timeout(request["seconds"]):
                    outcome = await traced(lane)
            self._refuse_secrets(node, outcome)
        except Waiting as waiting:
            outcome = Outcome()
            if any(question.is_secret for question in waiting.questions):
                reply["error"] = f"{request['title']} failed: {_NO_CREDENTIALS}"
            else:
                reply["waiting"] = waiting.questions
        except (Exception, SystemExit, asyncio.CancelledError) as error:  # noqa: BLE001
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            reply["error"] = Failure(node, error).message
            outcome = Outcome(calls=scope.failed_calls)
        reply |= said.take() if said else {}
        entries = list(outcome.calls)
        if lane.progress and lane.progress is not earlier:
            reply["progress"] = lane.progress._replace(calls=()).as_json()
            entries = [*scope.calls_before_progress, *entries]
        # Only the workflow knows the step's place in the run.
        calls = [Entry(request["place"], *rest) for _, *rest in entries]
        reply["outcome"] = outcome._replace(calls=calls).as_json()
        return reply | {"calls": overrides.mocks.calls - Counter(request["calls"])}

    def _check(
        self, model: str | None, mock: bool, offline: bool, scripted: frozenset[str]
    ) -> None:
        script: Script = {node: [] for node in scripted}
        replace(
            self._overrides,
            model=model,
            mock=mock,
            offline=offline,
            script=script or None,
        ).check()

    def _context_for(
        self, request: dict[str, Any], events: list[Event], services: dict[str, Any]
    ) -> InvocationContext:
        user_event = next(filter(is_request, reversed(events)), None)
        message = Event(
            author="user",
            invocation_id=request["invocation"],
            content=user_event.content if user_event else None,
        )
        start = Conversation(request["session"], {}, [message], request["user"])
        ctx = context_at(start, self.build.root, services)
        ctx.session.events = events
        return ctx

    def _refuse_secrets(self, node: Node, outcome: Outcome) -> None:
        """Redacting a secret in data that later nodes use would give a wrong result."""
        if route_name(outcome) in _FAILURE_ROUTES:
            return
        if name := self._secrets.variable_in([dict(outcome.writes), outcome.result]):
            raise GraphError(
                f"the result of {node.label or node.name} holds the value of {name}, "
                "which Temporal would keep in its history. Read it from the environment "
                "where it is needed"
            )


@dataclass
class _StepScope(Invocation):
    """Keeps for the reply what a run on the scheduler would write to its journal."""

    failed_calls: Sequence[Any] = ()
    calls_before_progress: Sequence[Any] = ()
    # So many workers have been lost while they had this step.
    losses: int = 0

    def side_effects_of(self, lane: Lane) -> SideEffectLog:
        return _LostAttempts(self.losses)

    def keep_progress(self, lane: Lane, progress: Outcome) -> None:
        lane.progress = progress
        self.calls_before_progress = [*self.calls_before_progress, *progress.calls]

    def keep_attempt(self, lane: Lane, attempt: Outcome) -> None:
        self.failed_calls = attempt.calls

    def may_stop(self) -> None:
        raise Waiting([])


@dataclass(frozen=True)
class _LostAttempts:
    """Takes it that each lost worker has used up one attempt of all the work in a step.

    A worker cannot write to the history in mid-step. So the only record that work may
    have started is Temporal's own, that the step was handed out.
    """

    count: int

    async def start(self, agent_name: str, attempts: tuple[int, ...]) -> bool:
        return sum(attempts) >= self.count

    def drop(self) -> None:
        pass

    def end(self) -> None:
        pass


class _Secrets:
    """Finds the values of the worker's secret environment variables in JSON data."""

    def __init__(self, key_variables: Iterable[str]) -> None:
        self._known = known_secrets(key_variables)
        self._as_json = {
            json.dumps(value)[1:-1]: name for value, name in self._known.items()
        }

    def variable_in(self, data: Any) -> str | None:
        return variable_quoted_in(to_json(data), self._as_json)

    def redacted(self, data: Any) -> Any:
        if not self.variable_in(data):
            return data
        return without_secrets(json.loads(to_json(data)), self._known)


@contextmanager
def _within_trace(trace: dict[str, str]) -> Iterator[None]:
    """Makes the spans inside the block children of the run's span."""
    token = context.attach(propagate.extract(trace))
    try:
        yield
    finally:
        context.detach(token)
