"""An executor is the function that the scheduler calls to run one node.

ADK runs models and hand-written agents. For the shim's simple agents the executor calls
their functions directly, which costs microseconds where ADK's machinery costs hundreds.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from google.adk.agents import BaseAgent, Context
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.platform.time import get_time

from ...bsp.nodes import NOTHING, Lane, Node, Outcome, Question, Waiting
from ...bsp.progress import Text
from ...bsp.state_copy import StateCopy, as_it_stands, changes
from ...shim.core.agent_tree import Role
from ...shim.core.state import without_temp
from ...shim.core.threads import awaitable
from ..adk_compat import functions_are_substituted, substitute_for
from ..calls.recording import Entry
from ..details.visits import note_arguments
from ..package.protocol import Shim
from ..package.protocol_v1 import ProtocolV1
from ..results import result_in
from .agent_turn import adk_executor, id_of_question
from .identity import is_shims
from .outcomes import EXIT_LOOP, EXIT_WORKFLOW, SKIP, as_json, storable
from .text_reports import TextReporter

Executor = Callable[[Lane], Awaitable[Outcome]]


def executor_for(agent: Any, shim: Shim, loop: Any = None) -> Executor | None:
    """Returns None for a gate that only routes. `loop` is the guarded loop around it."""
    match shim.role_of(agent):
        case Role.STEP:
            return _step(agent, shim)
        case Role.HUMAN:
            return partial(_ask_person, agent, shim.node_of(agent) or agent.name)
        case Role.NOOP:
            return nothing
        case Role.EXIT:
            return partial(_exit, agent)
        case Role.CONDITION:
            return partial(_choose, agent)
        case Role.ROUTER:
            return _router(agent, shim)
        # In a Workflow it has to leave an event, by which it knows its last visit.
        case Role.HANDOFF if not shim.is_graph():
            return partial(_hand_off, agent)
        case Role.CATCH if isinstance(shim, ProtocolV1):
            return partial(shim.run_catch, agent)
        case Role.GATE | Role.CATCH:
            return _gate(agent, shim)
        case Role.LEAF if _only_computes(agent, shim):
            return _leaf(agent, shim, adk_executor(agent, shim, loop))
    return adk_executor(agent, shim, loop)


async def nothing(lane: Lane) -> Outcome:
    return NOTHING


def loop_end(loop: Any) -> Executor:
    """Returns the executor of the node that follows a loop's last round."""

    async def run(lane: Lane) -> Outcome:
        return Outcome(messages=[loop.closing_event(lane.scope.base)])

    # In a package that canvasc 0.1.0 has built, the field is called `judges`.
    evaluators = getattr(loop, "evaluators", None) or getattr(loop, "judges", None)
    return run if evaluators else nothing


def callbacks_node(name: str, agent: BaseAgent, functions: Any, shim: Shim) -> Node:
    """Returns a node for the before or after callbacks of an agent that ADK does not run."""
    owners = (getattr(function, "__self__", None) for function in functions)
    if any(hasattr(owner, "canvasc_protocol") for owner in owners):
        # Several workflows may be parts of one hand-written tree.
        whose = agent.name if agent.parent_agent else "the canvas"
        title = f"the reading of {whose}'s inputs"
    else:
        title = f"a callback of {shim.drawn_name(agent)}"
    return Node(
        name,
        _callbacks(agent, functions, shim),
        identity=functions,
        title=title,
        blame=partial(shim.message_for, agent.name),
    )


def gate_outcome(gate: Any, shim: Shim, lane: Lane) -> Outcome:
    """Runs a gate that writes. Its outcome follows from the lane, so it can be remade."""
    ctx = lane.scope.context(gate, lane.history(), lane.state)
    event = gate.event_for(ctx, lane.scope.ledger)
    writes, removed = shim.canvas_keys(event.actions.state_delta)
    event.actions.state_delta = without_temp(event.actions.state_delta)
    return Outcome(writes, removed, messages=[event])


