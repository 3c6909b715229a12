"""Carries out a node's `retry`, `timeout` and `errorKey`, and its part in its containers'.

ADK cannot go on after a node has raised. So the node is wrapped in an `Attempts`, which
catches the error, undoes the attempt, and tries again or takes a route for the failure.
"""

import asyncio
import copy
from collections.abc import Mapping
from contextlib import aclosing, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event

from ..core.agent_tree import Role, walk
from ..core.clocks import back_off_factor
from ..core.errors import Unusable, WorkflowError, explained
from ..core.events import Events, Notes, add_notes, latest_first, new_event, notes_on
from ..core.failed_answers import answers_before, relayed_answer, with_answers
from ..core.questions import open_questions
from ..core.setup_faults import is_cost_limit
from ..core.side_effects import in_attempt
from ..core.state import State, clearing, unchecked_writers
from ..core.timeouts import Clock, OutOfTime
from ..core.undoing import note_replaced, undoing
from ..llm.retry import BACK_OFF
from ..llm.run_log import RunLog
from ..workflow.graph_transcript import GraphTranscript
from ..workflow.unlogged_answers import answers_of, listing_in, running_nodes
from .node_agent import NodeAgent


@dataclass
class Progress:
    """This is how far a node has got with its attempts."""

    attempt: int = 0
    # It has worked for so many seconds before this attempt, and in this attempt.
    earlier: float = 0
    used: float = 0
    clock: Clock | None = field(default=None, repr=False)

    def as_json(self) -> list[Any]:
        return [
            self.attempt,
            self.earlier,
            self.clock.used if self.clock else self.used,
        ]


