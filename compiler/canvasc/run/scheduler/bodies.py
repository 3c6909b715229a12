"""Runs a map's elements and a subflow on the scheduler.

Each is a run of its own on the body's graph, and its steps go into the outer run's
journal. So a resumed run repeats no element that has finished.
"""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from functools import partial
from hashlib import blake2b
from heapq import heapreplace
from typing import Any, NamedTuple

from google.adk.agents import InvocationContext

from ...bsp import CompiledGraph
from ...bsp.compiled import results_and_path
from ...bsp.edits import with_edits_inside
from ...bsp.nodes import Lane, Node, Outcome
from ...bsp.replay import GIVEN_UP, TOLERATED, give_up
from ...bsp.scheduler import Ending
from ...bsp.usage import Usage, total_of
from ...shim.core.agent_tree import Role
from ...shim.core.failed_answers import with_answers
from ...shim.workflow.bodies import Ending as BodyEnding
from ..calls.recording import element_of
from ..package.protocol import Shim
from ..results import in_canvas_order
from .executors import Executor
from .identity import AgentIdentity
from .invocation import Invocation


class BodyResult(NamedTuple):
    output: Any
    usage: Usage
    path: Sequence[str]


# It takes the body, its owner's lane, the shim's `Start`, and the scope to run it in.
RunBody = Callable[["Body", Lane, Any, Invocation], Awaitable[BodyResult]]


class Body(NamedTuple):
    """A body is the graph that a map or a subflow runs."""

    # This is the shim's agent, which says what to run and puts the results together.
    nested: Any
    graph: CompiledGraph
    shim: Shim

    def around(self, run: Executor) -> Executor:
        """Wraps the owner's executor, so that the scheduler and not ADK runs the body."""

        async def run_owner(lane: Lane) -> Outcome:
            usages: dict[int, Usage] = {}
            seconds: dict[int, float] = defaultdict(float)
            token = self.nested.body_runner.set(
                partial(self._run, lane, len(lane.history()), usages, seconds)
            )
            try:
                outcome = await run(lane)
            finally:
                self.nested.body_runner.reset(token)
            outcome = with_edits_inside(outcome, lane, lane.scope.journal)
            if any(seconds.values()):
                outcome = outcome._replace(uncached_seconds=self._duration(seconds))
            # The owner's meter has not seen the steps that a resumed run has replayed, nor
            # those that ran on Temporal's workers.
            inside = total_of(usages.values())
            if (inside.calls, inside.tokens) > (
                outcome.usage.calls,
                outcome.usage.tokens,
            ):
                return outcome._replace(usage=inside)
            return outcome

        return run_owner

    async def go_through(self, lane: Lane, driver: RunBody) -> None:
        """Has the driver take each run of the body, with none of the owner's retries."""
        ctx = lane.scope.context(self.nested, lane.history(), dict(lane.state))
        run = partial(self._run, lane, len(lane.history()), {}, defaultdict(float))
        tokens = self.nested.body_runner.set(run), body_driver.set(driver)
        try:
            async for _ in self.nested.run_async(ctx):
                pass
        finally:
            self.nested.body_runner.reset(tokens[0])
            body_driver.reset(tokens[1])

    def state_at(self, start: Any) -> dict[str, Any]:
        return self.shim.canvas_keys(start.state)[0]

    def show_history(
        self,
        start: Any,
        scope: Invocation,
        history: Callable[[], list[tuple[Node, Outcome]]],
    ) -> None:
        """Lets the shim read what a body has said, should a timeout cut it off."""
        # A package that an earlier release has built has no answers.
        if hasattr(start, "show_events_by"):
            start.show_events_by(lambda: scope.context(self.nested.body, history(), {}))

    def result_of(self, ending: Ending) -> BodyResult:
        if ending.failure:
            error = self.error(ending.failure.message, self.answers_in(ending))
            raise error from ending.failure.error
        history = in_canvas_order(ending.lane.history(), self.shim)
        usage = total_of(outcome.usage for _, outcome in history)
        output = ending.lane.state.get(self.nested.output_slot)
        return BodyResult(output, usage, results_and_path(history)[1])

    def error(self, message: str, answers: Sequence[str]) -> Exception:
        """Returns the error of a body that has said these answers, and then failed."""
        return with_answers(self.shim.error(message), answers)

    def answers_in(self, ending: Ending) -> Sequence[str]:
        """Returns the answers that a body has said before its failure."""
        # A package that an earlier release has built has no answers.
        if not (ending.failure and hasattr(self.nested, "answers_of_failed_body")):
            return ()
        lane = ending.lane
        ctx = lane.scope.context(self.nested.body, lane.history(), {})
        return list(self.nested.answers_of_failed_body(ctx, ending.failure.error))

    def tolerated_failure(self, start: Any, ending: Ending) -> str | None:
        """Returns the message of a failure after which the owner goes on. It is final."""
        # A package that an earlier release has built tolerates none.
        if not (ending.failure and hasattr(start, "tolerates")):
            return None
        message = ending.failure.message
        return message if start.tolerates(message) else None

    def has_no_attempt_left(self, ending: Ending) -> bool:
        """Says whether resuming would only fail again, as the failures are stored outcomes."""
        identity = ending.failure.node.identity if ending.failure else None
        return (
            isinstance(identity, AgentIdentity)
            and self.shim.role_of(identity.agent) == Role.CATCH
        )

    def _duration(self, seconds: dict[int, float]) -> float:
        """Returns how long the elements take if each begins as soon as there is room."""
        at_once = min(getattr(self.nested, "max_concurrency", 1), len(seconds))
        ends = [0.0] * at_once
        for element in sorted(seconds):
            heapreplace(ends, ends[0] + seconds[element])
        return max(ends)

    async def _run(
        self,
        lane: Lane,
        moment: int,
        usages: dict[int, Usage],
        seconds: dict[int, float],
        ctx: InvocationContext,
        start: Any,
    ) -> BodyEnding:
        """Runs one element or the subflow, and notes its usage and its seconds."""
        id_, events = start.events()
        session = ctx.session.model_copy(update={"state": {}, "events": events})
        own_events = (event for event in reversed(events) if event.invocation_id == id_)
        message = next((event.content for event in own_events), None)
        base = ctx.model_copy(
            update={"invocation_id": id_, "session": session, "user_content": message}
        )
        within = [*lane.scope.within, moment, element_of(start.identity)]
        scope = Invocation(base, lane.scope.listener, lane.scope.journal, within=within)
        scope.ways = lane.scope.ways
        # A tool inside it is part of its model's step, and is ADK's to run.
        token = self.nested.body_runner.set(None)
        try:
            result = await body_driver.get()(self, lane, start, scope)
        finally:
            self.nested.body_runner.reset(token)
            seconds[element_of(start.identity)] += scope.seconds
        usages[element_of(start.identity)] = result.usage
        return BodyEnding(result.output, result.usage.tokens, result.path)