def _gate(gate: Any, shim: Shim) -> Executor | None:
    async def write(lane: Lane) -> Outcome:
        return gate_outcome(gate, shim, lane)

    async def leave_notes(lane: Lane) -> Outcome:
        event = {
            "author": gate.name,
            "invocation_id": lane.scope.base.invocation_id,
            "timestamp": get_time(),
            "custom_metadata": {"canvasc": gate.notes() or {}},
        }
        return Outcome(messages=[event])

    if getattr(gate, "canvasc_writes", False):
        return write
    if gate.notes() is not None:
        return leave_notes
    is_in_path = shim.is_leaf(gate) and shim.node_of(gate)
    return nothing if is_in_path else None


def _callbacks(agent: BaseAgent, functions: Sequence[Any], shim: Shim) -> Executor:
    # The shim's callbacks read every input and change none, so they need no deep copies.
    are_shims = is_shims(functions)
    # Each comes with whether it takes its argument by ADK's keyword.
    callbacks = [
        (function, "callback_context" in inspect.signature(function).parameters)
        for function in functions
    ]

    async def mark_fork(lane: Lane) -> Outcome:
        """Lanes keep branches apart, so all that is left of a `Fork` is its event."""
        event = {"author": agent.name, "invocation_id": lane.scope.base.invocation_id}
        return Outcome(messages=[event])

    async def run(lane: Lane) -> Outcome:
        state = dict(lane.state) if are_shims else StateCopy(lane.state)
        context = Context(lane.scope.context(agent, lane.history(), state))
        content = await _first_content(callbacks, context)
        actions = context.actions
        written = actions.state_delta | changes(state, lane.state)
        if not (written or content):
            return NOTHING
        writes, removed = storable(written, shim)
        actions.state_delta = {}
        event = Event(
            author=agent.name,
            invocation_id=context.invocation_id,
            content=content,
            actions=actions,
        )
        route = SKIP if content else None
        return Outcome(writes, removed, route=route, messages=[event])

    is_fork = are_shims and [type(f).__name__ for f in functions] == ["Fork"]
    return mark_fork if is_fork else run


async def _first_content(
    callbacks: Sequence[tuple[Any, bool]], context: Context
) -> Any:
    """Calls the callbacks in order until one returns content, as ADK does."""
    for callback, is_by_keyword in callbacks:
        if is_by_keyword:
            content = callback(callback_context=context)
        else:
            content = callback(context)
        if inspect.isawaitable(content):
            content = await content
        if content:
            return content
    return None


def _step(agent: Any, shim: Shim) -> Executor:
    usual_call = _caller(agent, agent.function, shim)
    reads = agent.reads
    declares_keys, label = agent.outputs or agent.output_key, shim.node_of(agent)

    async def run(lane: Lane) -> Outcome:
        call = usual_call
        if functions_are_substituted.get():
            substitute = substitute_for(agent)
            if substitute is not agent:
                call = _caller(agent, substitute.function, shim)
        given = lane.state if reads is None else _only(reads, lane.state)
        copy = StateCopy(given)
        returned = await call(lane, copy)
        if returned is None and not declares_keys:
            return NOTHING
        writes, result = shim.settle(
            agent, as_it_stands(returned), as_it_stands(copy), given, lane.state
        )
        if result is None:
            return Outcome(writes)
        event = agent.event_for(lane.scope.base, result, {})
        if lane.scope.listener and label:
            lane.scope.listener(Text(label, shim.text_in(event)))
        return Outcome(writes, result=result, messages=[event])

    return run


def _only_computes(leaf: Any, shim: Shim) -> bool:
    """Says whether the leaf has nothing to do but make one event from the state."""
    has_callbacks = leaf.before_agent_callback or leaf.after_agent_callback
    return hasattr(leaf, "work") and not (has_callbacks or shim.external_of(leaf))


