"""Runs a body, which is the Workflow of a map, a subflow or a team.

Each run of a body has a session of its own, so only its output comes back.
"""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from copy import deepcopy
from typing import Any, NamedTuple

from google.adk.agents import InvocationContext
from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, InMemorySessionService, Session
from google.adk.workflow import Workflow
from google.genai.types import Part

from ..core.events import is_request, notes_on
from ..core.failed_answers import answers_before, with_answers
from ..core.outer_context import outer_context
from ..core.setup_faults import is_setup_fault
from ..core.state import without_temp
from .graph_transcript import GraphTranscript
from .unlogged_answers import BodyAnswers

# A body leaves its output under this key.
OUTPUT = "canvasc:output"


class Start(NamedTuple):
    """This is all that one run of a body starts from."""

    body: Workflow
    # Its values are shared with other runs, and are not to be changed.
    state: dict[str, Any]
    conversation: list[Event]
    # This JSON data tells this run from the others that its node makes.
    identity: Any
    # It is true if its node goes on without it should it fail.
    may_fail: bool = False
    # It is given if the body has `answer` nodes.
    answers: BodyAnswers | None = None

    def show_events_by(self, context: Callable[[], InvocationContext]) -> None:
        """The runtime gives a function that makes a context with the events so far."""
        if self.answers:
            self.answers.context = context

    def tolerates(self, failure: str) -> bool:
        """Says whether its node goes on after this failure, which is then final."""
        return self.may_fail and not is_setup_fault(failure)

    def events(self) -> tuple[str, list[Event]]:
        """Returns a new invocation's id, and the conversation with the user's message in it."""
        id_, events = f"e-{uuid.uuid4()}", list(self.conversation)
        for index in reversed(range(len(events))):
            if is_request(events[index]):
                events[index] = events[index].model_copy(update={"invocation_id": id_})
                break
        return id_, events


class Ending(NamedTuple):
    output: Any
    tokens: int
    # These nodes have run. It is empty unless the runtime keeps track.
    path: Sequence[str] = ()


class Returned(NamedTuple):
    """A body leaves this as its output. It is stored, so it is packed as JSON data."""

    value: Any
    attachments: list[Part]
    # These are the replies of its nodes that have `visible`.
    visible: list[Any]

    def packed(self) -> Any:
        if not (self.attachments or self.visible):
            return self.value
        files = [part.model_dump_json(exclude_none=True) for part in self.attachments]
        return {OUTPUT: [self.value, files, self.visible]}

    @staticmethod
    def unpacked(output: Any) -> "Returned":
        if not (isinstance(output, dict) and OUTPUT in output):
            return Returned(output, [], [])
        value, files, visible = output[OUTPUT]
        return Returned(value, [*map(Part.model_validate_json, files)], visible)


RunBody = Callable[[InvocationContext, Start], Awaitable[Ending]]
# canvasc's runtimes set this, so that they can show and store each step of a body too.
body_runner: ContextVar[RunBody | None] = ContextVar("body_runner", default=None)


async def run_body(ctx: InvocationContext, start: Start) -> Ending:
    token = outer_context.set(outer_context.get() or ctx)
    try:
        if run := body_runner.get():
            return await run(ctx, start)
        return await run_on_adk(ctx, start, ctx.plugin_manager.plugins)
    finally:
        outer_context.reset(token)


def answers_of_failed_body(ctx: InvocationContext, error: BaseException) -> list[str]:
    """Returns what a body has said. `ctx` has its events, and the body as its agent."""
    has_any = any("by_answer_node" in notes_on(event) for event in ctx.session.events)
    logged = GraphTranscript(ctx).answers() if has_any else []
    return [*logged, *answers_before(error)]


class _OneSession(InMemorySessionService):
    """Holds a body's session. ADK's own would copy the conversation twice for each element."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    async def get_session(self, **_: Any) -> Session:
        return self._session

    async def append_event(self, session: Session, event: Event) -> Event:
        return await BaseSessionService.append_event(self, session, event)


async def run_on_adk(
    ctx: InvocationContext,
    start: Start,
    plugins: list[BasePlugin],
    on_event: Callable[[Event], None] = lambda event: None,
) -> Ending:
    """Runs the body on a Runner of its own."""
    id_, events = start.events()
    # The session keeps the outer one's id, since artifacts are found by that.
    own = {"state": deepcopy(without_temp(start.state)), "events": list(events)}
    session = ctx.session.model_copy(update=own)
    # It is not closed: its plugins and its tools are the outer Runner's to close.
    runner = Runner(
        app=App(name="body", root_agent=start.body, plugins=plugins),
        app_name=ctx.app_name,
        session_service=_OneSession(session),
        artifact_service=ctx.artifact_service,
        memory_service=ctx.memory_service,
        credential_service=ctx.credential_service,
    )
    running = runner.run_async(
        user_id=ctx.user_id,
        session_id=session.id,
        invocation_id=id_,
        state_delta={k: v for k, v in start.state.items() if k.startswith("temp:")},
        run_config=ctx.run_config,
    )

    def so_far() -> InvocationContext:
        own = session.model_copy(update={"events": list(events)})
        return ctx.model_copy(update={"agent": start.body, "session": own})

    start.show_events_by(so_far)
    output, tokens = None, 0
    try:
        async with aclosing(running):
            async for event in running:
                on_event(event)
                if hear := getattr(ctx.agent, "hear_from_body", None):
                    hear(event)
                if not event.partial:
                    events.append(event)
                output = event.actions.state_delta.get(OUTPUT, output)
                if event.usage_metadata and not event.partial:
                    tokens += event.usage_metadata.total_token_count or 0
    except Exception as error:
        with_answers(error, answers_of_failed_body(so_far(), error))
        raise
    return Ending(output, tokens)
