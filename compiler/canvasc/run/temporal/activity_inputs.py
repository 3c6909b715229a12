"""Where a node runs, and what it can read there, which is all that it is sent.

Nodes that only steer, and run none of the user's code, stay in the workflow.
"""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.events import Event
from google.adk.tools.exit_loop_tool import exit_loop
from google.genai.types import Content, Part

from ...bsp.nodes import Lane, Node
from ...shim.core.agent_tree import Role, walk
from ...shim.core.events import add_notes, is_request, notes_on
from ...shim.core.transcript import is_message
from ...shim.core.visibility import attachments_in
from ..package.agents import Trait, traits_of, without_attempts
from ..package.protocol import Shim, options_of
from ..scheduler import executors
from ..scheduler.identity import AgentIdentity, is_shims

_PLACEHOLDER = re.compile(r"\{+\s*([\w:]+)")
_LEFT_OUT = Content(role="model", parts=[Part(text="(not sent)")])


class ActivityInputs(NamedTuple):
    # None for all.
    keys: frozenset[str] | None = None
    # Those of which it only asks whether they are set.
    declared: Sequence[str] = ()
    # "nothing", a model's `context`, or the whole "session" with memory and artifacts.
    hears: str = "session"
    # The containers whose clocks it looks at.
    watched_by: Sequence[str] = ()
    # The nodes in it that call a model.
    callers: Sequence[str] = ()

    def state_in(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.keys is None:
            return state
        flags = {key: None for key in self.declared if key in state}
        return flags | {key: value for key, value in state.items() if key in self.keys}

    def events_in(self, lane: Lane, shim: Shim) -> list[Event]:
        if self.hears == "nothing" and not self.watched_by:
            return []
        identity = lane.node.identity
        agent = (
            identity.agent
            if isinstance(identity, AgentIdentity)
            else lane.scope.base.agent
        )
        ctx: InvocationContext = lane.scope.context(agent, lane.history(), {})
        events = ctx.session.events
        if self.hears == "session":
            return events
        request = next(filter(is_request, reversed(events)))
        if self.hears == "request" and not self.watched_by:
            return [request]
        if self.hears in ("nothing", "request"):
            shown = request if self.hears == "request" else None
            return [e if e is shown else _outline_of(e) for e in events]
        heard = {event.id for event in shim.events_shown(ctx, self.hears)}
        if not heard or attachments_in(request):
            heard.add(request.id)
        return [event if event.id in heard else _outline_of(event) for event in events]


def needs_of(node: Node, shim: Shim) -> ActivityInputs | None:
    identity = node.identity
    if node.run is executors.nothing or identity is None or is_shims(identity):
        return None
    if not isinstance(identity, AgentIdentity):
        return ActivityInputs()
    agent: Any = identity.agent
    watched_by = list(getattr(agent, "watched_by", ()))
    is_tried = shim.role_of(agent) == Role.ATTEMPTS
    error_key = getattr(agent, "error_key", None)
    agent = without_attempts(agent, shim)
    if Trait.DETERMINISTIC in traits_of(agent, shim):
        return None
    # One that is the root has the start and the end of the turn in it.
    has_callbacks = identity.is_whole and bool(agent.before_agent_callback)
    match shim.role_of(agent):
        case Role.LEAF if external := shim.external_of(agent):
            needs = ActivityInputs(frozenset(external["reads"]), hears="nothing")
        case Role.STEP if not has_callbacks:
            declared = [*agent.outputs, *filter(None, [agent.output_key])]
            needs = _of_function(agent)._replace(declared=declared)
        case Role.ROUTER if not has_callbacks:
            needs = _of_function(agent.router())
        case None if isinstance(agent, LlmAgent):
            needs = _of_model(agent)
        case _:
            needs = ActivityInputs()
    models = (one for one in walk(agent) if isinstance(one, LlmAgent))
    callers = [shim.node_of(one) or one.name for one in models] * identity.is_whole
    if is_tried and needs.keys is not None:
        # An attempt notes what it replaces, for a later one to put back.
        written = (
            *getattr(agent, "outputs", ()),
            getattr(agent, "output_key", None),
            error_key,
        )
        needs = needs._replace(keys=needs.keys.union(filter(None, written)))
    return needs._replace(watched_by=watched_by, callers=callers)


def _of_function(owner: Any) -> ActivityInputs:
    takes_history = "history" in inspect.signature(owner.function).parameters
    keys = None if owner.reads is None else frozenset(owner.reads)
    return ActivityInputs(keys, hears="conversation" if takes_history else "nothing")


def _of_model(agent: LlmAgent) -> ActivityInputs:
    options = options_of(agent)
    callbacks = (
        getattr(agent, name)
        for name in LlmAgent.model_fields
        if name.endswith("_callback")
    )
    if not options or any(callbacks) or not all(map(_is_blind, agent.tools)):
        return ActivityInputs()
    templates = (agent.instruction, agent.global_instruction, options.message or "")
    texts: list[Any] = [getattr(one, "text", one) for one in templates]
    if not all(isinstance(text, str) for text in texts):
        return ActivityInputs()
    keys = {key for text in texts for key in _PLACEHOLDER.findall(text)}
    if "artifact" in keys:
        return ActivityInputs()
    if exit_loop in agent.tools and agent.output_key:
        keys.add(agent.output_key)
    if options.message or options.context == "request":
        return ActivityInputs(frozenset(keys), hears="request")
    return ActivityInputs(frozenset(keys), hears=options.context)


def _is_blind(tool: Any) -> bool:
    """Whether it is given its arguments, and no way to the session."""
    if tool is exit_loop or hasattr(tool, "server"):
        return True
    return (
        inspect.isfunction(tool)
        and "context" not in str(inspect.signature(tool)).lower()
    )


def _outline_of(event: Event) -> Event:
    """Enough to find its place in the conversation, and nothing of what it said."""
    outline = Event(
        author=event.author,
        invocation_id=event.invocation_id,
        branch=event.branch,
        timestamp=event.timestamp,
        id="-",
    )
    outline.node_info.path = event.node_info.path
    if is_message(event) or is_request(event):
        outline.content = _LEFT_OUT
    elif event.content:
        outline.content = Content(role="model", parts=[])
    if notes := notes_on(event).copy():
        for name in (
            "path",
            "hidden",
            "refusal",
            "brief",
            "preface",
            "replaced",
            "said_before",
        ):
            notes.pop(name, None)  # type: ignore[misc]
        if "output" in notes:
            notes["output"] = None
        if "question" in notes:
            notes["question"] = ""
        add_notes(outline, notes)
    return outline
