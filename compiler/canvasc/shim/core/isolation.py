"""Keeps what a tool writes from the branches beside it.

The compiler refuses a canvas in which a node reads what a concurrent one is declared to
write. It cannot see all that tools, callbacks and hand-written nodes write, and under
ADK's Runner all branches share one state. So where a package has such code, each node in
a parallel branch reads a state from which its neighbours' writes are taken back.
"""

import copy
from typing import Any, cast

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from pydantic_core import PydanticSerializationError, to_jsonable_python

from .errors import Unusable, WorkflowError, title_of
from .events import add_notes, latest_first, notes_on
from .state import BOOKKEEPING, START_STATE, clearing, unchecked_writers
from .transcript import Transcript, lineage, transcript_of


def isolated(ctx: InvocationContext) -> InvocationContext:
    """Returns the context with a state of its own if it needs one. The log is shared."""
    may_see_writes = unchecked_writers and START_STATE in ctx.session.state
    if not (may_see_writes and _runs_in_parallel(ctx)):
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
    """Notes the keys that an unchecked writer's event writes, and applies them to `ctx`."""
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
    """Fails if a concurrent node has written a key of this event, as one write is lost."""
    keys = set(notes_on(event).get("writes", ()))
    if not (keys and _runs_in_parallel(ctx)):
        return
    before = {other.id for other in transcript_of(ctx).before_in_turn()}
    # A container's own events come before all that is in it.
    around = {agent.name for agent in lineage(cast(BaseAgent, ctx.agent))}
    not_beside = {"user", event.author, *around}
    for other in latest_first(ctx):
        is_beside = other.id not in before and other.author not in not_beside
        if is_beside and (both := keys.intersection(other.actions.state_delta)):
            first, second = sorted(map(title_of, (event.author, other.author)))
            raise WorkflowError(
                f"{first} and {second} wrote the key `{min(both)}` in parallel"
            )


def _as_json(key: str, value: Any) -> Any:
    """Converts a value, such as a date, as any store would, so that all runtimes agree."""
    try:
        return to_jsonable_python(value)
    except PydanticSerializationError as error:
        raise Unusable(f"`{key}` must be JSON data: {error}") from None


def _runs_in_parallel(ctx: InvocationContext) -> bool:
    if not isinstance(ctx.agent, BaseAgent):
        return False
    return Transcript.with_features().runs_in_parallel(ctx.agent)


def _concurrent_writes_undone(ctx: InvocationContext) -> dict[str, Any]:
    """Returns the delta that takes back what the nodes beside this one have written."""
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
