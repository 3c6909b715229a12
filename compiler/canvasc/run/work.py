"""What each kind of leaf does when the scheduler runs it."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from google.adk.agents import BaseAgent, Context, LlmAgent
from google.adk.events import Event
from pydantic_core import PydanticSerializationError, to_jsonable_python

from ..bsp.calling import awaitable
from ..bsp.lanes import Lane
from ..bsp.nodes import NOTHING, Node, Outcome, Question, Waiting
from ..bsp.progress import Text
from ..bsp.state_copy import StateCopy, as_it_stands, changes
from ..shim.state import without_temp
from .identity import is_shims
from .protocol import NO_SHIM, Shim
from .recording import Entry, recording
from .results import path_in, result_in, text_of, tokens_in

Work = Callable[[Lane], Awaitable[Outcome]]

# Routes that no agent can be named like.
EXIT_LOOP, EXIT_WORKFLOW, SKIP = "exit loop", "exit workflow", "skip agent"


def whole_agent(agent: BaseAgent, shim: Shim, loop: Any) -> Work:
    """ADK runs the agent, and all that is in it. `loop` is the guarded loop around it."""
    label = shim.node_of(agent) or agent.name
    # The shim chooses what a generated agent's model is shown. On a branch of its own,
    # ADK does not first lay out the whole conversation for it, only to have that dropped.
    branch = agent.name if isinstance(agent, LlmAgent) and shim is not NO_SHIM else None
    needs_history = shim.role_of(agent) != "set"

    async def run(lane: Lane) -> Outcome:
        calls: list[Entry] = []
        history = lane.history() if needs_history else []
        try:
            with recording(calls, lane.scope.within, len(history)):
                outcome = await take_turn(lane, history)
        except Exception:
            lane.scope.keep_attempt(lane, calls)
            raise
        return outcome._replace(calls=calls) if calls else outcome

    async def take_turn(lane: Lane, history: list[tuple[Node, Outcome]]) -> Outcome:
        state = StateCopy(lane.state)
        ctx = lane.scope.context(agent, history, state)
        ctx.branch = branch
        events, written, route, is_streamed = [], {}, None, False
        async with aclosing(agent.run_async(ctx)) as running:
            async for event in running:
                text = text_of(event) if lane.scope.listener else ""
                if text and (event.partial or not is_streamed):
                    lane.scope.listener(Text(label, text))
                if is_streamed := bool(event.partial):
                    continue
                if shim.is_flowchart():
                    event.node_info.path = agent.name
                    route = shim.route_of(event) or route
                elif shim.ends_workflow(event):
                    route = EXIT_WORKFLOW
                elif event.actions.escalate:
                    route = route or EXIT_LOOP
                    event = loop.confined(event, state) if loop else event
                state.update(event.actions.state_delta)
                written.update(event.actions.state_delta)
                event.actions.state_delta = without_temp(event.actions.state_delta)
                ctx.session.events.append(event)
                events.append(event)
        # What it changed in the session directly counts too, as later agents would see it.
        writes, removed = _storable(written | changes(state, lane.state), shim)
        result = _as_json("its result", result_in(events, agent))
        return Outcome(
            writes,
            removed,
            result,
            route,
            events,
            tokens_in(events),
            path_in(events, shim),
        )

    return run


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
        writes, removed = _storable(written, shim)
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
    call = _caller(agent, agent.function, shim)
    promises_keys, label = agent.outputs or agent.output_key, shim.node_of(agent)

    async def run(lane: Lane) -> Outcome:
        given = lane.state if agent.reads is None else _only(agent.reads, lane.state)
        returned = await call(lane, given)
        if returned is None and not promises_keys:
            return NOTHING
        writes, result = agent.settle(as_it_stands(returned), given, lane.state)
        if result is None:
            return Outcome(writes)
        event = agent.event_for(lane.scope.base, result, {})
        if lane.scope.listener and label:
            lane.scope.listener(Text(label, text_of(event)))
        return Outcome(writes, result=result, messages=[event])

    return run


def routing(agent: Any, shim: Shim) -> Work:
    router = agent.router()
    call = _caller(agent, router.function, shim)

    async def run(lane: Lane) -> Outcome:
        given = lane.state if router.reads is None else _only(router.reads, lane.state)
        answer = await call(lane, given)
        ends = router.ends_workflow(answer)
        return Outcome(route=EXIT_WORKFLOW if ends else router.routes[answer])

    return run


def choosing(agent: Any) -> Work:
    async def run(lane: Lane) -> Outcome:
        return Outcome(route=agent.choose(lane.state))

    return run


def handing_over(agent: Any) -> Work:
    async def run(lane: Lane) -> Outcome:
        return Outcome(
            route=agent.chosen(lane.scope.context(agent, lane.history(), {}))
        )

    return run


def asking(agent: Any, shim: Shim) -> Work:
    label = shim.node_of(agent) or agent.name

    async def run(lane: Lane) -> Outcome:
        ctx = lane.scope.context(agent, [], lane.state)
        id_, prompt = f"{agent.name} {lane.after}", await agent.question(ctx)
        # The choices may have been edited since the question was asked.
        answer = lane.scope.answers.get(id_)
        if answer is None or answer not in (agent.choices or [answer]):
            raise Waiting(Question(id_, label, prompt, list(agent.choices)))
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
        return leave if not agent.when or agent.when(lane.state) else NOTHING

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
        return lambda lane, given: call(StateCopy(given))
    return lambda lane, given: call(
        StateCopy(given),
        history=shim.history(lane.scope.context(agent, lane.history(), {})),
    )


def _only(keys: Sequence[str], state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: state[key] for key in keys if key in state}


def _storable(
    written: Mapping[str, Any], shim: Shim
) -> tuple[dict[str, Any], Sequence[str]]:
    writes, removed = shim.canvas_keys(written)
    return {key: _as_json(f"`{key}`", value) for key, value in writes.items()}, tuple(
        removed
    )


def _as_json(what: str, value: Any) -> Any:
    """A copy, as ADK's own session stores would give it back."""
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError as error:
        raise TypeError(f"{what} must be JSON data: {error}") from None
