"""Keeps what a tool writes from the branches beside it.

The compiler refuses a canvas in which a node reads what a concurrent one is declared to
write. It cannot see all that tools, callbacks and hand-written nodes write, and under
ADK's Runner all branches share one state. So where a package has such code, each node in
a parallel branch reads a state from which its neighbours' writes are taken back.
"""

import copy
from typing import Any, cast

from google.adk.agents import BaseAgent, InvocationContext, ParallelAgent
from google.adk.events import Event
from pydantic_core import PydanticSerializationError, to_jsonable_python

from ..workflow.graph_transcript import START_STATE, transcript_of
from ..workflow.places import places
from .errors import Unusable, WorkflowError, title_of
from .events import add_notes, latest_first, notes_on
from .state import BOOKKEEPING, clearing
from .transcript import lineage

# The agents whose writes are not checked.
unchecked_writers: set[str] = set()


def isolated(ctx: InvocationContext) -> InvocationContext:
    """The context with a state of its own if it needs one. The log is still shared."""
    if not (
        unchecked_writers and START_STATE in ctx.session.state and _has_company(ctx)
    ):
        return ctx
    state = dict(ctx.session.state) | _concurrent_writes_undone(ctx)
    if ctx.agent and ctx.agent.name in unchecked_writers:
        # A tool writes to the state before it has an event, and may change a list in place.
        for key, value in state.items():
            if isinstance(value, dict | list) and not key.startswith(BOOKKEEPING):
                state[key] = copy.deepcopy(value)
    session = ctx.session.model_copy(update={"state": state})
    return ctx.model_copy(update={"session": session})


def note_writes(event: Event, ctx: InvocationContext) -> None:
    """Takes an event of an unchecked writer, and the context that this runs in."""
    delta = event.actions.state_delta
    if event.partial or not delta:
        return
    for key, value in delta.items():
        if not key.startswith("temp:"):
            delta[key] = _as_json(key, value)
    # The Runner brings only the shared state up to date.
    ctx.session.state.update(delta)
    add_notes(event, {"writes": [k for k in delta if not k.startswith(BOOKKEEPING)]})


def check_no_clash(event: Event, ctx: InvocationContext) -> None:
    """Takes such an event once it is logged. Of two writes to a key, one would be lost."""
    keys = set(notes_on(event).get("writes", ()))
    if not (keys and _has_company(ctx)):
        return
    before = {other.id for other in transcript_of(ctx).before_in_turn()}
    # A container's own events come before all that is in it.
    around = {agent.name for agent in lineage(cast(BaseAgent, ctx.agent))}
    for other in latest_first(ctx):
        is_beside = other.id not in before and other.author not in {
            "user",
            event.author,
            *around,
        }
        if is_beside and (both := keys.intersection(other.actions.state_delta)):
            first, second = sorted(map(title_of, (event.author, other.author)))
            raise WorkflowError(
                f"{first} and {second} wrote the key `{min(both)}` in parallel"
            )


def _as_json(key: str, value: Any) -> Any:
    """A date, say, as any store would give it back, so that all runtimes agree."""
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError as error:
        raise Unusable(f"`{key}` must be JSON data: {error}") from None


def _has_company(ctx: InvocationContext) -> bool:
    around = list(lineage(ctx.agent if isinstance(ctx.agent, BaseAgent) else None))
    if places():
        return any(places()[a.name].has_company for a in around if a.name in places())
    return any(isinstance(agent, ParallelAgent) for agent in around)


def _concurrent_writes_undone(ctx: InvocationContext) -> dict[str, Any]:
    turn = [*latest_first(ctx)][::-1]
    if not any(notes_on(event).get("writes") for event in turn):
        return {}
    before = {id(event) for event in transcript_of(ctx).before_in_turn()}
    hidden, values = set[str](), dict(ctx.session.state[START_STATE])
    for event in turn:
        if id(event) in before:
            values.update(event.actions.state_delta)
        else:
            hidden.update(notes_on(event).get("writes", ()))
    undone: dict[str, Any] = {}
    for key in hidden:
        undone |= clearing(key) if values.get(key) is None else {key: values[key]}
    return undone
