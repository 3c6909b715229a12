"""What each kind of leaf does when the scheduler runs it."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from google.adk.agents import BaseAgent, Context
from google.adk.events import Event

from ...bsp.nodes import NOTHING, Lane, Outcome, Question, Waiting
from ...bsp.progress import Text
from ...bsp.state_copy import StateCopy, as_it_stands, changes
from ...shim.core.threads import awaitable
from ..adk_compat import substitute_for
from ..calls.recording import Entry
from ..package.protocol import Shim
from .agent_turn import id_of_question, take_turn
from .identity import is_shims
from .routes import EXIT_LOOP, EXIT_WORKFLOW, SKIP
from .storable import storable

Work = Callable[[Lane], Awaitable[Outcome]]


def whole_agent(agent: BaseAgent, shim: Shim, loop: Any) -> Work:
    """ADK runs the agent, and all that is in it. `loop` is the guarded loop around it."""
    return partial(take_turn, agent, shim, loop)


def callbacks(agent: BaseAgent, functions: Sequence[Any], shim: Shim) -> Work:
    """The `before_agent_callback` or `after_agent_callback` of an agent that we run."""
    # The shim's look at every input and change none, so they are spared the copies.
    are_ours = is_shims(functions)

    async def mark_fork(lane: Lane) -> Outcome:
        """Lanes keep branches apart, so all that is left of a `Fork` is its event."""
        event = {"author": agent.name, "invocation_id": lane.scope.base.invocation_id}
        return Outcome(messages=[event])

    async def run(lane: Lane) -> Outcome:
        state = dict(lane.state) if are_ours else StateCopy(lane.state)
        context, content = (
            Context(lane.scope.context(agent, lane.history(), state)),
            None,
        )
        for function in functions:
            takes_keyword = "callback_context" in inspect.signature(function).parameters
            content = (
                function(callback_context=context)
                if takes_keyword
                else function(context)
            )
            if content := await content if inspect.isawaitable(content) else content:
                break
        actions = context.actions
        if (
            not (written := actions.state_delta | changes(state, lane.state))
            and not content
        ):
            return NOTHING
        writes, removed = storable(written, shim)
        actions.state_delta = {}
        event = Event(
            author=agent.name,
            invocation_id=context.invocation_id,
            content=content,
            actions=actions,
        )
        return Outcome(
            writes, removed, route=SKIP if content else None, messages=[event]
        )

    is_fork = are_ours and [type(f).__name__ for f in functions] == ["Fork"]
    return mark_fork if is_fork else run


def step(agent: Any, shim: Shim) -> Work:
    usual_call = _caller(agent, agent.function, shim)
    promises_keys, label = agent.outputs or agent.output_key, shim.node_of(agent)

    async def run(lane: Lane) -> Outcome:
        function = substitute_for(agent).function
        call = usual_call
        if function is not agent.function:
            call = _caller(agent, function, shim)
        given = lane.state if agent.reads is None else _only(agent.reads, lane.state)
        returned = await call(lane, own := StateCopy(given))
        if returned is None and not promises_keys:
            return NOTHING
        writes, result = shim.settle(
            agent, as_it_stands(returned), as_it_stands(own), given, lane.state
        )
        if result is None:
            return Outcome(writes)
        event = agent.event_for(lane.scope.base, result, {})
        if lane.scope.listener and label:
            lane.scope.listener(Text(label, shim.text_in(event)))
        return Outcome(writes, result=result, messages=[event])

    return run


def routing(agent: Any, shim: Shim) -> Work:
    usual_function = agent.router().function
    usual_call = _caller(agent, usual_function, shim)

    async def run(lane: Lane) -> Outcome:
        router, call = substitute_for(agent).router(), usual_call
        if router.function is not usual_function:
            call = _caller(agent, router.function, shim)
        given = lane.state if router.reads is None else _only(router.reads, lane.state)
        answer = await call(lane, StateCopy(given))
        ends = router.ends_workflow(answer)
        return Outcome(route=EXIT_WORKFLOW if ends else router.routes[answer])

    return run


def choosing(agent: Any) -> Work:
    async def run(lane: Lane) -> Outcome:
        return Outcome(route=substitute_for(agent).choose(lane.state))

    return run


def handing_over(agent: Any) -> Work:
    async def run(lane: Lane) -> Outcome:
        return Outcome(
            route=substitute_for(agent).chosen(
                lane.scope.context(agent, lane.history(), {})
            )
        )

    return run


def asking(agent: Any, shim: Shim) -> Work:
    label = shim.node_of(agent) or agent.name

    async def run(lane: Lane) -> Outcome:
        ctx = lane.scope.context(agent, [], lane.state)
        id_, prompt = id_of_question(lane), await agent.question(ctx)
        # The second is the id that canvasc 0.1.0 stored.
        answers = lane.scope.answers
        answer = answers.get(id_, answers.get(f"{agent.name} {lane.after}"))
        # The choices may have been edited since the question was asked.
        if answer is None or answer not in (agent.choices or [answer]):
            raise Waiting([Question(id_, label, prompt, list(agent.choices))])
        event = agent.event_for(ctx, prompt, answer)
        calls = [Entry([len(lane.history())], "answers", label, answer)]
        return Outcome(
            dict(event.actions.state_delta),
            result=answer,
            messages=[event],
            calls=calls,
        )

    return run


def exiting(agent: Any) -> Work:
    leave = Outcome(route=EXIT_LOOP if agent.scope == "loop" else EXIT_WORKFLOW)

    async def run(lane: Lane) -> Outcome:
        when = substitute_for(agent).when
        return leave if not when or when(lane.state) else NOTHING

    return run


def closing_loop(loop: Any) -> Work:
    async def run(lane: Lane) -> Outcome:
        return Outcome(messages=[loop.closing_event(lane.scope.base)])

    return run if getattr(loop, "judges", None) else nothing


async def nothing(lane: Lane) -> Outcome:
    return NOTHING


def _caller(
    agent: BaseAgent, function: Callable[..., Any], shim: Shim
) -> Callable[[Lane, dict[str, Any]], Awaitable[Any]]:
    call = awaitable(function)
    if "history" not in inspect.signature(function).parameters:
        return lambda lane, given: call(given)
    return lambda lane, given: call(
        given,
        history=shim.history(lane.scope.context(agent, lane.history(), {})),
    )


def _only(keys: Sequence[str], state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: state[key] for key in keys if key in state}
