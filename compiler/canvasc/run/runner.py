"""The Python API for running a `root_agent` on the BSP scheduler."""

import copy
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Self

from google.adk.agents import InvocationContext, RunConfig
from google.adk.artifacts import BaseArtifactService
from google.adk.memory import BaseMemoryService
from google.adk.plugins import BasePlugin
from google.adk.workflow import BaseNode
from google.genai.types import Content

from ..bsp import Progress, Store, StoreError
from ..bsp.ledger import usage_so_far
from ..bsp.progress import Listener
from ..bsp.state_copy import as_json
from ..bsp.streaming import blocking, streamed
from ..bsp.tracing import run_span
from ..bsp.usage import NO_USAGE
from ..shim.core.threads import run_to_end
from .adk_compat import streaming_config, with_telemetry_settled
from .answers import answers_for
from .calls.metering import metering_run
from .conversations.given_history import History
from .conversations.turns import Conversations, Recovery, Turn
from .details.recorder import Recorder
from .files import message_with, read_inputs
from .metadata import NO_METADATA, RunMetadata
from .migration.steps import migrate, usage_in_earlier_release
from .overrides import Overrides, in_force
from .package.agents import agents_used_by, in_use, toolsets_of
from .results import TurnResult
from .scheduler.invocation import Invocation
from .turn import (
    answered_at_once,
    context_at,
    conversation_at,
    graph_for,
    new_services,
    result_of,
)

_USUAL_STORE: Any = object()


