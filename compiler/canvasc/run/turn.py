"""Builds the start of a turn on the scheduler, and reads its result off the end.

`Runner` and the Temporal workflow both drive the scheduler, and share this code.
"""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from google.adk.agents import BaseAgent, InvocationContext, RunConfig
from google.adk.artifacts import InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory import InMemoryMemoryService
from google.adk.plugins import BasePlugin, PluginManager
from google.adk.sessions import InMemorySessionService, Session
from google.adk.workflow import BaseNode, Workflow
from google.genai.types import Content, Part

from ..bsp import CompiledGraph, GraphError
from ..bsp.compiled import results_and_path
from ..bsp.scheduler import Ending
from ..bsp.state_copy import StateCopy, deep_copy
from ..bsp.usage import NO_USAGE, Usage
from ..shim.core.command_line import run_config as generated_run_config
from ..shim.core.events import text_of
from ..shim.core.state import without_temp
from .package.protocol import is_runnable, shim_of, turn_of
from .results import TurnResult, attachments_of, in_canvas_order, output_of
from .scheduler.invocation import Invocation, as_events
from .scheduler.tree_graph import graph_of
from .scheduler.workflow_graph import graph_of_workflow

DEFAULT_USER = "user"


class Conversation(NamedTuple):
    """An ADK session at one moment: at the start of a turn, or at its end."""

    session_id: str
    state: dict[str, Any]
    events: list[Event]
    user: str = DEFAULT_USER

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "Conversation":
        return Conversation(
            data["session_id"],
            data["state"],
            as_events(data["events"]),
            data.get("user", DEFAULT_USER),
        )


def graph_for(root: BaseNode) -> CompiledGraph:
    """Returns the graph that the scheduler runs for a root agent."""
    if not is_runnable(root):
        kind = type(root).__name__
        raise GraphError(
            f"the scheduler runs a BaseAgent or a generated Workflow, not this {kind}"
        )
    if isinstance(root, BaseAgent):
        return graph_of(root)
    return graph_of_workflow(cast(Workflow, root), shim_of(root), {})


def new_services(root: BaseNode, plugins: Sequence[BasePlugin] = ()) -> dict[str, Any]:
    """Returns what an `InvocationContext` needs beside its session, all in memory."""
    return {
        "run_config": run_config_for(root),
        "plugin_manager": PluginManager(list(plugins)),
        "session_service": InMemorySessionService(),
        "artifact_service": InMemoryArtifactService(),
        "memory_service": InMemoryMemoryService(),
    }


def next_turn(
    before: Conversation, message: str | Content, inputs: Mapping[str, Any]
) -> Conversation:
    """Returns the conversation with a new message, and with its inputs in the state."""
    said = Event(
        author="user", invocation_id=f"e-{uuid.uuid4()}", content=as_content(message)
    )
    return before._replace(
        state={**before.state, **inputs}, events=[*before.events, said]
    )


def context_at(
    start: Conversation, root: BaseNode, services: Mapping[str, Any]
) -> InvocationContext:
    """Returns ADK's context for the turn whose message is the last event of `start`."""
    said = start.events[-1]
    session = Session(id=start.session_id, app_name=root.name, user_id=start.user)
    session.events = start.events
    return InvocationContext(
        invocation_id=said.invocation_id,
        agent=root,
        user_content=said.content,
        session=session,
        **services,
    )


def result_of(
    ending: Ending,
    root: BaseNode,
    invocation: Invocation,
    run_id: str | None,
    usage: Usage,
) -> TurnResult:
    """Returns the result of a turn that has finished, has failed or waits."""
    lane, failure, questions, _ = ending
    history, state = lane.history(), without_temp(lane.state)
    ctx = invocation.context(root, history, lane.state)
    results, path = results_and_path(in_canvas_order(history, shim_of(root)))
    return TurnResult(
        run_id=run_id,
        state=StateCopy(state),
        results=results,
        path=path,
        output=None if failure or questions else deep_copy(output_of(root, ctx)),
        usage=usage,
        questions=[] if failure else questions,
        conversation=conversation_at(ending, root, invocation),
        attachments=() if failure or questions else attachments_of(root, ctx),
        uncached_seconds=lane.clock,
    )


def conversation_at(
    ending: Ending, root: BaseNode, invocation: Invocation
) -> Conversation:
    """Returns what a later turn goes on from.

    As under ADK's Runner, that has what unfinished nodes had done. So a model remembers
    a tool that it has run, even if it then failed or its next question was withdrawn.
    """
    ctx = invocation.context(root, ending.lane.history(), ending.lane.state)
    state, events = dict(ctx.session.state), ctx.session.events
    for outcome in ending.progress:
        state.update(outcome.writes)
        for key in outcome.removed:
            state.pop(key, None)
        events = events + as_events(outcome.messages)
    return Conversation(ctx.session.id, without_temp(state), events, ctx.user_id)


def answered_at_once(
    start: Conversation, reply: Content, run_id: str | None
) -> TurnResult:
    """Returns the result of a turn that a plugin has answered, so that no node runs."""
    said = Event(
        author="model", invocation_id=start.events[-1].invocation_id, content=reply
    )
    return TurnResult(
        run_id=run_id,
        state=StateCopy(start.state),
        results={},
        path=[],
        output=text_of(reply),
        usage=NO_USAGE,
        questions=[],
        conversation=start._replace(events=[*start.events, said]),
    )


def run_config_for(root: BaseNode) -> RunConfig:
    return generated_run_config() if turn_of(root) else RunConfig()


def as_content(message: str | Content) -> Content:
    if isinstance(message, str):
        return Content(role="user", parts=[Part(text=message)])
    if not isinstance(message, Content):
        raise TypeError(f"a message is a str or a Content, not {message!r}")
    return message
