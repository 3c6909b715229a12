"""Running a `root_agent` on ADK's own Runner, and reporting it as the scheduler would."""

import copy
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.workflow import BaseNode
from google.genai.types import Content
from pydantic_core import to_jsonable_python

from ...bsp import Question, Store
from ...bsp.journal import Journal, NothingToResume
from ...bsp.nodes import Node, Outcome
from ...bsp.progress import Listener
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
from ..calls.recording import Entry, recording
from ..calls.tokens import TokenCounter, Tokens, counting
from ..metadata import NO_METADATA, RunMetadata
from ..migration import PAUSED_SESSION, upgrade_for
from ..overrides import Overrides, in_force
from ..package.protocol import agents_used_by, shim_of
from ..package.toolsets import in_use, toolsets_of
from ..results import TurnResult, attachments_of, output_of, reported
from ..scheduler.invocation import as_events
from ..turn import as_content, run_config_for
from .observer import AdkObserver

_WHO: dict[str, Any] = {"app_name": "canvasc", "user_id": "user"}
_PAUSE, _CALLS = Node(PAUSED_SESSION), Node("the calls")


class AdkRuntime:
    """Its runs are listed in the store. Only one that waits for an answer can be resumed."""

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | None,
        plugins: Sequence[BasePlugin] = (),
        overrides: Overrides | None = None,
    ) -> None:
        self._root, self._store = root_agent, store
        self._plugins, self._overrides = plugins, overrides
        self._observer, self._shim = (
            AdkObserver(root_agent, shim_of(root_agent)),
            shim_of(root_agent),
        )
        app = App(
            name="canvasc",
            root_agent=root_agent,
            plugins=[TokenCounter(), self._observer, *plugins],
        )
        self._runner = InMemoryRunner(app=app)
        self._sessions = self._runner.session_service
        self._toolsets = toolsets_of(agents_used_by(root_agent))

    def isolated(self, overrides: Overrides | None = None) -> "AdkRuntime":
        """One that can take a turn while this one does."""
        return AdkRuntime(
            self._root,
            store=self._store,
            plugins=self._plugins,
            overrides=overrides or self._overrides,
        )

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        after: TurnResult | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> TurnResult:
        if not (session_id := after and after.conversation):
            session_id = (await self._sessions.create_session(**_WHO)).id
        state = {**(after.state if after else {}), **(inputs or {})}
        storing = self._store and self._store.begin(
            run_id, {"message": message, "state": state}, metadata.to_json()
        )
        with storing or nullcontext() as journal:
            self._observer.begin_turn(journal, listener)
            return await self._run(
                session_id,
                as_content(message),
                copy.deepcopy(dict(inputs or {})),
                journal,
                [],
                Tokens(),
            )

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> TurnResult:
        assert self._store
        if answer is None:
            raise NothingToResume(
                f"{run_id} ran on ADK's own Runner, which resumes only with an answer"
            )
        with self._store.reopen(run_id) as journal:
            ((id_, accepted),) = answers_for(journal, answer, node, question).items()
            summary = journal.summary()
            assert summary
            asked = next(q for q in summary.questions if q.id == id_)
            journal.upgrade = upgrade_for(self._root)
            pause = [s.outcome for s in journal.steps() if s.node == _PAUSE.name][-1]
            session_id, visits = pause.result
            events = as_events(pause.messages)
            # canvasc 0.1.0 stored ADK's own id.
            (call,) = (
                one
                for own, one in open_questions(events).items()
                if id_ in (_id_of(one), own)
            )
            if not (said := call.answer(accepted)):
                raise AnswerRefused(f"that is no answer to: {asked.prompt}")
            await self._sessions.delete_session(**_WHO, session_id=session_id)
            session = await self._sessions.create_session(**_WHO, session_id=session_id)
            for event in events:
                await self._sessions.append_event(session, event)
            journal.go_on({})
            self._observer.begin_turn(journal, listener)
            self._observer.recall(visits)
            entry = Entry([time.time()], "answers", asked.node, accepted)
            calls = [] if asked.is_secret else [entry]
            return await self._run(
                session_id, said, {}, journal, calls, Tokens(pause.tokens)
            )

    async def _run(
        self,
        session_id: str,
        said: Content,
        inputs: dict[str, Any],
        journal: Journal | None,
        calls: list[Entry],
        tokens: Tokens,
    ) -> TurnResult:
        observer, failure = self._observer, None
        # A plugin may answer before any agent has begun.
        early_reply = None
        try:
            with (
                in_force(self._overrides, self._root),
                recording(calls),
                counting(tokens),
            ):
                async with in_use(self._toolsets), observer.watching_bodies():
                    async for event in self._runner.run_async(
                        user_id="user",
                        session_id=session_id,
                        new_message=said,
                        state_delta=inputs,
                        run_config=run_config_for(self._root),
                    ):
                        observer.hear(event)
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
            kept = [session_id, observer.visits_as_json()]
            events = without_credentials(ctx.session.events)
            pause = Outcome(result=kept, messages=events, tokens=tokens.count)
            journal.add(_PAUSE, 0, pause, 0)
            journal.wait_for_disk()
        results, path = observer.results_and_path()
        state, _ = self._shim.canvas_keys(ctx.session.state if ctx else {})
        finished = None if failure or questions else ctx
        result = TurnResult(
            run_id=journal.run_id if journal else None,
            # A hand-written agent may have left any object there.
            state=to_jsonable_python(without_temp(state), fallback=repr),
            results=results,
            path=path,
            output=output_of(self._root, finished) if finished else early_reply,
            tokens=tokens.count,
            questions=questions,
            conversation=session_id,
            attachments=attachments_of(self._root, finished) if finished else (),
        )
        cause = self._shim.message_for(observer.blamed, failure) if failure else None
        return reported(result, journal, cause, failure)

    def _questions(self, events: list[Event]) -> list[Question]:
        asked = list(open_questions(events).values())
        if not asked:
            return []
        agents = {agent.name: agent for agent in agents_used_by(self._root)}
        order = self._shim.canvas_order([one.event.node_info.name for one in asked])
        questions = []
        for one in (asked[index] for index in order):
            author = one.event.author
            node = self._shim.node_of(agents[author]) if author in agents else None
            questions.append(as_question(_id_of(one), node or author, one))
        return questions


def _id_of(asked: OpenQuestion) -> str:
    return question_id(asked.event.invocation_id, asked.event.id, asked.call.id)
