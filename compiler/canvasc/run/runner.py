"""The Python API for running a `root_agent` on the BSP scheduler."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, cast

from google.adk.agents import BaseAgent, InvocationContext, RunConfig
from google.adk.artifacts import BaseArtifactService, InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory import BaseMemoryService, InMemoryMemoryService
from google.adk.plugins import BasePlugin, PluginManager
from google.adk.sessions import InMemorySessionService, Session
from google.adk.workflow import BaseNode, Workflow
from google.genai.types import Content, Part

from ..bsp import GraphError, Progress, Store
from ..bsp.compiled import results_and_path
from ..bsp.journal import Journal
from ..bsp.progress import Listener
from ..bsp.state_copy import StateCopy, as_json, deep_copy
from ..bsp.streaming import blocking, streamed
from ..shim.command_line import run_config as generated_run_config
from ..shim.state import without_temp
from .answers import answers_for
from .flowchart import graph_of_workflow
from .invocation import Invocation, as_events
from .protocol import agents_used_by, is_runnable, shim_of, turn_of
from .results import TurnResult, in_canvas_order, output_of, reported
from .toolsets import in_use, toolsets_of
from .tree import graph_of

_USUAL_STORE: Any = object()


class _Conversation(NamedTuple):
    session_id: str
    state: dict[str, Any]
    events: list[Event]


class Runner:
    """Runs are stored in `.canvasc`, or in `store`; with `store=None`, nowhere."""

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | None = _USUAL_STORE,
        run_config: RunConfig | None = None,
        artifact_service: BaseArtifactService | None = None,
        memory_service: BaseMemoryService | None = None,
        plugins: Sequence[BasePlugin] = (),
        about: dict[str, Any] | None = None,
    ) -> None:
        if not is_runnable(root_agent):
            kind = type(root_agent).__name__
            raise GraphError(
                f"the scheduler runs a BaseAgent or a generated Workflow, not this {kind}"
            )
        self._root, self._about = root_agent, about
        self._store = Store() if store is _USUAL_STORE else store
        self._graph = (
            graph_of(root_agent)
            if isinstance(root_agent, BaseAgent)
            else graph_of_workflow(cast(Workflow, root_agent), shim_of(root_agent), {})
        )
        self._toolsets = toolsets_of(agents_used_by(root_agent))
        self._services: dict[str, Any] = {
            "run_config": run_config or run_config_for(root_agent),
            "plugin_manager": PluginManager(list(plugins)),
            "session_service": InMemorySessionService(),
            "artifact_service": artifact_service or InMemoryArtifactService(),
            "memory_service": memory_service or InMemoryMemoryService(),
        }

    def invoke(self, message: str | Content, **options: Any) -> TurnResult:
        return asyncio.run(self.ainvoke(message, **options))

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        after: TurnResult | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
    ) -> TurnResult:
        """One turn: the first of a conversation, or the one after another's result."""
        before = (
            after.conversation if after else _Conversation(uuid.uuid4().hex, {}, [])
        )
        given = dict(inputs or {})
        said = Event(
            author="user",
            invocation_id=f"e-{uuid.uuid4()}",
            content=as_content(message),
        )
        state = before.state | (as_json(given, "the inputs") if self._store else given)
        start = _Conversation(before.session_id, state, [*before.events, said])
        storing = self._store and self._store.begin(
            run_id, start._asdict(), self._about
        )
        with storing or nullcontext() as journal:
            return await self._run(start, journal, listener, {})

    def stream(
        self, message: str | Content, **options: Any
    ) -> Iterator[Progress | TurnResult]:
        return blocking(self.astream(message, **options))

    def astream(
        self, message: str | Content, **options: Any
    ) -> AsyncIterator[Progress | TurnResult]:
        """Progress as it happens, and last the result."""
        return streamed(lambda heard: self.ainvoke(message, listener=heard, **options))

    def resume(self, run_id: str, **options: Any) -> TurnResult:
        return asyncio.run(self.aresume(run_id, **options))

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
    ) -> TurnResult:
        """`answer` is for the question of `node`, or else for the first that waits."""
        if not self._store:
            raise GraphError("a Runner with no store has no runs to resume")
        with self._store.reopen(run_id) as journal:
            answers = answers_for(journal, answer, node)
            session_id, state, events = journal.start().values()
            start = _Conversation(session_id, state, as_events(events))
            return await self._run(start, journal, listener, answers)

    def visualize(
        self, format: str = "mermaid", path: Iterable[str] | None = None
    ) -> str:
        """The graph that the scheduler runs. With a result's `path`, what ran is marked."""
        return self._graph.visualize(format, path)

    async def _run(
        self,
        start: _Conversation,
        journal: Journal | None,
        listener: Listener | None,
        answers: dict[str, str],
    ) -> TurnResult:
        said = start.events[-1]
        session = Session(id=start.session_id, app_name=self._root.name, user_id="user")
        session.events = start.events
        base = InvocationContext(
            invocation_id=said.invocation_id,
            agent=self._root,
            user_content=said.content,
            session=session,
            **self._services,
        )
        invocation = Invocation(base, listener, journal, answers)
        async with in_use(self._toolsets):
            lane, failure, questions = await self._graph.execute(
                start.state, invocation, journal, listener
            )

        history = lane.history()
        ctx = invocation.context(self._root, history, lane.state)
        state, history = (
            without_temp(lane.state),
            in_canvas_order(history, shim_of(self._root)),
        )
        results, path = results_and_path(history)
        result = TurnResult(
            run_id=journal.run_id if journal else None,
            state=StateCopy(state),
            results=results,
            path=path,
            output=None
            if failure or questions
            else deep_copy(output_of(self._root, ctx)),
            tokens=sum([outcome.tokens for _, outcome in history]),
            questions=[] if failure else questions,
            conversation=_Conversation(start.session_id, state, ctx.session.events),
        )
        if failure:
            return reported(result, journal, failure.message, failure.error)
        return reported(result, journal, None, None)


def run_config_for(root_agent: BaseNode) -> RunConfig:
    return generated_run_config() if turn_of(root_agent) else RunConfig()


def as_content(message: str | Content) -> Content:
    return (
        Content(role="user", parts=[Part(text=message)])
        if isinstance(message, str)
        else message
    )
