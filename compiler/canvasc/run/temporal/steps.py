"""Running one node on a worker, from what its workflow has sent."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter, time
from typing import Any

from google.adk.events import Event
from google.adk.workflow import BaseNode
from opentelemetry import context, propagate

from ...bsp import GraphError
from ...bsp.nodes import Lane, Node, Outcome, Waiting
from ...bsp.scheduler import Failure
from ...bsp.tracing import node_span, traced
from ...errors import CannotRun
from ...shim.core.events import is_request
from ..calls.recording import Entry
from ..calls.throttle import Throttle
from ..calls.tokens import Tokens, counting
from ..mock.script import Script
from ..overrides import Overrides
from ..package.agents import agents_used_by, toolsets_of
from ..package.loaded import LoadedPackage
from ..package.models import check_api_keys, check_server_variables, key_variables
from ..scheduler.invocation import Invocation, as_events
from ..turn import Conversation, context_at, new_services
from . import service_log
from .build import Build
from .secrets import Secrets

_LONGEST_ERROR = 10_000
# The routes of a node that has failed, and whose outcome is the failure's message.
_CAUGHT = ("caught", "failed")
_NO_CREDENTIALS = (
    "a tool asks for a credential, which Temporal would keep in its history. "
    "Give it to the tool from the worker's environment"
)


@dataclass
class _Attempt(Invocation):
    calls: Sequence[Any] = ()
    calls_before_progress: Sequence[Any] = ()

    def keep_progress(self, lane: Lane, progress: Outcome) -> None:
        lane.progress = progress
        self.calls_before_progress = [*self.calls_before_progress, *progress.calls]

    def keep_attempt(self, lane: Lane, attempt: Outcome) -> None:
        self.calls = attempt.calls

    def may_stop(self) -> None:
        raise Waiting([])


class Steps:
    def __init__(self, workflow: LoadedPackage, concurrency: int) -> None:
        self.build = Build(workflow)
        self._nodes = self.build.graph.working_nodes
        throttle = Throttle(concurrency)
        self._overrides = Overrides(workflow, throttle=throttle, records_calls=True)
        self.toolsets = toolsets_of(agents_used_by(workflow.root))
        self._models = [agent for agent, _ in workflow.model_agents]
        self._secrets = Secrets(key_variables(self._models))
        self._check = lru_cache(maxsize=64)(self._check_choices)

    def lack(self) -> str | None:
        try:
            check_server_variables(self.toolsets)
            # A model that ADK does not know is reported when it is called.
            with suppress(ValueError):
                check_api_keys(self._models, self.build.shim)
        except CannotRun as fault:
            return fault.message
        return None

    async def run(self, order: dict[str, Any]) -> dict[str, Any]:
        """A failure is part of the reply: only a step whose worker is lost is run again."""
        began, reply = perf_counter(), {"node": order["node"]}
        try:
            with _under(order["trace"]), counting(Tokens()) as tokens:
                reply |= await self._run(order)
                reply["tokens"] = tokens.count
        except CannotRun as fault:
            reply["error"] = f"on the worker, {fault.message}"
        if "error" in reply:
            reply["error"] = self._secrets.hidden_in(reply["error"])[:_LONGEST_ERROR]
        return dict(
            self._secrets.hidden_in(reply | {"seconds": perf_counter() - began})
        )

    def note(self, note: dict[str, Any]) -> None:
        """The workflow can make no spans, as it would make them again when it is replayed."""
        if label := note.get("label"):
            with _under(note["trace"]), node_span(label, time() - note["seconds"]):
                pass

    async def close(self) -> None:
        for toolset in self.toolsets:
            await toolset.close()

    async def _run(self, order: dict[str, Any]) -> dict[str, Any]:
        overrides = self._overrides.updated_from(order["cast"])
        scripted = frozenset(overrides.script or ())
        self._check(overrides.model, overrides.mock, overrides.offline, scripted)
        mocks = overrides.mocks
        mocks.calls.update(order["calls"])
        node = self._nodes[order["number"]]
        services = new_services(self.build.root, overrides.plugins)
        await service_log.repeat(order["keepsakes"], services)
        reply: dict[str, Any] = {"keepsakes": service_log.logged(services)}
        base = _context_for(order, self.build.root, services)
        scope = _Attempt(base, None, None, order["answers"])
        lane = Lane(node, order["state"], scope, after=order["after"])
        lane.progress = earlier = order["progress"] and Outcome(**order["progress"])
        try:
            with overrides.applied():
                async with asyncio.timeout(order["seconds"]):
                    outcome = await traced(lane)
            self._refuse_secrets(node, outcome)
        except Waiting as waiting:
            outcome = Outcome()
            if any(question.is_secret for question in waiting.questions):
                reply["error"] = f"{order['title']} failed: {_NO_CREDENTIALS}"
            else:
                reply["waiting"] = waiting.questions
        except (Exception, SystemExit, asyncio.CancelledError) as error:  # noqa: BLE001
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            reply["error"], outcome = (
                Failure(node, error).message,
                Outcome(calls=scope.calls),
            )
        told = list(outcome.calls)
        if lane.progress and lane.progress is not earlier:
            reply["progress"] = lane.progress._replace(calls=()).as_json()
            told = [*scope.calls_before_progress, *told]
        calls = [Entry(order["place"], *entry[1:]) for entry in told]
        reply["outcome"] = outcome._replace(calls=calls).as_json()
        return reply | {"calls": mocks.calls - Counter(order["calls"])}

    def _refuse_secrets(self, node: Node, outcome: Outcome) -> None:
        """Hiding one in data that later nodes go on with would give a wrong result."""
        has_failed = str(outcome.route).partition("\n")[0] in _CAUGHT
        if not has_failed and (
            name := self._secrets.found_in([dict(outcome.writes), outcome.result])
        ):
            raise GraphError(
                f"the result of {node.label or node.name} holds the value of {name}, which "
                "Temporal would keep in its history. Read it from the environment where it is needed"
            )

    def _check_choices(
        self, model: str | None, mock: bool, offline: bool, scripted: frozenset[str]
    ) -> None:
        """Checks the keys once for each way to run the package, and not for each step."""
        script: Script = {node: [] for node in scripted}
        choices = {"model": model, "mock": mock, "offline": offline}
        self._overrides.updated_from(choices | {"script": script, "wishes": {}}).check()


def _context_for(
    order: dict[str, Any], root: BaseNode, services: dict[str, Any]
) -> Any:
    events = as_events(order["events"])
    request = next(filter(is_request, reversed(events)), None)
    said = Event(
        author="user",
        invocation_id=order["invocation"],
        content=request.content if request else None,
    )
    ctx = context_at(
        Conversation(order["session"], {}, [said], order["user"]), root, services
    )
    ctx.session.events = events
    return ctx


@contextmanager
def _under(trace: dict[str, str]) -> Iterator[None]:
    """Spans made inside are children of the run's."""
    token = context.attach(propagate.extract(trace))
    try:
        yield
    finally:
        context.detach(token)