class Runner:
    """Runs the turns of a `root_agent` on the BSP scheduler.

    Runs and conversations are stored in `.canvasc`, or in `store`. With `store=None`,
    nothing is stored. `workflow` is the name under which they are kept.
    """

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | str | PathLike[str] | None = _USUAL_STORE,
        run_config: RunConfig | None = None,
        artifact_service: BaseArtifactService | None = None,
        memory_service: BaseMemoryService | None = None,
        plugins: Sequence[BasePlugin] = (),
        workflow: str | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self._root, self._overrides = root_agent, overrides
        if store is _USUAL_STORE:
            store = Store()
        elif isinstance(store, str | PathLike):
            store = Store(store)
        self._conversations = Conversations(root_agent, store, workflow)
        self._graph = graph_for(root_agent)
        self._owners = {node.name for node in self._graph.working_nodes if node.inner}
        self._toolsets = toolsets_of(agents_used_by(root_agent))
        given = {
            "run_config": run_config,
            "artifact_service": artifact_service,
            "memory_service": memory_service,
        }
        self._given = {name: value for name, value in given.items() if value}
        self._plugins = plugins
        self._services = new_services(root_agent, plugins)

    def isolated(self, overrides: Overrides | None = None) -> Self:
        """Returns a runner with memory and artifacts of its own, unless those were given."""
        other = copy.copy(self)
        other._services = new_services(self._root, self._plugins)
        other._overrides = overrides or self._overrides
        other._conversations = self._conversations.isolated()
        return other

    def invoke(self, message: str | Content, **options: Any) -> TurnResult:
        return run_to_end(self.ainvoke(message, **options))

    async def ainvoke(
        self,
        message: str | Content,
        *,
        inputs: Mapping[str, Any] | None = None,
        files: Iterable[Path | str] = (),
        conversation: str | None = None,
        user: str | None = None,
        after: TurnResult | None = None,
        history: History = (),
        run_id: str | None = None,
        listener: Listener | None = None,
        metadata: RunMetadata = NO_METADATA,
    ) -> TurnResult:
        """Takes a turn of the stored `conversation`, the turn after `after`, or a first.

        `files` are attached to the message. The value of a file input is a `Path`.
        `history` has the messages before a first turn, and a later turn ignores it.
        """
        message = message_with(message, files)
        inputs, input_files = read_inputs(inputs or {}, self._root)
        if self._conversations.store:
            inputs = as_json(inputs, "the inputs")
        recovery = Recovery("bsp", self._recover)
        async with self._conversations.new_turn(
            message, inputs, after, conversation, user, recovery, input_files, history
        ) as turn:
            if input_files:
                service = self._context_at(turn).artifact_service
                await turn.give_files_to(service, self._root.name)
            with in_force(self._overrides, self._root):
                reply = await self._show_plugins(turn) if self._plugins else None
            with turn.stored(run_id, metadata), in_force(self._overrides, self._root):
                if not reply:
                    return await self._run(turn, listener, {})
                run_id = turn.journal.run_id if turn.journal else None
                return turn.end(answered_at_once(turn.start, reply, run_id))

    def stream(
        self, message: str | Content, **options: Any
    ) -> Iterator[Progress | TurnResult]:
        return blocking(self.astream(message, **options))

    def astream(
        self, message: str | Content, **options: Any
    ) -> AsyncIterator[Progress | TurnResult]:
        """Yields progress as it happens, and last the result."""
        return streamed(
            lambda listener: self.ainvoke(message, listener=listener, **options)
        )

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
        """Goes on with a stored run.

        `answer` is for the question with the id `question`, for that of `node`, or
        else for the first.
        """
        async with self._conversations.reopen(run_id, answer is not None) as turn:
            journal = turn.journal
            assert journal
            answers = answers_for(journal, answer, node, question)
            migrate(journal, self._root, self._graph, self._overrides)
            with in_force(self._overrides, self._root):
                return await self._run(turn, listener, answers)

    def visualize(
        self, format: str = "mermaid", path: Iterable[str] | None = None
    ) -> str:
        """Draws the graph that is run. With a result's `path`, what ran is marked."""
        return self._graph.visualize(format, path)

    async def _recover(self, turn: Turn) -> None:
        """Keeps what a killed turn had done, for the turn that follows it."""
        assert turn.journal
        invocation = Invocation(self._context_at(turn), None, turn.journal)
        try:
            with in_force(self._overrides, self._root):
                ending = self._graph.recover(turn.start.state, invocation, turn.journal)
        except StoreError:
            # Its steps no longer fit the workflow, so only its last checkpoint is kept.
            return
        turn.checkpoint(conversation_at(ending, self._root, invocation))

    def _context_at(self, turn: Turn) -> InvocationContext:
        services: dict[str, Any] = self._services | turn.services() | self._given
        if self._overrides and self._overrides.streams:
            services["run_config"] = streaming_config(services["run_config"])
        services["run_config"] = with_telemetry_settled(services["run_config"])
        return context_at(turn.start, self._root, services)

    async def _show_plugins(self, turn: Turn) -> Content | None:
        """Lets plugins change the message and the state, or reply in the run's place."""
        start = turn.start
        ctx, said = self._context_at(turn), start.events[-1]
        ctx.session.state = start.state
        assert said.content
        if changed := await ctx.plugin_manager.run_on_user_message_callback(
            invocation_context=ctx, user_message=said.content
        ):
            said.content = ctx.user_content = changed
        return await ctx.plugin_manager.run_before_run_callback(invocation_context=ctx)

    async def _run(
        self, turn: Turn, listener: Listener | None, answers: dict[str, str]
    ) -> TurnResult:
        journal = turn.journal
        run_id = journal.run_id if journal else None
        base = self._context_at(turn)
        invocation, recorder = Invocation(base, listener, journal, answers), None
        if journal and self._overrides and self._overrides.records_details:
            recorder = Recorder(journal, self._overrides.package.shim)
            invocation.ways = recorder.ways
        earlier = usage_so_far(journal) if journal else NO_USAGE
        if journal and journal.is_from_earlier_release:
            earlier += usage_in_earlier_release(journal.steps(), self._owners)
        with (
            run_span(self._root.name, run_id) as note_ending,
            recorder.watching() if recorder else nullcontext(),
            metering_run(journal, earlier) as meter,
        ):
            async with in_use(self._toolsets):
                ending = await self._graph.execute(
                    turn.start.state, invocation, journal, listener
                )
            note_ending(ending.failure and ending.failure.message)
        result = result_of(ending, self._root, invocation, run_id, meter.usage)
        await base.plugin_manager.run_after_run_callback(invocation_context=base)
        if meter.stop:
            return turn.stop(result, meter.stop)
        if failure := ending.failure:
            return turn.end(result, failure.message, failure.error)
        return turn.end(result)