class Attempts(NodeAgent):
    """Runs its one sub-agent until it succeeds, and takes its route, "on" or "failed"."""

    canvasc_role: ClassVar[Role] = Role.ATTEMPTS
    # A runtime that takes a node up again mid-way sets this, and reads it to do so.
    progress: ClassVar = ContextVar[Progress | None]("progress", default=None)
    new_progress: ClassVar = Progress

    attempts: int = 1
    # It waits so many seconds between them, or else longer after each.
    delay: float | None = None
    # Each attempt may take so many seconds.
    seconds: float | None = None
    error_key: str | None = None
    # These containers around it catch failures. Each is given with its timeout.
    watched_by: Mapping[str, float | None] = {}
    # Its sub-agent may have paused for a person.
    rerun_on_resume: bool = True

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        (agent,) = self.sub_agents
        progress = self.progress.get() or self._progress_at_pause(ctx)
        # The nodes inside a map have attempts of their own.
        self.progress.set(None)
        spent, route = self._spent_before(ctx), "on"
        while True:
            has_spoken = False
            try:
                async with aclosing(self._attempt(ctx, progress, spent)) as events:
                    async for event in events:
                        route = str(event.actions.route or route)
                        has_spoken |= "is_early_answer" in notes_on(event)
                        yield event
            except Exception as error:
                failure = explained(agent.name, error)
                if is_cost_limit(str(failure)):
                    raise
            else:
                yield self._success(ctx, progress, spent, route)
                return
            is_late = self._container_time_left(progress, spent) <= 0
            is_last = is_late or progress.attempt + 1 == self.attempts
            yield self._discarding(ctx, is_undone=not is_last)
            if is_last:
                last = self._failure(ctx, failure, is_late, _spent(progress, spent))
                for text in answers_before(failure):
                    yield relayed_answer(ctx, agent.name, text, is_silent=has_spoken)
                yield last
                return
            delay = BACK_OFF[min(progress.attempt, len(BACK_OFF) - 1)]
            if self.delay is not None:
                delay = self.delay
            delay *= back_off_factor.get()
            progress.attempt += 1
            progress.earlier += progress.used + delay
            progress.used = 0
            await asyncio.sleep(delay)

    async def _attempt(
        self, ctx: InvocationContext, progress: Progress, spent: dict[str, float]
    ) -> Events:
        (agent,) = self.sub_agents
        own = self.seconds or float("inf")
        limit = min(own, self._container_time_left(progress, spent) + progress.used)
        clock = progress.clock = Clock(limit, progress.used)
        before = self._state_before(ctx)
        if (running := running_nodes.get()) is None:
            running = {}
        try:
            async with aclosing(agent.run_async(ctx)) as events:
                while True:
                    # The clock stops at the `yield`, where it would cancel whoever has the event.
                    async with (
                        clock.running() if self.seconds or spent else nullcontext()
                    ):
                        with in_attempt(progress.attempt), listing_in(running):
                            event = await anext(events, None)
                    if not event:
                        return
                    if before is not None:
                        note_replaced(event, before)
                    yield event
        except OutOfTime:
            clock.advance_to(limit)
            whose = f"its {own:g} s" if limit == own else "its container's time"
            error = Unusable(f"it timed out, at the end of {whose}")
            answers = answers_of(running.pop(self.name, []))
            raise with_answers(explained(agent.name, error), answers) from None
        finally:
            progress.used, progress.clock = clock.used, None

    def _state_before(self, ctx: InvocationContext) -> Mapping[str, Any] | None:
        """Returns the state to go back to, or None if no later attempt could undo this one."""
        if self.attempts == 1 and not self.watched_by:
            return None
        if unchecked_writers.isdisjoint(
            inner.name for inner in walk(self.sub_agents[0])
        ):
            return ctx.session.state
        # A tool writes to the session before it has an event, and may change a list in place.
        return {key: _copy_of(value) for key, value in State(ctx.session.state).items()}

    def _success(
        self,
        ctx: InvocationContext,
        progress: Progress,
        spent: dict[str, float],
        route: str,
    ) -> Event:
        if waiting := open_questions(RunLog(ctx, self.sub_agents[0].name).events):
            event = new_event(ctx, self.name, notes={"attempts": progress.as_json()})
            event.long_running_tool_ids = set(waiting)
            return event
        event = new_event(ctx, self.name, notes=_spent(progress, spent), route=route)
        if self.error_key:
            event.actions.state_delta.update(clearing(self.error_key))
        return self._undoable(event, ctx)

    def _discarding(self, ctx: InvocationContext, is_undone: bool) -> Event:
        """Returns the event that takes a failed attempt out of the conversation."""
        (agent,) = self.sub_agents
        event = new_event(ctx, self.name, notes={"discards": agent.name})
        if is_undone:
            own = (
                past for past in latest_first(ctx) if past.node_info.name == self.name
            )
            event.actions.state_delta = undoing(takewhile(_is_in_attempt, own))
        else:
            add_notes(event, {"is_final_attempt": True})
        return event

    def _failure(
        self,
        ctx: InvocationContext,
        failure: WorkflowError,
        is_late: bool,
        notes: Notes,
    ) -> Event:
        if self.error_key and not is_late:
            writes = {self.error_key: str(failure)}
            event = new_event(
                ctx, self.name, writes=writes, notes=notes, route="caught"
            )
            return self._undoable(event, ctx)
        if self.is_last_chance(ctx):
            # It fails as a node in no such container does, and is resumed like one.
            raise failure
        notes = {**notes, "ledger": {"failure": str(failure)}}
        return new_event(ctx, self.name, notes=notes, route="failed")

    def is_last_chance(self, ctx: InvocationContext) -> bool:
        """Returns whether no container around it would catch a failure, or try again."""
        gates = {
            event.author: event
            for event in ctx.session.events
            if event.author in self.watched_by
        }
        return all("is_last_chance" in notes_on(gate) for gate in gates.values())

    def _undoable(self, event: Event, ctx: InvocationContext) -> Event:
        if self.watched_by:
            note_replaced(event, ctx.session.state)
        return event

    def _progress_at_pause(self, ctx: InvocationContext) -> Progress:
        for event in latest_first(ctx):
            if event.author == self.name:
                return Progress(*notes_on(event).get("attempts", ()))
        return Progress()

    def _spent_before(self, ctx: InvocationContext) -> dict[str, float]:
        """Returns the seconds that each container has used, on the longest path to here.

        What lies between two nodes is not counted, and that is where a run queues, waits
        for a person or is stopped.
        """
        spent = {name: 0.0 for name, seconds in self.watched_by.items() if seconds}
        if not spent:
            return spent
        for event in GraphTranscript(ctx).before_in_turn():
            if event.author in spent:
                spent[event.author] = 0
            for name, seconds in notes_on(event).get("spent", {}).items():
                if name in spent:
                    spent[name] = max(spent[name], seconds)
        return spent

    def _container_time_left(
        self, progress: Progress, spent: dict[str, float]
    ) -> float:
        limits = self.watched_by
        left = min(
            ((limits[name] or 0) - spent[name] for name in spent), default=float("inf")
        )
        # Rounding must not leave a container whose time is up with a sliver of it.
        return round(left - progress.earlier - progress.used, 6)


def with_attempts(
    agent: BaseAgent, name: str = "", timeout: float | None = None, **fields: Any
) -> Attempts:
    """Wraps the agent in an Attempts, which is named after it unless `name` is given."""
    name = name or f"{agent.name}_attempts"
    return Attempts(name=name, sub_agents=[agent], seconds=timeout, **fields)


def _spent(progress: Progress, before: dict[str, float]) -> Notes:
    """Returns the note of how much of each container's time has now been used."""
    if not before:
        return {}
    own = progress.earlier + progress.used
    return {"spent": {name: used + own for name, used in before.items()}}


def _is_in_attempt(event: Event) -> bool:
    """An attempt begins after the last one's failure, or after the node's last run."""
    is_wrappers = event.author == event.node_info.name
    return not is_wrappers or "attempts" in notes_on(event)


def _copy_of(value: Any) -> Any:
    """A `temp:` key may hold any object, which is left as it is."""
    return copy.deepcopy(value) if isinstance(value, dict | list) else value
