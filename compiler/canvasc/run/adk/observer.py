"""Observes a run on ADK's Runner, to report it as the scheduler would.

ADK yields events in the order in which they finish. This plugin works out from its
callbacks which nodes ran, with what results, and in what order on the canvas.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import perf_counter, time
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, ParallelAgent
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.workflow import BaseNode

from ...bsp import NodeFailed, NodeFinished, NodeStarted, NodeWaiting, Text
from ...bsp.compiled import results_and_path
from ...bsp.journal import Journal
from ...bsp.nodes import Node, Outcome
from ...bsp.progress import Listener
from ...shim.core.agent_tree import Role, walk
from ...shim.core.events import text_of
from ...shim.core.questions import open_questions
from ..calls.metering import Meter, current_meter
from ..calls.recording import recording_inside
from ..package.agents import agents_used_by, leaves_of
from ..package.protocol import Shim
from ..results import path_in, result_in, tolerated_in


@dataclass
class _Visit:
    """A visit is one run of a node."""

    name: str
    label: str
    began: float = 0
    # It is None until the node has finished.
    outcome: Outcome | None = None
    meter: Meter = field(default_factory=Meter)


# A lane is a sequence of visits. A fan-out in it is a list of lanes, one for each branch.
_Lane = list["_Visit | list[_Lane]"]


class AdkObserver(BasePlugin):
    def __init__(self, root: BaseNode, shim: Shim) -> None:
        super().__init__("canvasc")
        self._root, self._shim = root, shim
        leaves = list(leaves_of(root, shim))
        self._leaves = {leaf.name: leaf for leaf, _ in leaves}
        self._labels = {leaf.name: own.node_of(leaf) for leaf, own in leaves}
        # This maps the name of each agent in a leaf to that leaf's.
        self._leaf_of = {
            member.name: leaf.name
            for leaf in self._leaves.values()
            for member in walk(leaf)
        }
        self.begin_turn(None, None)

    def begin_turn(self, journal: Journal | None, listener: Listener | None) -> None:
        self._journal, self._listener = journal, listener or (lambda progress: None)
        self.root_context: InvocationContext | None = None
        self._session: Session | None = None
        # This is the name of the innermost agent that has raised.
        self.blamed = ""
        # This is the meter of the run, or that of the map or the subflow around it.
        self._meter: Meter | None = None
        self._top: _Lane = []
        # Each child of a ParallelAgent has a lane, under its name.
        self._lanes: dict[str, _Lane] = {}
        self._running: dict[str, _Visit] = {}
        self._events: dict[str, list[Event]] = defaultdict(list)

    def results_and_path(self) -> tuple[dict[str, Any], list[str]]:
        """Returns both in canvas order, whatever order the nodes finished in."""
        visits = list(self._visits(self._top))
        ordered = (visits[i] for i in self._shim.canvas_order([v.name for v in visits]))
        return results_and_path(
            [(Node(v.name, label=v.label), v.outcome) for v in ordered if v.outcome]
        )

    def visits_as_json(self) -> list[Any]:
        stored = []
        for visit in self._visits(self._top):
            outcome = visit.outcome and [visit.outcome.result, visit.outcome.path]
            stored.append([visit.name, visit.label, outcome])
        return stored

    def restore(self, visits: list[Any]) -> None:
        """Goes on from a turn that paused."""
        for name, label, stored in visits:
            outcome = Outcome(result=stored[0], path=stored[1]) if stored else None
            self._top.append(_Visit(name, label, outcome=outcome))

    @asynccontextmanager
    async def observing_bodies(self) -> AsyncIterator[None]:
        """Gives each map element and each subflow an observer of its own."""
        agents = agents_used_by(self._root)
        all_nested = (a for a in agents if self._shim.role_of(a) == Role.NESTED)
        # Any of them will do, as they share the hook that is set below.
        nested: Any = next(all_nested, None)
        # This has when each map began. Its context is kept, so that no other gets its id.
        began: dict[int, tuple[float, InvocationContext]] = {}

        async def run_body(ctx: InvocationContext, start: Any) -> Any:
            inner = AdkObserver(start.body, self._shim)
            inner.begin_turn(self._journal, self._listener)
            others = [
                p for p in ctx.plugin_manager.plugins if not isinstance(p, AdkObserver)
            ]
            start_time, _ = began.setdefault(id(ctx), (time(), ctx))
            plugins = [inner, *others]
            try:
                with recording_inside(start_time, start.identity):
                    ending = await nested.run_on_adk(
                        ctx, start, plugins, inner.on_event
                    )
            except Exception as error:
                message = self._shim.message_for(inner.blamed, error)
                raise self._shim.error(message) from error
            return ending._replace(path=inner.results_and_path()[1])

        token = nested and nested.body_runner.set(run_body)
        try:
            yield
        finally:
            if token:
                nested.body_runner.reset(token)

    def _visits(self, lane: _Lane) -> Iterator[_Visit]:
        for entry in lane:
            if isinstance(entry, list):
                for branch in entry:
                    yield from self._visits(branch)
            else:
                yield entry

    def on_event(self, event: Event) -> None:
        if (leaf := self._leaf_of.get(event.author)) and (label := self._labels[leaf]):
            self._events[leaf].append(event)
            if text := self._shim.text_in(event):
                self._listener(Text(label, text, bool(text_of(event.content))))

    async def before_run_callback(
        self, *, invocation_context: InvocationContext
    ) -> None:
        self._session = self._session or invocation_context.session

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        if not self.root_context:
            self._meter = current_meter.get()
            ctx = callback_context.get_invocation_context()
            # A resumed run may begin at a model that has its own copy of the state.
            session = self._session or ctx.session
            self.root_context = ctx.model_copy(update={"session": session})
        if label := self._labels.get(agent.name):
            self._running[agent.name] = visit = _Visit(
                agent.name, label, perf_counter()
            )
            # ADK runs the agent in this context, where the next node's meter replaces it.
            visit.meter = Meter(node=label, outer=self._meter)
            current_meter.set(visit.meter)
            self._lane_of(agent).append(visit)
            self._listener(NodeStarted(label))
        elif self._shim.role_of(agent) == Role.GATE:
            # It is not in the path, but may begin a round.
            self._top.append(_Visit(agent.name, ""))
        elif isinstance(agent, ParallelAgent):
            lanes: dict[str, _Lane] = {child.name: [] for child in agent.sub_agents}
            self._lane_of(agent).append(list(lanes.values()))
            self._lanes |= lanes

    async def after_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        task = asyncio.current_task()
        if agent.name in self._running and not (task and task.cancelling()):
            self._finish(agent.name)

    def end_turn(self) -> None:
        """Finishes the agents that handed off or ended the invocation, which get no callback."""
        for name in list(self._running):
            self._finish(name)

    def _finish(self, name: str) -> None:
        visit, events = self._running.pop(name), self._events.pop(name, [])
        label, seconds = visit.label, perf_counter() - visit.began
        if open_questions(events) or (events and events[-1].long_running_tool_ids):
            self._listener(NodeWaiting(label))
            return
        visit.outcome = outcome = Outcome(
            result=result_in(events, self._leaves[name], self._shim),
            usage=visit.meter.usage,
            path=path_in(events, self._shim),
            tolerated=tolerated_in(events),
        )
        if self._journal:
            self._journal.add(Node(name, label=label), 0, outcome, seconds)
        self._listener(
            NodeFinished(
                label, outcome.result, seconds, outcome.usage, outcome.tolerated
            )
        )

    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        self.blamed = self.blamed or agent.name
        if visit := self._running.pop(agent.name, None):
            self._listener(NodeFailed(visit.label, perf_counter() - visit.began))

    def _lane_of(self, agent: BaseAgent | None) -> _Lane:
        while agent and agent.name not in self._lanes:
            agent = agent.parent_agent
        return self._lanes[agent.name] if agent else self._top
