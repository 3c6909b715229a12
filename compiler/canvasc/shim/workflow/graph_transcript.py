"""Works out which events come before a node of a Workflow, and which of those it may see.

ADK would show the node only one predecessor's output. Here the session's events are sorted
into canvas order, and those of concurrent nodes and of other scopes are left out.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from google.genai.types import Content

from ..core.earlier_turns import earlier_turns
from ..core.events import Notes, add_notes, is_request, notes_on, parts_of
from ..core.state import START_STATE, State
from ..core.transcript import (
    Output,
    Transcript,
    is_message,
    lineage,
    node_of,
    outputs_in,
    reply_value,
    structured_reply,
)
from ..core.visibility import parts_said, text_said, with_parts
from .positions import Ancestors, LogicalClock, Numbers, order_of, positions


class _Entry(NamedTuple):
    time: Numbers
    node: str
    event: Event


class GraphTranscript(Transcript):
    """This is the transcript in a package that is built as a Workflow."""

    is_graph = True

    @classmethod
    def applies_to(cls, subject: None) -> bool:
        return bool(positions())

    @staticmethod
    def canvas_order(names: Sequence[str]) -> list[int]:
        return order_of(names)

    @staticmethod
    def runs_in_parallel(agent: BaseAgent) -> bool:
        around = (positions().get(outer.name) for outer in lineage(agent))
        return any(position.is_concurrent for position in around if position)

    @staticmethod
    def state_seen_by(agent: BaseAgent, ctx: InvocationContext) -> dict[str, Any]:
        # Reading the turn's events at every step would take quadratic time.
        if not GraphTranscript.runs_in_parallel(agent):
            return Transcript.state_seen_by(agent, ctx)
        return GraphTranscript(ctx).without_concurrent_writes(ctx.session.state)

    def __init__(self, ctx: InvocationContext, earlier_turns: int | None = 0) -> None:
        super().__init__(ctx, earlier_turns)
        self._earlier: list[Event] = []
        self._turn: list[_Entry] = []
        clock, of_removed_nodes = LogicalClock(), list[_Entry]()
        for event in self._logged:
            node = node_of(event)
            if event.custom_metadata and "earlier" in notes_on(event):
                self._earlier.append(event)
            elif event.author != "user" and node in positions():
                self._add(_Entry(clock.tick(node), node, event))
            elif is_request(event):
                self._turn += of_removed_nodes
                of_removed_nodes = []
                # An earlier release has not marked what was said in a hub.
                public = (
                    entry
                    for entry in self._sorted()
                    if not positions()[entry.node].scopes
                )
                self._earlier += [*(entry.event for entry in public), event]
                self._turn = []
            elif notes_on(event).keys() & {"in_run", "ends_run", "output"}:
                # The canvas has been edited since this turn, and the node renamed or
                # deleted. What it said takes the position of the event before it.
                if self._turn:
                    of_removed_nodes.append(self._turn[-1]._replace(event=event))
                else:
                    self._earlier.append(event)
        self._turn, self._concurrent = self._sorted(), list[_Entry]()
        agent = ctx.agent if isinstance(ctx.agent, BaseAgent) else None
        names = (outer.name for outer in lineage(agent))
        self._reader = next((name for name in names if name in positions()), None)
        if self._reader:
            ancestors = Ancestors()
            ancestors.add(self._reader, clock.time(self._reader))
            self._concurrent = [
                entry for entry in self._turn if not ancestors.has(entry.time)
            ]
            self._turn = [entry for entry in self._turn if ancestors.has(entry.time)]
        self._scopes = positions()[self._reader].scopes if self._reader else {}
        self._visible, self.is_present = _visible_in(self._turn, self._scopes)

    def events(self) -> list[Event]:
        return [*self._earlier, *(entry.event for entry in self._visible)]

    def before_in_turn(self) -> list[Event]:
        """Returns this turn's events that come before the reader, in whatever scope."""
        return [entry.event for entry in self._turn]

    def said_in(self, scope: str) -> list[Event]:
        """Returns all that was said in the scope since it was last opened, by any member."""
        visible, _ = _visible_in(self._turn, dict.fromkeys([*self._scopes, scope], ()))
        return [
            entry.event for entry in visible if scope in positions()[entry.node].scopes
        ]

    def latest_output(self, for_model: bool = False) -> Output | list[Output] | None:
        """Returns the replies and results that no other comes after."""
        found: list[tuple[str, Output]] = []
        ancestors, evaluators = Ancestors(), set[str]()
        for time, node, event in reversed(self._visible):
            notes = notes_on(event)
            if for_model and notes.get("is_private"):
                continue
            evaluators.update(notes.get("judges", ()))
            if "speaker" in notes:
                event = event.model_copy(update={"author": notes["speaker"]})
            if not ("output" in notes or is_message(event)) or ancestors.has(time):
                continue
            if not evaluators & {node, event.author}:
                found.insert(0, (node, Output(event, _value_of(event, node))))
                ancestors.add(node, time)
        if len(found) == 1 and not positions()[found[0][0]].is_concurrent:
            return found[0][1]
        return [output for _, output in found] or None

    def previous(self) -> Output | list[Output] | None:
        """Returns the same, or at the start of a map's body what came directly before the map."""
        if latest := self.latest_output(for_model=True):
            return latest
        return [
            Output(event, notes_on(event)["output"])
            for event in self._earlier
            if notes_on(event).keys() >= {"earlier", "output"}
        ] or None

    @classmethod
    def for_body(cls, ctx: InvocationContext) -> list[Event]:
        """Returns the conversation so far, for a body to start with."""
        whole = cls(ctx, earlier_turns=None)
        outputs, events = outputs_in(whole.previous()), whole.events()
        said = (event for event in events if is_message(event) or is_request(event))
        notes: dict[int, Notes] = {
            id(turn.request): {"turn_output": turn.output}
            for turn in earlier_turns(events)
        }
        return [
            *(_as_earlier(e, _words_of(e), notes.get(id(e), {})) for e in said),
            *(
                _as_earlier(last.event, None, {"output": last.value})
                for last in outputs
            ),
        ]

    def without_concurrent_writes(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Returns the state, with what concurrent nodes have written put back as it was."""
        visible = dict(State(stored))
        hidden = {
            key for entry in self._concurrent for key in entry.event.actions.state_delta
        }
        before = dict(stored.get(START_STATE, {}))
        if hidden:
            for entry in self._turn:
                before.update(entry.event.actions.state_delta)
        hidden.update(
            key
            for entry in self._concurrent
            for key in positions()[entry.node].temp_keys
        )
        for key in hidden:
            visible.pop(key, None)
        return visible | {
            key: before[key] for key in hidden if before.get(key) is not None
        }

    def _add(self, entry: _Entry) -> None:
        """Adds an entry. One that ends a failed attempt removes what that has said."""
        if "discards" in notes_on(entry.event):
            attempt = [other for other in self._turn if other.time == entry.time]
            self._turn = [other for other in self._turn if other.time != entry.time]
            if "is_final_attempt" in notes_on(entry.event):
                self._turn += filter(None, map(_only_tool_calls, attempt))
        elif "restarts" in notes_on(entry.event):
            # Its time ends with the round, and its own position in that.
            container = entry.time[:-2]
            self._turn = [
                other
                for other in self._turn
                if other.time[: len(container)] != container
            ]
        self._turn.append(entry)

    def _sorted(self) -> list[_Entry]:
        return sorted(self._turn, key=lambda entry: entry.time)


def _only_tool_calls(entry: _Entry) -> _Entry | None:
    """A node that has failed has said nothing, but must remember what it has done."""
    event = entry.event
    parts = [
        part
        for part in parts_of(event.content)
        if part.function_call or part.function_response
    ]
    if not parts:
        return None
    bare = with_parts(event, parts).model_copy(update={"custom_metadata": None})
    return entry._replace(event=bare)


def _visible_in(
    turn: list[_Entry], scopes: Mapping[str, Sequence[str]]
) -> tuple[list[_Entry], bool]:
    """Returns what a node in these scopes was there to see, and whether it is there now."""
    visible: list[_Entry] = []
    # For each scope, this has the members that the node is part of and that have left.
    absent: dict[str, set[str]] = {scope: set() for scope in scopes}
    for entry in turn:
        around = positions()[entry.node].scopes
        if not around.keys() <= scopes.keys():
            continue
        if entry.node in scopes:
            visible = [
                other
                for other in visible
                if entry.node not in positions()[other.node].scopes
            ]
            absent[entry.node].clear()
        for member, is_in in notes_on(entry.event).get("members", {}).items():
            innermost = list(around)[-1]
            if is_in:
                absent[innermost].discard(member)
            elif member in scopes[innermost]:
                absent[innermost].add(member)
        if not any(absent[scope] for scope in around):
            visible.append(entry)
    return visible, not any(absent.values())


def _value_of(event: Event, node: str) -> Any:
    if notes_on(event).keys() & {"output", "ends_run"}:
        return reply_value(event)
    key = positions()[node].schema_key
    return text_said(event) if key is None else structured_reply(event, key)


def _words_of(event: Event) -> Content:
    role = "user" if event.author == "user" else "model"
    return Content(role=role, parts=parts_said(event))


def _as_earlier(event: Event, content: Content | None, notes: Notes) -> Event:
    """Returns a bare copy, which a body takes for a part of an earlier conversation."""
    copy = Event(author=event.author, content=content)
    if "question" in (own := notes_on(event)):
        notes = {**notes, "question": own["question"]}
    if "is_plain" in own:
        notes = {**notes, "is_plain": True}
    add_notes(copy, {**notes, "earlier": True})
    return copy
