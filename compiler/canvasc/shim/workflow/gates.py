"""Gates are the nodes of a Workflow that only steer it.

What they have to remember, such as a loop's round, is in a ledger. It is kept on their
events and not in the state, so it lasts for one turn and no node can see it.
"""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from itertools import takewhile
from typing import Any, ClassVar

from google.adk.agents import InvocationContext
from google.adk.events import Event
from pydantic import ConfigDict

from ..core.agent_tree import Role
from ..core.errors import WorkflowError, explained
from ..core.events import (
    Condition,
    Events,
    Notes,
    add_notes,
    latest_first,
    new_event,
    notes_on,
)
from ..core.isolation import isolated
from ..core.state import State, clearing
from ..core.undoing import note_replaced, undoing
from ..nodes.loop_rule import LoopRule
from ..nodes.node_agent import NodeAgent
from .positions import Numbers, positions

Ledger = MutableMapping[str, Any]


class Gate(NodeAgent):
    """A plain gate only goes on. It is a point for paths to start from, or to meet at."""

    # Pydantic then makes validators only for the subclasses that a canvas uses.
    model_config = ConfigDict(defer_build=True)

    canvasc_role: ClassVar[Role] = Role.GATE

    # It is true if the gate's event changes the state.
    canvasc_writes: ClassVar[bool] = False

    # It is true if a container around the gate catches failures, by the route "failed".
    is_watched: bool = False

    def choose(self, ledger: Ledger, state: State) -> str | None:
        return None

    def route(self, ledger: Ledger, state: State) -> str | None:
        try:
            return self.choose(ledger, state)
        except Exception as error:
            if not self.is_watched:
                raise explained(self.name, error) from error
            ledger["failure"] = str(explained(self.name, error))
            return "failed"

    def notes(self) -> Notes | None:
        """Returns what the transcript has to know when the gate is passed, if anything."""
        return None

    def event_for(self, ctx: InvocationContext, ledger: Ledger) -> Event:
        """Returns the event that passing the gate leaves. It is called before `route`."""
        return new_event(ctx, self.name, notes=self.notes())

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        ledger = ChainMap[str, Any]({}, ledger_of(ctx))
        event = self.event_for(ctx, ledger)
        event.actions.route = self.route(ledger, State(isolated(ctx).session.state))
        add_notes(event, {"ledger": dict(ledger.maps[0])})
        yield event


class LoopGate(Gate, LoopRule):
    """Starts a loop's next round ("again"), or ends the loop ("done")."""

    # It is true of a loop edge, which is first reached when a round has been done.
    ends_round: bool = False
    # It is true if an inner cycle can come back here after "done". A Mark resets the count.
    keeps_count: bool = False

    def choose(self, ledger: Ledger, state: State) -> str:
        done = ledger.get(self.name) or 0
        if self.ends_round:
            done += 1
        if not self.wants_round(done, state):
            if not self.keeps_count:
                ledger[self.name] = 0
            return "done"
        ledger[self.name] = done if self.ends_round else done + 1
        return "again"

    def notes(self) -> Notes | None:
        return None if self.ends_round else {}


class RetryGate(LoopGate):
    """Starts each attempt of a container, from the state and the conversation of its first."""

    canvasc_writes: ClassVar[bool] = True

    has_error_key: bool = False

    def event_for(self, ctx: InvocationContext, ledger: Ledger) -> Event:
        event, done = new_event(ctx, self.name), ledger.get(self.name) or 0
        if done + 1 == self.max_iterations and not self.has_error_key:
            add_notes(event, {"is_last_chance": True})
        if done and done != self.max_iterations:
            add_notes(event, {"restarts": True})
            container = positions()[self.name].at[:-1]
            since = takewhile(
                lambda later: later.author != self.name, latest_first(ctx)
            )
            event.actions.state_delta = undoing(
                later for later in since if _is_inside(later, container)
            )
        return event


class ExitIf(Gate):
    """Takes the route "exit" if `when` holds."""

    when: Condition

    def choose(self, ledger: Ledger, state: State) -> str:
        return "exit" if self.when(state) else "on"


class Mark(Gate):
    """Notes something for a later gate."""

    marks: Mapping[str, str | None] = {}
    # These nodes of the loop before it only decided whether to go on, and are not its output.
    evaluators: Sequence[str] = ()

    def choose(self, ledger: Ledger, state: State) -> None:
        ledger.update(self.marks)

    def notes(self) -> Notes | None:
        return {"judges": list(self.evaluators)} if self.evaluators else None


class FollowMark(Gate):
    """Takes the route that the first of these marks names, or else "on"."""

    marks: Sequence[str]

    def choose(self, ledger: Ledger, state: State) -> str:
        return next(filter(None, _taken(ledger, self.marks)), "on")


class JoinCheck(Gate):
    """Follows a join, and takes the route "on" unless a path has exited or all were skipped."""

    paths: Sequence[str]

    def choose(self, ledger: Ledger, state: State) -> str:
        marks = _taken(ledger, self.paths)
        if "exited" in marks:
            return "exited"
        return "skipped" if all(marks) else "on"


class Catch(Gate):
    """Ends a container that catches failures. With no `error_key`, one stops the run."""

    canvasc_role: ClassVar[Role] = Role.CATCH
    canvasc_writes: ClassVar[bool] = True

    has_failed: bool = False
    error_key: str | None = None
    # The message says how many attempts were made, if it was more than one.
    attempts: int = 1

    def event_for(self, ctx: InvocationContext, ledger: Ledger) -> Event:
        if not self.error_key:
            message = ledger["failure"]
            if self.attempts > 1:
                message = f"in the last of {self.attempts} attempts {message}"
            raise WorkflowError(message)
        event = new_event(ctx, self.name)
        if self.has_failed:
            event.actions.state_delta = {self.error_key: ledger["failure"]}
        else:
            event.actions.state_delta = clearing(self.error_key)
        note_replaced(event, ctx.session.state)
        return event


class ExitCheck(NodeAgent):
    """Takes the route "exit" if the node before it has escalated, as `exit_loop` does."""

    canvasc_role: ClassVar[Role] = Role.HELPER

    node: str
    output_key: str | None = None

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        state = State(ctx.session.state)
        for event in latest_first(ctx):
            if event.author == self.name:
                break
            if event.actions.escalate and event.node_info.name == self.node:
                # A model that calls exit_loop says nothing, so its earlier work stands.
                key, notes = self.output_key, Notes()
                if key and key in state:
                    notes = {"output": state[key], "speaker": event.author}
                yield new_event(ctx, self.name, notes=notes, route="exit")
                return
        yield new_event(ctx, self.name, route="on")


def ledger_of(ctx: InvocationContext) -> dict[str, Any]:
    """Returns the ledger, as the events of this turn have left it."""
    ledger: dict[str, Any] = {}
    for event in reversed([*latest_first(ctx)]):
        if event.custom_metadata and event.invocation_id == ctx.invocation_id:
            ledger.update(notes_on(event).get("ledger", {}))
    return ledger


def _is_inside(event: Event, container: Numbers) -> bool:
    position = positions().get(event.node_info.name or event.author)
    return bool(position and position.at[: len(container)] == container)


def _taken(ledger: Ledger, names: Sequence[str]) -> list[Any]:
    """Returns these marks, and clears them for the next round."""
    marks = [ledger.get(name) for name in names]
    ledger.update({name: None for name, mark in zip(names, marks, strict=True) if mark})
    return marks
