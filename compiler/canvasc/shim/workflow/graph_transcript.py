"""What came before a node of a Workflow. ADK would show it one predecessor's output."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.events import Event
from google.genai.types import Content

from ..core.events import Notes, add_notes, is_request, notes_on, parts_of
from ..core.state import START_STATE, State
from ..core.transcript import (
    Output,
    Transcript,
    is_message,
    lineage,
    reply_value,
    structured_reply,
    without_rewound,
)
from ..core.visibility import parts_said, text_said, with_parts
from .places import Ancestors, LogicalClock, Numbers, order_of, places


class _Entry(NamedTuple):
    moment: Numbers
    node: str
    event: Event


class GraphTranscript(Transcript):
    """The transcript in a package that is built as a Workflow."""

    is_graph = True

    @classmethod
    def applies_to(cls, subject: None) -> bool:
        return bool(places())

    @staticmethod
    def canvas_order(names: Sequence[str]) -> list[int]:
        return order_of(names)

    @staticmethod
    def runs_in_parallel(agent: BaseAgent) -> bool:
        around = (places().get(outer.name) for outer in lineage(agent))
        return any(place.has_company for place in around if place)

    @staticmethod
    def state_seen_by(agent: BaseAgent, ctx: InvocationContext) -> dict[str, Any]:
        return GraphTranscript(ctx).without_concurrent_writes(ctx.session.state)

    def __init__(self, ctx: InvocationContext) -> None:
        self._earlier: list[Event] = []
        self._turn: list[_Entry] = []
        clock = LogicalClock()
        for event in without_rewound(ctx.session.events):
            node = event.node_info.name if event.node_info.path else event.author
            if event.custom_metadata and "earlier" in notes_on(event):
                self._earlier.append(event)
            elif event.author != "user" and node in places():
                self._add(_Entry(clock.tell(node), node, event))
            elif is_request(event):
                public = (e for e in self._sorted() if not places()[e.node].scopes)
                self._earlier += [*(entry.event for entry in public), event]
                self._turn = []
        self._turn, self._beside = self._sorted(), list[_Entry]()
        agent = ctx.agent if isinstance(ctx.agent, BaseAgent) else None
        self._reader = next(
            (a.name for a in lineage(agent) if a.name in places()), None
        )
        if self._reader:
            past = Ancestors()
            past.add(self._reader, clock.moment(self._reader))
            self._beside = [entry for entry in self._turn if not past.has(entry.moment)]
            self._turn = [entry for entry in self._turn if past.has(entry.moment)]
        self._scopes = places()[self._reader].scopes if self._reader else {}
        self._heard, self.is_present = _heard(self._turn, self._scopes)

    def events(self) -> list[Event]:
        return [*self._earlier, *(entry.event for entry in self._heard)]

    def before_in_turn(self) -> list[Event]:
        """This turn's events that come before the reader, in whatever scope."""
        return [entry.event for entry in self._turn]

    def said_in(self, scope: str) -> list[Event]:
        """Since it was last opened, whoever was there."""
        heard, _ = _heard(self._turn, dict.fromkeys([*self._scopes, scope], ()))
        return [entry.event for entry in heard if scope in places()[entry.node].scopes]

    def latest_output(self, for_model: bool = False) -> Output | list[Output] | None:
        """The replies and results that no other comes after."""
        found: list[tuple[str, Output]] = []
        past, judges = Ancestors(), set[str]()
        for moment, node, event in reversed(self._heard):
            notes = notes_on(event)
            if for_model and notes.get("is_private"):
                continue
            judges.update(notes.get("judges", ()))
            if "speaker" in notes:
                event = event.model_copy(update={"author": notes["speaker"]})
            if not ("output" in notes or is_message(event)) or past.has(moment):
                continue
            if not judges & {node, event.author}:
                found.insert(0, (node, Output(event, _value_of(event, node))))
                past.add(node, moment)
        if len(found) == 1 and not places()[found[0][0]].has_company:
            return found[0][1]
        return [output for _, output in found] or None

    def previous(self) -> Output | list[Output] | None:
        """The same, or at the start of a map's body what came directly before the map."""
        handed = (
            e for e in self._earlier if notes_on(e).keys() >= {"earlier", "output"}
        )
        return (
            self.latest_output(for_model=True)
            or [Output(e, notes_on(e)["output"]) for e in handed]
            or None
        )

    def handed_on(self) -> list[Event]:
        """The conversation so far, for a body to start with."""
        previous = self.previous() or []
        outputs = previous if isinstance(previous, list) else [previous]
        said = (e for e in self.events() if is_message(e) or is_request(e))
        return [
            *(_as_earlier(event, _words_of(event), {}) for event in said),
            *(_as_earlier(one.event, None, {"output": one.value}) for one in outputs),
        ]

    def without_concurrent_writes(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The state, with what concurrent nodes have written put back as it was."""
        visible = dict(State(stored))
        hidden = {
            key for entry in self._beside for key in entry.event.actions.state_delta
        }
        before = dict(stored.get(START_STATE, {}))
        for entry in self._turn if hidden else ():
            before.update(entry.event.actions.state_delta)
        hidden.update(
            key for entry in self._beside for key in places()[entry.node].temp_keys
        )
        for key in hidden:
            visible.pop(key, None)
        return visible | {
            key: before[key] for key in hidden if before.get(key) is not None
        }

    def _add(self, entry: _Entry) -> None:
        if "discards" in notes_on(entry.event):
            attempt = [one for one in self._turn if one.moment == entry.moment]
            self._turn = [one for one in self._turn if one.moment != entry.moment]
            if "is_final_attempt" in notes_on(entry.event):
                self._turn += filter(None, map(_only_tool_calls, attempt))
        elif "restarts" in notes_on(entry.event):
            # Its moment ends with the round, and its own place in that.
            container = entry.moment[:-2]
            self._turn = [
                one for one in self._turn if one.moment[: len(container)] != container
            ]
        self._turn.append(entry)

    def _sorted(self) -> list[_Entry]:
        return sorted(self._turn, key=lambda entry: entry.moment)


def _only_tool_calls(entry: _Entry) -> _Entry | None:
    """A node that has failed has said nothing, but must remember what it has done."""
    event = entry.event
    parts = [
        p for p in parts_of(event.content) if p.function_call or p.function_response
    ]
    if not parts:
        return None
    bare = with_parts(event, parts).model_copy(update={"custom_metadata": None})
    return entry._replace(event=bare)


def _heard(
    turn: list[_Entry], scopes: Mapping[str, Sequence[str]]
) -> tuple[list[_Entry], bool]:
    """What a node in these scopes has been there to hear, and whether it is there now."""
    heard: list[_Entry] = []
    # For each scope, the node's own members that are out of it.
    absent: dict[str, set[str]] = {scope: set() for scope in scopes}
    for entry in turn:
        around = places()[entry.node].scopes
        if not around.keys() <= scopes.keys():
            continue
        if entry.node in scopes:
            heard = [
                one for one in heard if entry.node not in places()[one.node].scopes
            ]
            absent[entry.node].clear()
        for member, is_in in notes_on(entry.event).get("members", {}).items():
            if member in scopes[scope := list(around)[-1]]:
                (absent[scope].discard if is_in else absent[scope].add)(member)
        if not any(absent[scope] for scope in around):
            heard.append(entry)
    return heard, not any(absent.values())


def _value_of(event: Event, node: str) -> Any:
    if notes_on(event).keys() & {"output", "ends_run"}:
        return reply_value(event)
    key = places()[node].typed
    return text_said(event) if key is None else structured_reply(event, key)


def _words_of(event: Event) -> Content:
    role = "user" if event.author == "user" else "model"
    return Content(role=role, parts=parts_said(event))


def _as_earlier(event: Event, content: Content | None, notes: Notes) -> Event:
    copy = Event(author=event.author, content=content)
    if "question" in (own := notes_on(event)):
        notes = {**notes, "question": own["question"]}
    if "is_plain" in own:
        notes = {**notes, "is_plain": True}
    add_notes(copy, {**notes, "earlier": True})
    return copy