def _leaf(agent: Any, shim: Shim, on_adk: Executor) -> Executor:
    """Such a leaf changes no value in place, so it reads the lane's state with no copy."""
    label, branch = shim.node_of(agent) or agent.name, shim.branch_of(agent)
    path = agent.name if shim.is_graph() else ""

    async def run(lane: Lane) -> Outcome:
        if lane.scope.has_users_plugins or substitute_for(agent) is not agent:
            return await on_adk(lane)
        ctx = lane.scope.context(agent, [], lane.state)
        ctx.branch = branch
        event = agent.event_for(ctx, await agent.work(ReadonlyContext(ctx)))
        event.node_info.path = path
        if listener := lane.scope.listener:
            TextReporter(label, listener).report(event, shim.text_in(event))
        writes, removed = storable(event.actions.state_delta, shim)
        result = as_json("its result", result_in([event], agent, shim))
        # As for a step, the outcome has the writes, which the event would only repeat.
        event.actions.state_delta = {}
        return Outcome(writes, removed, result, messages=[event])

    return run


def _router(agent: Any, shim: Shim) -> Executor:
    usual_router = agent.router()
    usual_call = _caller(agent, usual_router.function, shim)

    async def run(lane: Lane) -> Outcome:
        substitute, router, call = substitute_for(agent), usual_router, usual_call
        if substitute is not agent:
            router = substitute.router()
            call = _caller(agent, router.function, shim)
        given = lane.state if router.reads is None else _only(router.reads, lane.state)
        answer = await call(lane, StateCopy(given))
        ends = router.ends_workflow(answer)
        return Outcome(route=EXIT_WORKFLOW if ends else router.routes[answer])

    return run


async def _choose(agent: Any, lane: Lane) -> Outcome:
    return Outcome(route=substitute_for(agent).choose(lane.state))


async def _hand_off(agent: Any, lane: Lane) -> Outcome:
    ctx = lane.scope.context(agent, lane.history(), {})
    return Outcome(route=substitute_for(agent).chosen(ctx))


async def _exit(agent: Any, lane: Lane) -> Outcome:
    when = substitute_for(agent).when
    if when and not when(lane.state):
        return NOTHING
    return Outcome(route=EXIT_LOOP if agent.scope == "loop" else EXIT_WORKFLOW)


async def _ask_person(agent: Any, label: str, lane: Lane) -> Outcome:
    ctx = lane.scope.context(agent, [], lane.state)
    id_, prompt = id_of_question(lane), await agent.question(ctx)
    answers = lane.scope.answers
    # The second key is the id that canvasc 0.1.0 stored.
    answer = answers.get(id_, answers.get(f"{agent.name} {lane.after}"))
    # The choices may have been edited since the question was asked.
    if answer is None or (agent.choices and answer not in agent.choices):
        # A package that an earlier release has built always asks the user.
        ask = getattr(agent, "ask", "user")
        raise Waiting([Question(id_, label, prompt, list(agent.choices), ask=ask)])
    event = agent.event_for(ctx, prompt, answer)
    calls = [Entry([len(lane.history())], "answers", label, answer)]
    writes = dict(event.actions.state_delta)
    return Outcome(writes, result=answer, messages=[event], calls=calls)


def _caller(
    agent: BaseAgent, function: Callable[..., Any], shim: Shim
) -> Callable[[Lane, dict[str, Any]], Awaitable[Any]]:
    """Returns a function that calls the user's, with all else that it asks for."""
    call, step = awaitable(function), cast(Any, agent)
    keywords = getattr(agent, "keywords", None)
    takes_history = not keywords and "history" in inspect.signature(function).parameters
    # A router has no access to files, and nor has a step that an earlier release has built.
    has_access = hasattr(agent, "file_parameters")
    file_parameters = step.file_parameters(function) if has_access else []

    def call_user(lane: Lane, state: dict[str, Any]) -> Awaitable[Any]:
        extras = {}
        if takes_history:
            ctx = lane.scope.context(agent, lane.history(), {})
            extras["history"] = shim.history(ctx)
        if file_parameters:
            extras |= step.file_functions(file_parameters, lane.scope.base)
        if not keywords:
            return call(state, **extras)
        arguments = keywords(state)
        note_arguments(arguments)
        return call(**arguments, **extras)

    return call_user


def _only(keys: Sequence[str], state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: state[key] for key in keys if key in state}
