"""Makes a visit of each node that ADK runs inside a step of the scheduler.

Those are the attempts of a node with `retry`, and all that runs when a node is a tool.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from time import perf_counter
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event

from ...bsp.state_copy import as_it_stands
from ...shim.core.agent_tree import Role
from ...shim.core.events import text_of
from ...shim.core.formulas import evaluated
from ...shim.core.state import State
from ...shim.workflow.bodies import Returned
from ..package.protocol import Shim
from ..results import result_in, tolerated_in
from .visits import Visit, current_visit, inside, snapshot

_Events = AsyncGenerator[Event, None]
# These only wrap or hold the agents that do the work.
_PASSED_OVER = (Role.ATTEMPTS, Role.OWN_AGENT, Role.MARKER)
_DECIDING = (Role.CONDITION, Role.ROUTER)


def watched(
    shim: Shim, agent: BaseAgent, ctx: InvocationContext, events: _Events
) -> _Events:
    """Returns the agent's events, and records its visit unless it is the step itself."""
    outer = current_visit.get()
    if not outer:
        return events
    if agent.name == outer.agent:
        _note_arguments(outer, agent, ctx)
        return events
    role = shim.role_of(agent)
    is_shown = shim.node_of(agent) or role in _DECIDING or hasattr(agent, "wants_round")
    if role in _PASSED_OVER or not is_shown:
        return events
    return _visited(outer, shim, agent, ctx, events)


async def _visited(
    outer: Visit, shim: Shim, agent: Any, ctx: InvocationContext, events: _Events
) -> _Events:
    visit, own = outer.begin_inner(agent.name), []
    if given := _newly_given(visit, shim, ctx):
        visit.facts["given"] = given
    if outer.requests:
        visit.facts["arguments"] = _tool_arguments(ctx)
    _note_arguments(visit, agent, ctx)
    writes: dict[str, Any] = {}
    try:
        with _timed(visit, shim):
            while True:
                # At a `yield` the visit would spread to whoever takes the events.
                with inside(visit), _watching_bodies(visit, shim, agent):
                    event = await anext(events, None)
                if event is None:
                    break
                if event.author == agent.name and not event.partial:
                    own.append(event)
                    writes |= event.actions.state_delta
                    if route := shim.route_of(event):
                        visit.facts["route"] = route
                yield event
    finally:
        with inside(visit):
            await events.aclose()
        results = {
            "result": result_in(own, agent, shim),
            "writes": shim.canvas_keys(writes)[0] or None,
            "tolerated": tolerated_in(own) or None,
        }
        visit.facts |= {k: snapshot(v) for k, v in results.items() if v is not None}


@contextmanager
def _timed(visit: Visit, shim: Shim) -> Iterator[None]:
    """Notes how long the visit has taken, and how it has ended."""
    began = perf_counter()
    try:
        yield
    except asyncio.CancelledError:
        visit.facts["status"] = "stopped"
        raise
    except Exception as error:
        message = shim.message_for(visit.agent, error)
        visit.facts |= {"status": "failed", **visit.fault_json(message, error)}
        raise
    finally:
        visit.facts["seconds"] = round(perf_counter() - began, 4)


@contextmanager
def _watching_bodies(visit: Visit, shim: Shim, agent: Any) -> Iterator[None]:
    """Gives each element of a map in a tool a visit. The scheduler runs those of others."""
    with ExitStack() as stack:
        if hasattr(agent, "body_runner") and not agent.body_runner.get():
            token = agent.body_runner.set(partial(_run_body, visit, shim, agent))
            stack.callback(agent.body_runner.reset, token)
        yield


async def _run_body(
    owner: Visit, shim: Shim, agent: Any, ctx: InvocationContext, start: Any
) -> Any:
    token = agent.body_runner.set(None)
    try:
        run = partial(agent.run_on_adk, ctx, start, ctx.plugin_manager.plugins)
        if not isinstance(start.identity, tuple):
            return await run()
        element = owner.begin_inner(agent.name)
        element.facts["index"], element.facts["item"] = snapshot(start.identity)
        with inside(element), _timed(element, shim):
            ending = await run()
        element.facts["result"] = snapshot(Returned.unpacked(ending.output).value)
        return ending
    finally:
        agent.body_runner.reset(token)


def _newly_given(visit: Visit, shim: Shim, ctx: InvocationContext) -> dict[str, Any]:
    """Returns how the state differs from that of the step's visit before this one."""
    state = shim.canvas_keys(as_it_stands(ctx.session.state))[0]
    difference = difference_json(state, visit.shared["_state"])
    visit.shared["_state"] = state
    visit.shared["_count"] = order = visit.shared.get("_count", 0) + 1
    visit.facts["order"] = order
    return difference


def difference_json(state: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `writes` and `removed` that make a state of an old one, if it has any."""
    writes = {
        key: value
        for key, value in state.items()
        if key not in old or not _is_unchanged(value, old[key])
    }
    difference = {"writes": snapshot(writes), "removed": [*old.keys() - state.keys()]}
    return {name: part for name, part in difference.items() if part}


def _is_unchanged(value: Any, old: Any) -> bool:
    return value is old or (type(value) is type(old) and (value == old) is True)


def _tool_arguments(ctx: InvocationContext) -> dict[str, Any]:
    """A node with `parameters` is sent them as JSON, and any other a request."""
    request = text_of(ctx.user_content)
    with suppress(ValueError):
        if isinstance(arguments := json.loads(request), dict):
            return arguments
    return {"request": request}


def _note_arguments(visit: Visit, agent: BaseAgent, ctx: InvocationContext) -> None:
    """Notes the `arguments` of a function or an MCP tool, which the agent works out again."""
    if formulas := getattr(agent, "arguments", None):
        # If they cannot be worked out, the agent fails and says why.
        with suppress(Exception):
            visit.facts["arguments"] = evaluated(formulas, State(ctx.session.state))
