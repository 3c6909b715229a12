"""Running a `root_agent` on ADK's own Runner, and reporting it as the scheduler would."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.workflow import BaseNode
from google.genai.types import Content

from ..bsp import Question, Store
from ..bsp.journal import Journal
from ..bsp.nodes import Node, Outcome
from ..bsp.progress import Listener
from ..shim.events import notes_on
from ..shim.questions import answering, open_questions
from ..shim.state import without_temp
from .answers import answers_for
from .invocation import as_events
from .protocol import agents_used_by, shim_of
from .recording import Entry, recording
from .results import TurnResult, output_of, reported
from .toolsets import in_use, toolsets_of
from .turn import as_content, run_config_for
from .watcher import Watcher

_WHO: dict[str, Any] = {"app_name": "canvasc", "user_id": "user"}
_PAUSE, _CALLS = Node("the paused session"), Node("the calls")


class AdkRuntime:
    """Its runs are listed in the store. Only one that waits for an answer can be resumed."""

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | None,
        plugins: Sequence[BasePlugin] = (),
        about: dict[str, Any] | None = None,
    ) -> None:
        self._root, self._store, self._about = root_agent, store, about
        self._plugins = plugins
        self._watcher, self._shim = (
            Watcher(root_agent, shim_of(root_agent)),
            shim_of(root_agent),
        )
        app = App(
            name="canvasc", root_agent=root_agent, plugins=[self._watcher, *plugins]
        )
        self._runner = InMemoryRunner(app=app)
        self._sessions = self._runner.session_service
        self._toolsets = toolsets_of(agents_used_by(root_agent))

    def apart(self, about: dict[str, Any] | None) -> "AdkRuntime":
        """One that can take a turn while this one does."""
        return AdkRuntime(
            self._root, store=self._store, plugins=self._plugins, about=about
        )

    async def ainvoke(
        self,
        message: str,
        *,
        inputs: Mapping[str, Any] | None = None,
        after: TurnResult | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
    ) -> TurnResult:
        if not (session_id := after and after.conversation):
            session_id = (await self._sessions.create_session(**_WHO)).id
        state = {**(after.state if after else {}), **(inputs or {})}
        storing = self._store and self._store.begin(
            run_id, {"message": message, "state": state}, self._about
        )
        with storing or nullcontext() as journal:
            self._watcher.begin_turn(journal, listener)
            return await self._run(
                session_id, as_content(message), dict(inputs or {}), journal, []
            )

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str,
        node: str | None = None,
    ) -> TurnResult:
        assert self._store
        with self._store.reopen(run_id) as journal:
            ((id_, accepted),) = answers_for(journal, answer, node).items()
            summary = journal.summary()
            assert summary
            asker = next(q.node for q in summary.questions if q.id == id_)
            pause = [s.outcome for s in journal.steps() if s.node == _PAUSE.name][-1]
            session_id, visits = pause.result
            await self._sessions.delete_session(**_WHO, session_id=session_id)
            session = await self._sessions.create_session(**_WHO, session_id=session_id)
            for event in as_events(pause.messages):
                await self._sessions.append_event(session, event)
            journal.go_on({})
            self._watcher.begin_turn(journal, listener)
            self._watcher.recall(visits, pause.tokens)
            calls = [Entry([time.time()], "answers", asker, accepted)]
            return await self._run(
                session_id, answering(id_, accepted), {}, journal, calls
            )

    async def _run(
        self,
        session_id: str,
        said: Content,
        inputs: dict[str, Any],
        journal: Journal | None,
        calls: list[Entry],
    ) -> TurnResult:
        watcher, failure = self._watcher, None
        try:
            with recording(calls):
                async with in_use(self._toolsets), watcher.watching_bodies():
                    async for event in self._runner.run_async(
                        user_id="user",
                        session_id=session_id,
                        new_message=said,
                        state_delta=inputs,
                        run_config=run_config_for(self._root),
                    ):
                        watcher.hear(event)
            watcher.end_turn()
        except Exception as error:  # noqa: BLE001 - it is the run's failure
            failure = error
        if journal and calls:
            journal.add(_CALLS, journal.step_count, Outcome(calls=calls), 0)
        ctx = watcher.root_context
        questions = self._questions(ctx.session.events) if ctx and not failure else []
        if ctx and journal and questions:
            kept = [session_id, watcher.visits_as_json()]
            pause = Outcome(
                result=kept, messages=ctx.session.events, tokens=watcher.tokens
            )
            journal.add(_PAUSE, 0, pause, 0)
        results, path = watcher.results_and_path()
        result = TurnResult(
            run_id=journal.run_id if journal else None,
            state=without_temp(
                self._shim.canvas_keys(ctx.session.state if ctx else {})[0]
            ),
            results=results,
            path=path,
            output=output_of(self._root, ctx)
            if ctx and not (failure or questions)
            else None,
            tokens=watcher.tokens,
            questions=questions,
            conversation=session_id,
        )
        cause = self._shim.message_for(watcher.blamed, failure) if failure else None
        return reported(result, journal, cause, failure)

    def _questions(self, events: list[Any]) -> list[Question]:
        asked = [
            (id_, e)
            for id_, e in open_questions(events).items()
            if "question" in notes_on(e)
        ]
        humans = (
            {agent.name: agent for agent in agents_used_by(self._root)} if asked else {}
        )
        order = self._shim.canvas_order([event.author for _, event in asked])
        return [
            Question(
                id_,
                self._shim.node_of(humans[e.author]) or e.author,
                notes_on(e)["question"],
                notes_on(e)["choices"],
            )
            for id_, e in (asked[index] for index in order)
        ]
