"""Runs a `root_agent` on ADK's own Runner, and reports it as the scheduler would.

Each turn gets a new in-memory session, which is filled from the stored conversation.
"""

import copy
import time
from collections.abc import Container, Mapping, Sequence
from typing import Any

from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.sessions import InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.workflow import BaseNode
from google.genai.types import Content
from pydantic_core import to_jsonable_python

from ...bsp import Question, Store
from ...bsp.journal import NothingToResume
from ...bsp.nodes import Node, Outcome
from ...bsp.progress import Listener
from ...bsp.usage import NO_USAGE, UNKNOWN_USAGE, Usage
from ...shim.core.events import text_of
from ...shim.core.questions import OpenQuestion, open_questions
from ...shim.core.state import without_temp
from ..answers import (
    AnswerRefused,
    answers_for,
    as_question,
    question_id,
    without_credentials,
)
from ..calls.metering import Meter, metering_run
from ..calls.recording import Entry, recording
from ..conversations.attachments import with_stored_bytes
from ..conversations.given_history import History
from ..conversations.turns import Conversations, Turn
from ..files import read_inputs
from ..metadata import NO_METADATA, RunMetadata
from ..migration.steps import PAUSED_SESSION, migrate
from ..overrides import Overrides, in_force
from ..package.agents import agents_used_by, in_use, toolsets_of
from ..package.protocol import shim_of
from ..results import TurnResult, attachments_of, output_of
from ..scheduler.invocation import as_events
from ..turn import Conversation, as_content, run_config_for
from .observer import AdkObserver

_APP_NAME = "canvasc"
_PAUSE, _CALLS = Node(PAUSED_SESSION), Node("the calls")


