"""Prepares the root of a package that is built for the target `workflow`.

Only the root can wait for a person. It refuses an answer to a question that is no longer
open, which ADK would take.
"""

import json
from collections.abc import AsyncGenerator
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, Context
from google.adk.events import Event
from google.adk.workflow import Workflow

from ..adk_compat import become, is_called_as_tool
from ..adk_compat.workflow import AdjustableWorkflow
from ..core.agent_tree import walk
from ..core.errors import WorkflowError, title_of
from ..core.events import (
    add_notes,
    ids_answered_by,
    latest_first,
    notes_on,
    text_of,
    user_message,
)
from ..core.questions import OpenQuestion, follow, is_progress_report, open_questions
from ..core.state import temporary_keys
from ..core.transcript import joined, transcript_of, without_rewound
from ..core.turn import Turn, turn_of
from ..core.visibility import FINISH, announcers
from .bodies import Start, run_on_adk
from .gates import Gate

_NOT_OPEN = "the question is no longer open: it has been answered, or a later message has withdrawn it"
_CANNOT_WAIT = "has to wait for a person, which it cannot do as another agent's tool"


def turn(kind: type[Turn] = Turn, /, **fields: Any) -> tuple[Gate, Gate]:
    """Returns the first node of the root Workflow and its last. `fields` are a Turn's."""
    callbacks = kind(**fields)
    begin = Gate(name="begin", before_agent_callback=callbacks.begin)
    finish = Gate(name=FINISH, after_agent_callback=callbacks.end)
    return begin, finish


def as_root_workflow(workflow: Workflow) -> None:
    """Lets the Workflow's nodes wait for a person, and lets it be another agent's tool."""
    become(workflow, RootWorkflow)
    workflow.input_schema = str
    assert workflow.graph
    nodes = [node for node in workflow.graph.nodes if isinstance(node, BaseAgent)]
    announcers.update(node.name for node in nodes if _ends_turn(node))
    for agent in walk(workflow):
        if options := getattr(agent, "canvasc_options", None):
            options.can_wait = True


class RootWorkflow(AdjustableWorkflow):
    # AgentTool expects an agent, and looks at its sub-agents.
    sub_agents: ClassVar[tuple[()]] = ()

    async def run_turn(
        self, ctx: Context, node_input: Any
    ) -> AsyncGenerator[Any, None]:
        if ctx.parent_ctx and ctx.parent_ctx.function_call_id:
            yield await self._run_as_tool(ctx, node_input)
            return
        events, invocation = ctx.session.events, ctx.get_invocation_context()
        if stale := _stale_answers(events):
            last = events[-1]
            # ADK would run the node that asked once more, now or at any later answer.
            events[:] = [event for event in events if id(event) not in stale]
            if is_progress_report(last):
                return
            if id(last) in stale:
                yield Event(error_code="QUESTION_NOT_OPEN", error_message=_NOT_OPEN)
                return
        # ADK stores no `temp:` key, so an answer would otherwise go on without them.
        for event in latest_first(invocation):
            if "bookkeeping" in notes_on(event):
                ctx.session.state.update(notes_on(event)["bookkeeping"])
                break
        await self.run_graph(ctx, node_input)
        if open_questions(reversed([*latest_first(invocation)])):
            if is_called_as_tool(invocation):
                raise WorkflowError(f"{title_of(self.name)} {_CANNOT_WAIT}")
            pause = Event()
            add_notes(
                pause, {"bookkeeping": _only_json(temporary_keys(ctx.session.state))}
            )
            yield pause

    async def _run_as_tool(self, ctx: Context, request: str) -> str:
        """Runs in a session of its own, as it would under an AgentTool."""
        invocation, events = ctx.get_invocation_context(), list[Event]()
        state = {
            k: v for k, v in ctx.session.state.items() if not k.startswith("temp:")
        }
        said = Event(author="user", content=user_message(request))
        plugins = invocation.plugin_manager.plugins
        await run_on_adk(
            invocation, Start(self, state, [said], None), plugins, events.append
        )
        if open_questions(events):
            raise WorkflowError(f"{title_of(self.name)} {_CANNOT_WAIT}")
        logged = [event for event in events if not event.partial]
        session = ctx.session.model_copy(update={"events": [said, *logged]})
        ended = invocation.model_copy(update={"agent": self, "session": session})
        if not turn_of(self).output and (answers := transcript_of(ended).answers()):
            return "".join(answers)
        return joined(text_of(event.content) for event in logged)


def _ends_turn(node: BaseAgent) -> bool:
    callbacks = node.canonical_after_agent_callbacks
    owners = (getattr(callback, "__self__", None) for callback in callbacks)
    return any(isinstance(owner, Turn) for owner in owners)


def _stale_answers(events: list[Event]) -> set[int]:
    """Returns the `id()` of each message that answers a question which is not open."""
    if not any(e.author == "user" and e.get_function_responses() for e in events):
        return set()
    asked: dict[str, OpenQuestion] = {}
    ever_asked: set[str] = set()
    stale = set()
    for event in without_rewound(events):
        ever_asked.update(event.long_running_tool_ids or ())
        is_late = (ids_answered_by(event) & ever_asked) - asked.keys()
        if is_late or is_progress_report(event):
            stale.add(id(event))
        else:
            follow(asked, event)
    return stale


def _only_json(values: dict[str, Any]) -> dict[str, Any]:
    """Leaves out what no session can store, such as ADK's credentials."""
    kept = {}
    for key, value in values.items():
        try:
            kept[key] = json.loads(json.dumps(value))
        except (TypeError, ValueError):
            continue
    return kept
