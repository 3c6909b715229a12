"""A compiled graph, which can be run, streamed, resumed and drawn.

It holds nothing of any run, so many runs can use it at once.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..diagram import render
from .driver import Driver
from .edits import editor_for
from .fingerprints import Fingerprints
from .journal import Journal, Summary
from .nodes import GraphError, Lane, Node, Outcome
from .picture import picture_of
from .progress import Listener, Progress
from .replay import check_all_met, check_unchanged, note_failure, replay
from .scheduler import Ending, Scheduler
from .state_copy import StateCopy, as_json, deep_copy
from .store import Store
from .streaming import blocking, streamed
from .tracing import run_span


@dataclass(frozen=True)
class Result:
    """A result is what a run has left, whether it finished or failed."""

    # It is None for a run that is not stored.
    run_id: str | None
    state: dict[str, Any]
    # This has each node's latest result.
    results: dict[str, Any]
    # This has each node that finished, once for each time, in canvas order.
    path: list[str]


class RunFailed(Exception):
    """A run has stopped at a failure. `result` has all that finished."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets the error cross to another process, as it does in a process pool."""
        return type(self), (str(self), self.result)


class CompiledGraph:
    """A graph that `Graph.compile` has checked, and that is ready to run."""

    def __init__(
        self, nodes: dict[str, Node], start: Node, max_steps: int | None
    ) -> None:
        self.nodes, self.start, self._max_steps = nodes, start, max_steps

    def invoke(self, state: Mapping[str, Any] | None = None, **options: Any) -> Result:
        return asyncio.run(self.ainvoke(state, **options))

    async def ainvoke(
        self,
        state: Mapping[str, Any] | None = None,
        *,
        store: Store | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
    ) -> Result:
        """Runs the graph from its start. If it has a store, the run can be resumed."""
        start = dict(state or {})
        if not store:
            return await self._run(start, None, listener)
        start = as_json(start, "the state")
        with store.begin(run_id, start) as journal:
            return await self._run(start, journal, listener)

    def stream(
        self, state: Mapping[str, Any] | None = None, **options: Any
    ) -> Iterator[Progress | Result]:
        return blocking(self.astream(state, **options))

    def astream(
        self, state: Mapping[str, Any] | None = None, **options: Any
    ) -> AsyncIterator[Progress | Result]:
        """Yields progress as it happens, and last the result."""
        return streamed(
            lambda listener: self.ainvoke(state, listener=listener, **options)
        )

    def resume(self, run_id: str, store: Store) -> Result:
        return asyncio.run(self.aresume(run_id, store))

    async def aresume(
        self, run_id: str, store: Store, listener: Listener | None = None
    ) -> Result:
        with store.reopen(run_id) as journal:
            return await self._run(journal.start(), journal, listener)

    def visualize(
        self, format: str = "mermaid", path: Iterable[str] | None = None
    ) -> str:
        """Returns Mermaid, DOT or SVG text. With a result's `path`, what ran is marked."""
        return render(picture_of(self.nodes.values(), path), format)

    async def execute(
        self,
        state: dict[str, Any],
        scope: Any,
        journal: Journal | None,
        listener: Listener | None,
    ) -> Ending:
        """Runs all that the journal does not have yet. A failure is not raised."""
        scheduler = Scheduler(self.nodes, self._max_steps, editor_for(journal))
        ready = scheduler.start(self.start, state, scope)
        if journal:
            ready = self._replay(scheduler, ready, journal)
            journal.go_on(self.fingerprints)
        return await Driver(scheduler, journal, listener).run(ready)

    def recover(self, state: dict[str, Any], scope: Any, journal: Journal) -> Ending:
        """Returns where a stopped run stands, from its journal alone. It runs no node."""
        scheduler = Scheduler(self.nodes, self._max_steps, editor_for(journal))
        ready = scheduler.start(self.start, state, scope)
        for lane in self._replay(scheduler, ready, journal):
            scheduler.fail(lane, GraphError("the run was stopped"))
        return scheduler.ending()

    async def execute_inside(
        self,
        state: dict[str, Any],
        scope: Any,
        journal: Journal | None,
        listener: Listener | None,
        key: int,
        on_start: Callable[[Callable[[], list[tuple[Node, Outcome]]]], None],
    ) -> Ending:
        """Does as `execute`, inside a node of another graph.

        `key` tells this inner run from the others in the same journal. `on_start` is
        given a function that returns its history so far.
        """
        scheduler = Scheduler(self.nodes, self._max_steps, editor_for(journal))
        ready = scheduler.start(self.start, state, scope, key)
        ready = replay(scheduler, ready, journal) if journal else ready
        driver = Driver(scheduler, journal, listener)
        on_start(driver.history)
        ending = await driver.run(ready)
        if journal and ending.failure:
            note_failure(journal, ending.failure.node)
        return ending

    @cached_property
    def working_nodes(self) -> list[Node]:
        return [node for node in (*self.nodes.values(), *self._inner) if node.run]

    @cached_property
    def _inner(self) -> list[Node]:
        nodes = (inner for node in self.nodes.values() for inner in node.inner)
        return list(dict.fromkeys(nodes))

    @cached_property
    def fingerprints(self) -> dict[Node, str]:
        """They are taken before anything runs, which might change an object or a file."""
        of = Fingerprints().of
        return {node: of(node.identity) for node in self.working_nodes}

    def _replay(
        self, scheduler: Scheduler, ready: list[Lane], journal: Journal
    ) -> list[Lane]:
        """Returns the lanes that have yet to run, unless what has finished has changed."""
        journal.unclaimed = {(s.node, s.after): s for s in journal.steps()}
        check_unchanged(journal, self.fingerprints)
        ready = replay(scheduler, ready, journal, journal.is_from_earlier_release)
        check_all_met(journal, {node.name for node in self._inner})
        return ready

    async def _run(
        self, state: dict[str, Any], journal: Journal | None, listener: Listener | None
    ) -> Result:
        with run_span("graph", journal.run_id if journal else None) as note_ending:
            ending = await self.execute(state, None, journal, listener)
            note_ending(ending.failure and ending.failure.message)
        results, path = results_and_path(ending.lane.history())
        state = StateCopy(ending.lane.state)
        result = Result(journal.run_id if journal else None, state, results, path)
        error = ending.failure.message if ending.failure else None
        if journal:
            journal.end(Summary(None, ending.lane.state, result.path, error))
        if ending.failure:
            raise RunFailed(ending.failure.message, result) from ending.failure.error
        return result


def results_and_path(
    history: list[tuple[Node, Outcome]],
) -> tuple[dict[str, Any], list[str]]:
    """Returns each labelled node's latest result, and the path that a run has taken."""
    results = {node.label: outcome.result for node, outcome in history if node.label}
    path: list[str] = []
    for node, outcome in history:
        if outcome.path is not None:
            path += outcome.path
        elif node.label:
            path.append(node.label)
    return deep_copy(results), path