async def _run_here(
    body: Body, lane: Lane, start: Any, scope: Invocation
) -> BodyResult:
    journal = scope.journal
    key = body_key(lane.node.name, lane.after, start.identity) if journal else 0
    while journal and (GIVEN_UP, key) in journal.unclaimed:
        key += 1
    if journal and (earlier := journal.unclaimed.pop((TOLERATED, key), None)):
        answers = earlier.outcome.writes.get("answers", ())
        raise body.error(earlier.outcome.result, answers)
    on_start = partial(body.show_history, start, scope)
    state = body.state_at(start)
    if scope.ways:
        scope.ways.note_body(lane, key, start.identity, state)
    ending = await body.graph.execute_inside(
        state, scope, journal, scope.listener, key, on_start
    )
    scope.seconds = ending.lane.clock
    if journal and (failure := body.tolerated_failure(start, ending)):
        answers = body.answers_in(ending)
        outcome = Outcome({"answers": answers} if answers else {}, result=failure)
        journal.add(Node(TOLERATED), key, outcome, 0)
    elif journal and body.has_no_attempt_left(ending):
        give_up(journal, key, [node for node, _ in ending.lane.history()], scope.within)
    return body.result_of(ending)


# Temporal sets this to run bodies in its own way.
body_driver: ContextVar[RunBody] = ContextVar("body_driver", default=_run_here)


def body_key(owner: str, after: int, identity: Any) -> int:
    """Returns the number that tells this run of a body from the others in the journal."""
    text = json.dumps([owner, after, identity])
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())
