"""Following a run on ADK's Runner: which nodes ran, and in what order on the canvas."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import perf_counter, time
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, ParallelAgent
from google.adk.events import Event
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.workflow import BaseNode

from ...bsp import NodeFailed, NodeFinished, NodeStarted, NodeWaiting, Text
from ...bsp.compiled import results_and_path
from ...bsp.journal import Journal
from ...bsp.nodes import Node, Outcome
from ...bsp.progress import Listener
from ...shim.core.agent_tree import Role, walk
from ...shim.core.questions import open_questions
from ..calls.recording import recording_inside
from ..package.agents import agents_used_by, leaves_of
from ..package.protocol import Shim
from ..results import path_in, result_in, tokens_in


@dataclass
class _Visit:
    name: str
    label: str
    began: float = 0
    # None until it has finished.
    outcome: Outcome | None = None


# Visits, and the lanes of each fan-out.
_Lane = list["_Visit | list[_Lane]"]


class AdkObserver(BasePlugin):
    def __init__(self, root: BaseNode, shim: Shim) -> None:
        super().__init__("canvasc")
        self._root, self._shim = root, shim
        self._leaves = {leaf.name: leaf for leaf, _ in leaves_of(root, shim)}
        self._labels = {
            leaf.name: own.node_of(leaf) for leaf, own in leaves_of(root, shim)
        }
        self._leaf_of = {
            member.name: leaf.name
            for leaf in self._leaves.values()
            for member in walk(leaf)
        }
        self._callers = {
            inner.name: leaf.name
            for leaf in self._leaves.values()
            for inner in agents_used_by(leaf)
            if inner.name not in self._leaf_of
        }
        self.begin_turn(None, None)

    def begin_turn(self, journal: Journal | None, listener: Listener | None) -> None:
        self._journal, self._listener = journal, listener or (lambda progress: None)
        self.root_context: InvocationContext | None = None
        self.blamed = ""
        # By leaf: those of the nodes that are its tools, which have no events here.
        self._tools_tokens: Counter[str] = Counter()
        self._top: _Lane = []
        # By the name of the child of a ParallelAgent that each is for.
        self._lanes: dict[str, _Lane] = {}
        self._began: dict[str, _Visit] = {}
        self._events: dict[str, list[Event]] = defaultdict(list)

    def results_and_path(self) -> tuple[dict[str, Any], list[str]]:
        """In canvas order, whatever order they finished in."""
        visits = list(self._visits(self._top))
        ordered = (visits[i] for i in self._shim.canvas_order([v.name for v in visits]))
        return results_and_path(
            [(Node(v.name, label=v.label), v.outcome) for v in ordered if v.outcome]
        )

    def visits_as_json(self) -> list[Any]:
        return [
            [v.name, v.label, v.outcome and [v.outcome.result, v.outcome.path]]
            for v in self._visits(self._top)
        ]

    def recall(self, visits: list[Any]) -> None:
        """Goes on from a turn that paused."""
        for name, label, done in visits:
            self._top.append(
                _Visit(name, label, 0, done and Outcome(result=done[0], path=done[1]))
            )

    @asynccontextmanager
    async def watching_bodies(self) -> AsyncIterator[None]:
        """Each run of a map's body or a subflow gets a watcher of its own."""
        nested: Any = next(
            (
                a
                for a in agents_used_by(self._root)
                if self._shim.role_of(a) == Role.NESTED
            ),
            None,
        )

        # When each map began. Its context is kept, so that no other gets its id.
        began: dict[int, tuple[float, InvocationContext]] = {}

        async def run_body(ctx: InvocationContext, start: Any) -> Any:
            inner = AdkObserver(start.body, self._shim)
            inner.begin_turn(self._journal, self._listener)
            others = [
                p for p in ctx.plugin_manager.plugins if not isinstance(p, AdkObserver)
            ]
            try:
                with recording_inside(
                    began.setdefault(id(ctx), (time(), ctx))[0], start.identity
                ):
                    ending = await nested.run_on_adk(
                        ctx, start, [inner, *others], inner.hear
                    )
            except Exception as error:
                raise self._shim.error(
                    self._shim.message_for(inner.blamed, error)
                ) from error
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

    def hear(self, event: Event) -> None:
        if (leaf := self._leaf_of.get(event.author)) and (label := self._labels[leaf]):
            self._events[leaf].append(event)
            if text := self._shim.text_in(event):
                self._listener(Text(label, text))

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        self.root_context = (
            self.root_context or callback_context.get_invocation_context()
        )
        if label := self._labels.get(agent.name):
            self._began[agent.name] = visit = _Visit(agent.name, label, perf_counter())
            self._lane_of(agent).append(visit)
            self._listener(NodeStarted(label))
        elif self._shim.role_of(agent) == Role.GATE:
            # It is not in the path, but may begin a round.
            self._top.append(_Visit(agent.name, ""))
        elif isinstance(agent, ParallelAgent):
            lanes: dict[str, _Lane] = {child.name: [] for child in agent.sub_agents}
            self._lane_of(agent).append(list(lanes.values()))
            self._lanes |= lanes

    async def after_model_callback(
        self, *, callback_context: Context, llm_response: LlmResponse
    ) -> None:
        caller = self._callers.get(callback_context.agent_name)
        if caller and (usage := llm_response.usage_metadata):
            self._tools_tokens[caller] += usage.total_token_count or 0

    async def after_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        task = asyncio.current_task()
        if agent.name in self._began and not (task and task.cancelling()):
            self._finish(agent.name)

    def end_turn(self) -> None:
        """ADK does not call back for an agent that hands over, or ends its invocation."""
        for name in list(self._began):
            self._finish(name)

    def _finish(self, name: str) -> None:
        visit, events = self._began.pop(name), self._events.pop(name, [])
        label, seconds = visit.label, perf_counter() - visit.began
        if open_questions(events) or (events and events[-1].long_running_tool_ids):
            self._listener(NodeWaiting(label))
            return
        result, path = (
            result_in(events, self._leaves[name], self._shim),
            path_in(events, self._shim),
        )
        visit.outcome = outcome = Outcome(
            result=result,
            tokens=tokens_in(events) + self._tools_tokens.pop(name, 0),
            path=path,
        )
        if self._journal:
            self._journal.add(Node(name, label=label), 0, outcome, seconds)
        self._listener(NodeFinished(label, outcome.result, seconds, outcome.tokens))

    async def on_agent_error_callback(
        self, *, agent: BaseAgent, callback_context: Context, error: Exception
    ) -> None:
        self.blamed = self.blamed or agent.name
        if visit := self._began.pop(agent.name, None):
            self._listener(NodeFailed(visit.label, perf_counter() - visit.began))

    def _lane_of(self, agent: BaseAgent | None) -> _Lane:
        while agent and agent.name not in self._lanes:
            agent = agent.parent_agent
        return self._lanes[agent.name] if agent else self._top