class AdkRuntime:
    """Takes one turn at a time on ADK's Runner.

    Its runs are listed in the store, but only one that waits can be resumed.
    """

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | None,
        plugins: Sequence[BasePlugin] = (),
        workflow: str | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self._overrides = overrides
        self._root, self._plugins, self._shim = root_agent, plugins, shim_of(root_agent)
        self._conversations = Conversations(root_agent, store, workflow)
        self._observer = AdkObserver(root_agent, self._shim)
        app = App(
            name=_APP_NAME,
            root_agent=root_agent,
            plugins=[self._observer, *plugins],
        )
        self._runner = InMemoryRunner(app=app)
        self._sessions = InMemorySessionService()
        self._toolsets = toolsets_of(agents_used_by(root_agent))

    def isolated(self, overrides: Overrides | None = None) -> "AdkRuntime":
        """Returns a runtime that can take a turn while this one does."""
        other = AdkRuntime(self._root, store=None, plugins=self._plugins)
        other._overrides = overrides or self._overrides
        other._conversations = self._conversations.isolated()
        return other

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        conversation: str | None = None,
        user: str | None = None,
        after: TurnResult | None = None,
        history: History = (),
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> TurnResult:
        inputs, input_files = read_inputs(inputs or {}, self._root)
        inputs = copy.deepcopy(inputs)
        async with self._conversations.new_turn(
            message,
            inputs,
            after,
            conversation,
            user,
            input_files=input_files,
            history=history,
        ) as turn:
            with turn.stored(run_id, metadata):
                await self._open_session(turn, [])
                await turn.give_files_to(self._runner.artifact_service, _APP_NAME)
                self._observer.begin_turn(turn.journal, listener)
                return await self._run(turn, as_content(message), inputs, [], NO_USAGE)

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> TurnResult:
        if answer is None:
            raise NothingToResume(
                f"{run_id} ran on ADK's own Runner, which resumes only with an answer"
            )
        async with self._conversations.reopen(run_id, has_answer=True) as turn:
            journal = turn.journal
            assert journal
            ((id_, accepted),) = answers_for(journal, answer, node, question).items()
            summary = journal.summary()
            assert summary
            asked = next(q for q in summary.questions if q.id == id_)
            migrate(journal, self._root)
            pause = [s.outcome for s in journal.steps() if s.node == _PAUSE.name][-1]
            _, visits = pause.result
            events = as_events(pause.messages)
            # canvasc 0.1.0 stored ADK's own id.
            (call,) = (
                call
                for adk_id, call in open_questions(events).items()
                if id_ in (_id_of(call), adk_id)
            )
            if not (said := call.answer(accepted)):
                raise AnswerRefused(f"that is no answer to: {asked.prompt}")
            events = with_stored_bytes(events, journal.database, turn.scope)
            await self._open_session(turn, events)
            journal.go_on({})
            self._observer.begin_turn(journal, listener)
            self._observer.restore(visits)
            entry = Entry([time.time()], "answers", asked.node, accepted)
            calls = [] if asked.is_secret else [entry]
            earlier = pause.usage
            if journal.is_from_earlier_release:
                earlier += UNKNOWN_USAGE
            return await self._run(turn, said, {}, calls, earlier)

    async def _open_session(self, turn: Turn, own_events: Sequence[Event]) -> None:
        """Gives ADK's Runner the turn's services, and a session with what has been said."""
        start, sessions = turn.start, InMemorySessionService()
        self._runner.session_service = self._sessions = sessions
        session = await sessions.create_session(
            app_name=_APP_NAME,
            user_id=start.user,
            session_id=start.session_id,
            state=start.state,
        )
        # Appending the earlier turns' events would make their writes again. The last
        # event is the message, which the Runner adds itself.
        self._kept_session(start).events = start.events[:-1]
        for event in own_events:
            await sessions.append_event(session, event)
        for name, service in turn.services().items():
            setattr(self._runner, name, service)

    async def _run(
        self,
        turn: Turn,
        said: Content,
        inputs: dict[str, Any],
        calls: list[Entry],
        earlier: Usage,
    ) -> TurnResult:
        observer, journal, failure = self._observer, turn.journal, None
        # A plugin may answer before any agent has begun.
        early_reply = None
        meter = Meter(earlier)
        try:
            with (
                in_force(self._overrides, self._root),
                recording(calls),
                metering_run(journal, earlier) as meter,
            ):
                async with in_use(self._toolsets), observer.observing_bodies():
                    async for event in self._runner.run_async(
                        user_id=turn.start.user,
                        session_id=turn.start.session_id,
                        new_message=said,
                        state_delta=inputs,
                        run_config=run_config_for(self._root),
                    ):
                        observer.on_event(event)
                        if not observer.root_context:
                            early_reply = text_of(event.content) or None
            observer.end_turn()
        except Exception as error:  # noqa: BLE001 - it is the run's failure
            failure = error
        if journal and calls:
            journal.add(_CALLS, journal.step_count, Outcome(calls=calls), 0)
        ctx = observer.root_context
        questions = self._questions(ctx.session.events) if ctx and not failure else []
        if ctx and journal and questions:
            kept = [turn.start.session_id, observer.visits_as_json()]
            own_events = ctx.session.events[len(turn.start.events) - 1 :]
            events = turn.by_reference(without_credentials(own_events))
            pause = Outcome(result=kept, messages=events, usage=meter.usage)
            journal.add(_PAUSE, 0, pause, 0)
            journal.wait_for_disk()
        results, path = observer.results_and_path()
        state, _ = self._shim.canvas_keys(ctx.session.state if ctx else {})
        finished = None if failure or questions else ctx
        result = TurnResult(
            run_id=journal.run_id if journal else None,
            state=_as_json(state),
            results=results,
            path=path,
            output=output_of(self._root, finished) if finished else early_reply,
            usage=meter.usage,
            questions=questions,
            conversation=await self._conversation_now(turn, state if ctx else None),
            attachments=attachments_of(self._root, finished) if finished else (),
        )
        if meter.stop:
            return turn.stop(result, meter.stop)
        if failure:
            message = self._shim.message_for(observer.blamed, failure)
            return turn.end(result, message, failure)
        return turn.end(result)

    async def _conversation_now(
        self, turn: Turn, set_keys: Container[str] | None
    ) -> Conversation:
        """Returns what ADK has kept of the session, without the keys that are unset."""
        start, earlier = turn.start, turn.start.events[:-1]
        kept = self._kept_session(start).events[len(earlier) :]
        session = await self._sessions.get_session(
            app_name=_APP_NAME,
            user_id=start.user,
            session_id=start.session_id,
            config=GetSessionConfig(num_recent_events=0),
        )
        assert session
        # ADK cannot delete a key, so the shim sets one that it clears to None.
        state = {
            key: value
            for key, value in session.state.items()
            if value is not None or set_keys is None or key in set_keys
        }
        return start._replace(
            state=_as_json(state) if turn.journal else state,
            events=earlier + without_credentials(kept),
        )

    def _kept_session(self, start: Conversation) -> Session:
        """Returns the service's own session. `get_session` would copy all its events."""
        return self._sessions.sessions[_APP_NAME][start.user][start.session_id]

    def _questions(self, events: list[Event]) -> list[Question]:
        asked = list(open_questions(events).values())
        if not asked:
            return []
        agents = {agent.name: agent for agent in agents_used_by(self._root)}
        order = self._shim.canvas_order(
            [question.event.node_info.name for question in asked]
        )
        questions = []
        for question in (asked[index] for index in order):
            author = question.event.author
            node = self._shim.node_of(agents[author]) if author in agents else None
            questions.append(as_question(_id_of(question), node or author, question))
        return questions


def _id_of(asked: OpenQuestion) -> str:
    return question_id(asked.event.invocation_id, asked.event.id, asked.call.id)


def _as_json(state: Mapping[str, Any]) -> dict[str, Any]:
    # A hand-written agent may have left any object there.
    return dict(to_jsonable_python(without_temp(state), fallback=repr))
