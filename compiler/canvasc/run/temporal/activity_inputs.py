"""Decides which nodes run as activities, and what each is sent.

An activity gets only the state and the events that it can read, which keeps the history
small. Nodes that are deterministic, and run none of the user's code, stay in the workflow.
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
_BULKY_NOTES = (
    "path",
    "hidden",
    "refusal",
    "brief",
    "preface",
    "replaced",
    "said_before",
)


class ActivityInputs(NamedTuple):
    # The state keys that it reads. With None, it gets the whole state.
    keys: frozenset[str] | None = None
    # It only asks of these keys whether they are set.
    declared: Sequence[str] = ()
    # It is "nothing", a model's `context`, or the whole "session" with memory and artifacts.
    context: str = "session"
    # The containers whose timeouts apply to it, and whose clocks are in the events.
    watched_by: Sequence[str] = ()
    # The ids of the nodes in it that call a model.
    models: Sequence[str] = ()

    @property
    def sees_session(self) -> bool:
        return self.context == "session"

    def state_in(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.keys is None:
            return state
        flags = {key: None for key in self.declared if key in state}
        return flags | {key: value for key, value in state.items() if key in self.keys}

    def events_in(self, lane: Lane, shim: Shim) -> list[Event]:
        if self.context == "nothing" and not self.watched_by:
            return []
        agent = getattr(lane.node.identity, "agent", lane.scope.base.agent)
        ctx: InvocationContext = lane.scope.context(agent, lane.history(), {})
        events = ctx.session.events
        if self.sees_session:
            return events
        request = next(filter(is_request, reversed(events)))
        if self.context == "request" and not self.watched_by:
            return [request]
        if self.context in ("nothing", "request"):
            shown = request if self.context == "request" else None
            return [e if e is shown else _stub_of(e) for e in events]
        shown_ids = {event.id for event in shim.events_shown(ctx, self.context)}
        if not shown_ids or attachments_in(request):
            shown_ids.add(request.id)
        return [event if event.id in shown_ids else _stub_of(event) for event in events]


def activity_inputs_of(node: Node, shim: Shim) -> ActivityInputs | None:
    """Returns None for a node that runs in the workflow."""
    identity = node.identity
    if node.run is executors.nothing or identity is None or is_shims(identity):
        return None
    if not isinstance(identity, AgentIdentity):
        return ActivityInputs()
    agent: Any = identity.agent
    watched_by = list(getattr(agent, "watched_by", ()))
    has_attempts = shim.role_of(agent) == Role.ATTEMPTS
    error_key = getattr(agent, "error_key", None)
    agent = without_attempts(agent, shim)
    if Trait.DETERMINISTIC in traits_of(agent, shim):
        return None
    # A node that is the root has the callbacks that begin and end the turn.
    has_callbacks = identity.is_whole and bool(agent.before_agent_callback)
    match shim.role_of(agent):
        case Role.LEAF if not has_callbacks and (external := shim.external_of(agent)):
            inputs = ActivityInputs(frozenset(external["reads"]), context="nothing")
        case Role.STEP if not has_callbacks:
            declared = [*agent.outputs, *filter(None, [agent.output_key])]
            inputs = _of_function(agent)._replace(declared=declared)
        case Role.ROUTER if not has_callbacks:
            inputs = _of_function(agent.router())
        case None if isinstance(agent, LlmAgent):
            inputs = _of_model(agent)
        case _:
            inputs = ActivityInputs()
    if identity.is_whole:
        llm_agents = (inner for inner in walk(agent) if isinstance(inner, LlmAgent))
        ids = [shim.node_of(inner) or inner.name for inner in llm_agents]
        inputs = inputs._replace(models=ids)
    if has_attempts and inputs.keys is not None:
        # An attempt notes what it replaces, for a later one to put back.
        written = (
            *getattr(agent, "outputs", ()),
            getattr(agent, "output_key", None),
            error_key,
        )
        inputs = inputs._replace(keys=inputs.keys.union(filter(None, written)))
    return inputs._replace(watched_by=watched_by)


def _of_function(owner: Any) -> ActivityInputs:
    takes_history = "history" in inspect.signature(owner.function).parameters
    keys = None if owner.reads is None else frozenset(owner.reads)
    return ActivityInputs(keys, context="conversation" if takes_history else "nothing")


def _of_model(agent: LlmAgent) -> ActivityInputs:
    """A model gets everything if any of the user's code in it could look at the session."""
    options = options_of(agent)
    callbacks = (
        getattr(agent, name)
        for name in LlmAgent.model_fields
        if name.endswith("_callback")
    )
    if not options or any(callbacks) or not all(map(_cannot_see_session, agent.tools)):
        return ActivityInputs()
    # The options of an older package have no `attach` and no `messages`.
    if getattr(options, "attach", ()):
        # Nothing says which keys its expressions read.
        return ActivityInputs()
    templates = [agent.instruction, agent.global_instruction, options.message or ""]
    messages = getattr(options, "messages", ())
    templates += (content for _, content in messages)
    keys: set[str] = set()
    for template in templates:
        if (keys_read := _keys_read_by(template)) is None:
            return ActivityInputs()
        keys |= keys_read
    if "artifact" in keys:
        return ActivityInputs()
    if exit_loop in agent.tools and agent.output_key:
        keys.add(agent.output_key)
    has_conversation = any(role == "conversation" for role, _ in messages)
    if has_conversation or (messages and options.history):
        # What the user was told in earlier turns is not among the events that models see.
        return ActivityInputs(frozenset(keys))
    if messages or options.message or options.context == "request":
        return ActivityInputs(frozenset(keys), context="request")
    return ActivityInputs(frozenset(keys), context=options.context)


def _keys_read_by(template: Any) -> set[str] | None:
    """Returns None for an instruction that is a function, which may read anything."""
    if hasattr(template, "keys"):
        return set(template.keys)
    # ADK fills in a plain string. A Template of an older package has only its text.
    text = getattr(template, "text", template)
    return set(_PLACEHOLDER.findall(text)) if isinstance(text, str) else None


def _cannot_see_session(tool: Any) -> bool:
    """Says whether the tool is given only its arguments."""
    if tool is exit_loop or hasattr(tool, "server") or hasattr(tool, "bases"):
        return True
    return (
        inspect.isfunction(tool)
        and "context" not in str(inspect.signature(tool)).lower()
    )


def _stub_of(event: Event) -> Event:
    """Returns an event that keeps this one's place in the conversation, without its text."""
    stub = Event(
        author=event.author,
        invocation_id=event.invocation_id,
        branch=event.branch,
        timestamp=event.timestamp,
        id="-",
    )
    stub.node_info.path = event.node_info.path
    if is_message(event) or is_request(event):
        stub.content = _LEFT_OUT
    elif event.content:
        stub.content = Content(role="model", parts=[])
    if notes := notes_on(event).copy():
        for name in _BULKY_NOTES:
            notes.pop(name, None)  # type: ignore[misc]
        if "output" in notes:
            notes["output"] = None
        if "question" in notes:
            notes["question"] = ""
        add_notes(stub, notes)
    return stub
