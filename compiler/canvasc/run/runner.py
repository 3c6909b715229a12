"""The Python API for running a `root_agent` on the BSP scheduler."""

import copy
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Self

from google.adk.agents import RunConfig
from google.adk.artifacts import BaseArtifactService
from google.adk.memory import BaseMemoryService
from google.adk.plugins import BasePlugin
from google.adk.workflow import BaseNode
from google.genai.types import Content

from ..bsp import GraphError, Progress, Store
from ..bsp.journal import Journal
from ..bsp.progress import Listener
from ..bsp.state_copy import as_json
from ..bsp.streaming import blocking, streamed
from ..bsp.tracing import run_span
from ..shim.core.threads import run_to_end
from .answers import answers_for
from .calls.tokens import Tokens, counting, tokens_spent_in
from .metadata import NO_METADATA, RunMetadata
from .migration import REVISION, upgrade_for
from .overrides import Overrides, in_force
from .package.protocol import agents_used_by
from .package.toolsets import in_use, toolsets_of
from .results import TurnResult, reported
from .scheduler.invocation import Invocation
from .turn import (
    Conversation,
    answered_at_once,
    context_at,
    graph_for,
    new_services,
    next_turn,
    result_of,
)

_USUAL_STORE: Any = object()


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
        overrides: Overrides | None = None,
    ) -> None:
        self._root, self._overrides = root_agent, overrides
        self._store = Store() if store is _USUAL_STORE else store
        self._graph = graph_for(root_agent)
        self._owners = {node.name for node in self._graph.working_nodes if node.inner}
        self._toolsets = toolsets_of(agents_used_by(root_agent))
        given = {
            "run_config": run_config,
            "artifact_service": artifact_service,
            "memory_service": memory_service,
        }
        self._given = {name: one for name, one in given.items() if one}
        self._plugins = plugins
        self._services = new_services(root_agent, plugins) | self._given

    def isolated(self, overrides: Overrides | None = None) -> Self:
        """For another user: with memory and artifacts of its own, unless those were given."""
        other = copy.copy(self)
        other._overrides = overrides or self._overrides
        other._services = new_services(self._root, self._plugins) | self._given
        return other

    def invoke(self, message: str | Content, **options: Any) -> TurnResult:
        return run_to_end(self.ainvoke(message, **options))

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
        """One turn: the first of a conversation, or the one after another's result."""
        given = dict(inputs or {})
        start = next_turn(
            after, message, as_json(given, "the inputs") if self._store else given
        )
        with in_force(self._overrides, self._root):
            refusal = await self._show_plugins(start) if self._plugins else None
        storing = self._store and self._store.begin(
            run_id, start._asdict() | {REVISION: 2}, metadata.to_json()
        )
        with storing or nullcontext() as journal, in_force(self._overrides, self._root):
            if refusal:
                result = answered_at_once(
                    start, refusal, journal.run_id if journal else None
                )
                return reported(result, journal, None, None)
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
        return run_to_end(self.aresume(run_id, **options))

    async def aresume(
        self,
        run_id: str,
        listener: Listener | None = None,
        *,
        answer: str | None = None,
        node: str | None = None,
        question: str | None = None,
    ) -> TurnResult:
        """`answer` is for the question with this id, for `node`'s, or else for the first."""
        if not self._store:
            raise GraphError("a Runner with no store has no runs to resume")
        with (
            self._store.reopen(run_id) as journal,
            in_force(self._overrides, self._root),
        ):
            answers = answers_for(journal, answer, node, question)
            journal.upgrade = upgrade_for(self._root)
            stored = journal.start()
            journal.is_from_earlier_release = REVISION not in stored
            if journal.is_from_earlier_release and self._overrides:
                journal.upgrade = upgrade_for(self._root, self._overrides)
            with journal.reading("its start"):
                start = Conversation.from_json(stored)
            return await self._run(start, journal, listener, answers)

    def visualize(
        self, format: str = "mermaid", path: Iterable[str] | None = None
    ) -> str:
        """The graph that the scheduler runs. With a result's `path`, what ran is marked."""
        return self._graph.visualize(format, path)

    async def _show_plugins(self, start: Conversation) -> Content | None:
        """They may change the message and the state, or give a reply in the run's place."""
        ctx, said = context_at(start, self._root, self._services), start.events[-1]
        ctx.session.state = start.state
        assert said.content
        if changed := await ctx.plugin_manager.run_on_user_message_callback(
            invocation_context=ctx, user_message=said.content
        ):
            said.content = ctx.user_content = changed
        return await ctx.plugin_manager.run_before_run_callback(invocation_context=ctx)

    async def _run(
        self,
        start: Conversation,
        journal: Journal | None,
        listener: Listener | None,
        answers: dict[str, str],
    ) -> TurnResult:
        run_id = journal.run_id if journal else None
        base = context_at(start, self._root, self._services)
        invocation = Invocation(base, listener, journal, answers)
        tokens = Tokens(
            tokens_spent_in(journal.steps(), self._owners) if journal else 0
        )
        with run_span(self._root.name, run_id) as note_ending, counting(tokens):
            async with in_use(self._toolsets):
                ending = await self._graph.execute(
                    start.state, invocation, journal, listener
                )
            note_ending(ending.failure and ending.failure.message)
        result = result_of(ending, self._root, invocation, run_id, tokens.count)
        await base.plugin_manager.run_after_run_callback(invocation_context=base)
        if failure := ending.failure:
            return reported(result, journal, failure.message, failure.error)
        return reported(result, journal, None, None)
