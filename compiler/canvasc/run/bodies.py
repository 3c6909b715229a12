"""A map's elements and a subflow on the scheduler: each a run of its own, in the one journal."""

import json
from collections.abc import Sequence
from functools import partial
from hashlib import blake2b
from typing import Any, NamedTuple

from google.adk.agents import InvocationContext

from ..bsp import CompiledGraph
from ..bsp.compiled import results_and_path
from ..bsp.lanes import Lane
from ..bsp.nodes import Node, Outcome
from ..bsp.replay import GIVEN_UP, give_up
from .identity import AgentIdentity
from .invocation import Invocation
from .protocol import Shim
from .recording import element_of
from .results import in_canvas_order
from .work import Work


class _Ending(NamedTuple):
    output: Any
    tokens: int
    path: Sequence[str]


def with_body(run: Work, nested: Any, graph: CompiledGraph, shim: Shim) -> Work:
    """The agent says what is to be run, and makes its result. `graph` is its body."""

    async def run_body(
        lane: Lane, moment: int, ctx: InvocationContext, start: Any
    ) -> _Ending:
        # A tool inside it is part of its model's step, and is ADK's to run.
        token = nested.body_runner.set(None)
        id_, events = start.events()
        session = ctx.session.model_copy(update={"state": {}, "events": events})
        said = next(
            (e.content for e in reversed(events) if e.invocation_id == id_), None
        )
        base = ctx.model_copy(
            update={"invocation_id": id_, "session": session, "user_content": said}
        )
        within = [*lane.scope.within, moment, element_of(start.identity)]
        scope = Invocation(base, lane.scope.listener, lane.scope.journal, within=within)
        key = _key(lane, start.identity) if scope.journal else 0
        while scope.journal and (GIVEN_UP, key) in scope.journal.unclaimed:
            key += 1
        try:
            ending = await graph.execute_inside(
                shim.canvas_keys(start.state)[0],
                scope,
                scope.journal,
                scope.listener,
                key,
            )
        finally:
            nested.body_runner.reset(token)
        if ending.failure:
            if scope.journal and _has_no_attempt_left(ending.failure.node, shim):
                give_up(
                    scope.journal,
                    key,
                    [node for node, _ in ending.lane.history()],
                    within,
                )
            raise shim.error(ending.failure.message) from ending.failure.error
        history = in_canvas_order(ending.lane.history(), shim)
        tokens = sum(outcome.tokens for _, outcome in history)
        output = ending.lane.state.get(nested.output_slot)
        return _Ending(output, tokens, results_and_path(history)[1])

    async def run_owner(lane: Lane) -> Outcome:
        token = nested.body_runner.set(partial(run_body, lane, len(lane.history())))
        try:
            return await run(lane)
        finally:
            nested.body_runner.reset(token)

    return run_owner


def _has_no_attempt_left(node: Node, shim: Shim) -> bool:
    """Its failures are stored as outcomes, so going on from them would only fail again."""
    return (
        isinstance(node.identity, AgentIdentity)
        and shim.role_of(node.identity.agent) == "settle"
    )


def _key(lane: Lane, identity: Any) -> int:
    text = json.dumps([lane.node.name, lane.after, identity])
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())
