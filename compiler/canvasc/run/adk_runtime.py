"""Running a `root_agent` on ADK's own Runner, and reporting it as the scheduler would."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from google.adk.agents import BaseAgent, Context, InvocationContext, ParallelAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.workflow import BaseNode

from ..bsp import NodeFailed, NodeFinished, NodeStarted, Store, Text
from ..bsp.journal import Journal
from ..bsp.nodes import Node, Outcome
from ..bsp.progress import Listener
from .protocol import family_of, leaves_of, shim_of
from .results import (
    TurnResult,
    output_of,
    reported,
    result_in,
    text_of,
    tokens_in,
    without_temp,
)
from .runner import as_content, run_config_for


@dataclass
class _Visit:
    agent: BaseAgent
    label: str
    began: float
    # None until it has finished.
    outcome: Outcome | None = None


# Visits, and the lanes of each fan-out.
_Lane = list["_Visit | list[_Lane]"]


class AdkRuntime:
    """Its runs are listed in the store, but cannot be resumed."""

    def __init__(
        self,
        root_agent: BaseNode,
        *,
        store: Store | None,
        about: dict[str, Any] | None = None,
    ) -> None:
        self._root, self._store, self._about = root_agent, store, about
        self._watcher = _Watcher(root_agent)
        app = App(name="canvasc", root_agent=root_agent, plugins=[self._watcher])
        self._runner = InMemoryRunner(app=app)

    async def ainvoke(
        self,
        message: str,
        *,
        inputs: Mapping[str, Any] | None = None,
        after: TurnResult | None = None,
        run_id: str | None = None,
        listener: Listener | None = None,
    ) -> TurnResult:
        sessions, watcher, failure = self._runner.session_service, self._watcher, None
        if not (session_id := after and after.conversation):
            session_id = (
                await sessions.create_session(app_name="canvasc", user_id="user")
            ).id
        storing = self._store and self._store.begin(
            run_id, {"message": message}, self._about
        )
        with storing or nullcontext() as journal:
            watcher.begin_turn(journal, listener)
            try:
                async for event in self._runner.run_async(
                    user_id="user",
                    session_id=session_id,
                    new_message=as_content(message),
                    state_delta=dict(inputs or {}),
                    run_config=run_config_for(self._root),
                ):
                    watcher.hear(event)
                watcher.end_turn()
            except Exception as error:  # noqa: BLE001 - it is the run's failure
                failure = error
            shim, ctx, steps = (
                shim_of(self._root),
                watcher.root_context,
                watcher.steps(),
            )
            result = TurnResult(
                run_id=journal.run_id if journal else None,
                state=without_temp(
                    shim.canvas_keys(ctx.session.state if ctx else {})[0]
                ),
                results=dict(steps),
                path=[label for label, _ in steps],
                output=output_of(self._root, ctx) if ctx and not failure else None,
                tokens=watcher.tokens,
                conversation=session_id,
            )
            cause = shim.message_for(watcher.blamed, failure) if failure else None
            return reported(result, journal, cause, failure)


class _Watcher(BasePlugin):
    def __init__(self, root: BaseNode) -> None:
        super().__init__("canvasc")
        self._shim = shim_of(root)
        self._labels = {leaf.name: shim.node_of(leaf) for leaf, shim in leaves_of(root)}
        self._leaf_of = {
            member.name: leaf.name
            for leaf, _ in leaves_of(root)
            for member in family_of(leaf)
        }
        self.begin_turn(None, None)

    def begin_turn(self, journal: Journal | None, listener: Listener | None) -> None:
        self._journal, self._listener = journal, listener or (lambda progress: None)
        self.root_context: InvocationContext | None = None
        self.tokens, self.blamed = 0, ""
        self._top: _Lane = []
        # By the name of the child of a ParallelAgent that each is for.
        self._lanes: dict[str, _Lane] = {}
        self._began: dict[str, _Visit] = {}
        self._events: dict[str, list[Event]] = defaultdict(list)

    def steps(self) -> list[tuple[str, Any]]:
        """In canvas order, whatever order they finished in."""
        visits = list(self._visits(self._top))
        order = self._shim.canvas_order([visit.agent.name for visit in visits])
        ordered = (visits[index] for index in order)
        return [
            (visit.label, visit.outcome.result) for visit in ordered if visit.outcome
        ]

    def _visits(self, lane: _Lane) -> Iterator[_Visit]:
        for entry in lane:
            if isinstance(entry, list):
                for branch in entry:
                    yield from self._visits(branch)
            else:
                yield entry

    def hear(self, event: Event) -> None:
        self.tokens += tokens_in([event])
        if (leaf := self._leaf_of.get(event.author)) and (label := self._labels[leaf]):
            self._events[leaf].append(event)
            if text := text_of(event):
                self._listener(Text(label, text))

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: Context
    ) -> None:
        self.root_context = (
            self.root_context or callback_context.get_invocation_context()
        )
        if label := self._labels.get(agent.name):
            self._began[agent.name] = visit = _Visit(agent, label, perf_counter())
            self._lane_of(agent).append(visit)
            self._listener(NodeStarted(label))
        elif self._shim.role_of(agent) == "gate":
            # It is not in the path, but may begin a round.
            self._top.append(_Visit(agent, "", 0))
        elif isinstance(agent, ParallelAgent):
            lanes: dict[str, _Lane] = {child.name: [] for child in agent.sub_agents}
            self._lane_of(agent).append(list(lanes.values()))
            self._lanes |= lanes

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
        result = result_in(events, visit.agent)
        visit.outcome = outcome = Outcome(result=result, tokens=tokens_in(events))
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
