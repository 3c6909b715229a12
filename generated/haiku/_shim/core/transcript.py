"""The transcript: what came before a node on the canvas, read from the session's events.

On a canvas a node sees all that is before it, in canvas order, and nothing that runs
beside it. Where nodes run one after another, that is simply the session's log. Parallel
branches and Workflows are features that sort the log first.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, ClassVar

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, ParallelAgent
from google.adk.events import Event
from google.genai.types import Part

from .errors import node_id, node_ids
from .events import add_notes, is_request, notes_on
from .features import Extensible
from .state import State
from .visibility import (
    FINISH,
    attachments_in,
    is_announcement,
    says_something,
    text_said,
    with_parts,
)


@dataclass(frozen=True)
class Output:
    """A node's reply or result, with the event that carries it."""

    event: Event
    value: Any


# After a fan-out there is an output for each branch, and at the start there is none.
Latest = Output | list[Output] | None


class Transcript(Extensible):
    """The part of the session that comes before the agent that is running.

    It reads the current turn and so many `earlier_turns`, or all of them for None. So what
    needs only the current turn costs no more in a long conversation.
    """

    is_graph: ClassVar[bool] = False

    def __init__(self, ctx: InvocationContext, earlier_turns: int | None = 0) -> None:
        self._ctx = ctx
        logged = _last_turns(ctx.session.events, earlier_turns)
        self._logged = without_private_talk(without_rewound(logged))

    @staticmethod
    def canvas_order(names: Sequence[str]) -> list[int]:
        """Takes a turn's nodes as they ran, and returns their indices in canvas order."""
        return list(range(len(names)))

    @staticmethod
    def runs_in_parallel(agent: BaseAgent) -> bool:
        """Says whether other nodes may be running at the same time as this agent."""
        return any(isinstance(outer, ParallelAgent) for outer in lineage(agent))

    @staticmethod
    def state_seen_by(agent: BaseAgent, ctx: InvocationContext) -> dict[str, Any]:
        """Returns the state without what concurrent nodes are declared to write."""
        return dict(State(ctx.session.state))

    def events(self) -> list[Event]:
        """Returns the events of the turns that it has read, in canvas order."""
        events = self._logged
        for branch in self._branches_beside_root():
            events = [e for e in events if f".{branch}." not in f".{e.branch}."]
        return events

    def _branches_beside_root(self) -> Iterator[str]:
        """Yields the other branches of each hand-written ParallelAgent around this workflow."""
        reader = self._ctx.agent
        for inner in lineage(reader if isinstance(reader, BaseAgent) else None):
            outer = inner.parent_agent
            if isinstance(outer, ParallelAgent) and outer.name not in node_ids():
                others = (agent for agent in outer.sub_agents if agent is not inner)
                yield from (f"{outer.name}.{other.name}" for other in others)

    def before_in_turn(self) -> list[Event]:
        """Returns the events since the user's latest message."""
        latest_first = takewhile(lambda e: not is_request(e), reversed(self.events()))
        return [*latest_first][::-1]

    def latest_output(self) -> Latest:
        """Returns this turn's last reply or result."""
        judges: set[str] = set()
        for event in reversed(self.before_in_turn()):
            if output := self._output_in(event, judges):
                return output
        return None

    def answers(self) -> list[str]:
        """Returns what this turn's `answer` nodes have said."""
        all_notes = map(notes_on, self.before_in_turn())
        return [notes["output"] for notes in all_notes if "by_answer_node" in notes]

    def previous(self) -> Latest:
        """Returns what a node with `context: "previous"` is shown."""
        return self.latest_output()

    def _output_in(self, event: Event, judges: set[str]) -> Output | None:
        """Is given events latest first, and collects the agents that only judged a loop."""
        if event.author in judges:
            return None
        notes = notes_on(event)
        judges.update(notes.get("judges", ()))
        if "output" in notes:
            return Output(event, notes["output"])
        if not is_message(event):
            return None
        if "ends_run" in notes:
            return Output(event, reply_value(event))
        assert isinstance(self._ctx.agent, BaseAgent)
        author = self._ctx.agent.root_agent.find_agent(event.author)
        if isinstance(author, LlmAgent) and author.output_schema:
            return Output(event, structured_reply(event, author.output_key or ""))
        return Output(event, text_said(event))


def transcript_of(ctx: InvocationContext) -> Transcript:
    """Returns the transcript of the current turn."""
    return Transcript.with_features()(ctx)


def conversation_of(
    ctx: InvocationContext, earlier_turns: int | None = None
) -> list[Event]:
    """Returns the events of this turn and of at least so many before it, in canvas order."""
    return Transcript.with_features()(ctx, earlier_turns).events()


def _last_turns(events: list[Event], earlier_turns: int | None) -> list[Event]:
    """Leaves out the turns before these, unless the rest may depend on them."""
    # A body's session begins with what was said before it, which is a part of its one turn.
    if earlier_turns is None or (events and "earlier" in notes_on(events[0])):
        return events
    starts = []
    for index in reversed(range(len(events))):
        if events[index].actions.rewind_before_invocation_id:
            break
        if is_request(events[index]):
            starts.append(index)
            if len(starts) > earlier_turns + 1:
                return events[starts[earlier_turns] :]
    return events


def outputs_in(latest: Latest) -> list[Output]:
    if isinstance(latest, list):
        return latest
    return [latest] if latest else []


def value_of(latest: Latest) -> Any:
    if isinstance(latest, list):
        return [output.value for output in latest]
    return latest.value if latest else None


def attachments_of(latest: Latest) -> list[Part]:
    return [part for out in outputs_in(latest) for part in attachments_in(out.event)]


def reply_value(event: Event) -> Any:
    """Returns the whole reply of the model's run that this event has ended.

    It is read from the event as it was logged, since a plugin may have redacted that.
    """
    notes = notes_on(event)
    if "output" in notes:
        return notes["output"]
    if "json_key" in notes:
        return structured_reply(event, notes["json_key"])
    return joined([notes.get("said_before", ""), text_said(event)])


def structured_reply(event: Event, output_key: str) -> Any:
    """Reads a reply that has a schema. A callback may have said any text in its place."""
    try:
        return event.actions.state_delta.get(output_key) or json.loads(text_said(event))
    except ValueError:
        return text_said(event)


def joined(pieces: Iterable[str]) -> str:
    """Makes one reply of its pieces, with a blank line where two would run together."""
    whole = ""
    for piece in filter(None, pieces):
        if whole and not (whole[-1].isspace() or piece[0].isspace()):
            whole += "\n\n"
        whole += piece
    return whole


def history_of(events: list[Event]) -> list[dict[str, Any]]:
    """Returns the conversation in the form in which steps and routers are given it."""
    # An answer is whole, even if the model before it has streamed its beginning.
    events = [
        (
            with_parts(event, [Part(text=reply_value(event))])
            if "begun_by" in notes_on(event)
            else event
        )
        for event in events
    ]
    return [
        {
            "node": None if event.author == "user" else node_id(event.author),
            "role": "user" if _is_from_person(event) else "assistant",
            "content": text,
        }
        for event, text in whole_messages(events)
    ]


def whole_messages(events: list[Event]) -> list[tuple[Event, str]]:
    """Returns each message with its text. A reply that came in pieces is one message."""
    messages: list[tuple[Event, str]] = []
    for event in filter(is_message, events):
        text = text_said(event)
        if messages and messages[-1][0].author == event.author:
            earlier = notes_on(messages[-1][0])
            is_unfinished = "in_run" in earlier and "ends_run" not in earlier
            if is_unfinished or "is_footer" in notes_on(event):
                text = joined([messages.pop()[1], text])
        messages.append((event, text))
    return messages


def _is_from_person(event: Event) -> bool:
    notes = notes_on(event)
    return event.author == "user" or "question" in notes or "is_plain" in notes


def is_message(event: Event) -> bool:
    """Says whether the user or a node has said this. A tool call is not a message."""
    notes = notes_on(event)
    is_answer = "question" in notes and "output" in notes
    return is_answer or (says_something(event) and not is_announcement(event))


def lineage(agent: BaseAgent | None) -> Iterator[BaseAgent]:
    """Yields the agent, its parent, and so on up to the root."""
    while agent:
        yield agent
        agent = agent.parent_agent


def node_of(event: Event) -> str:
    """Returns the name of the Workflow's node that the event is from, or else its author."""
    return event.node_info.name if event.node_info.path else event.author


def without_private_talk(events: list[Event]) -> list[Event]:
    """Leaves out what was said in a hub in an earlier turn, whatever the canvas is now."""
    kept: list[Event] = []
    turn: list[Event] = []
    private: set[str] = set()
    for event in events:
        if is_request(event):
            kept += _public_part(turn, private) if private else turn
            turn, private = [], set()
        elif event.custom_metadata:
            private.update(notes_on(event).get("private_nodes", ()))
        turn.append(event)
    return kept + turn


def _public_part(turn: list[Event], private: set[str]) -> Iterator[Event]:
    for event in turn:
        if event.author == FINISH and not notes_on(event):
            # It may repeat a hub's transcript for the user. The target `agents`, which a
            # canvas may have once its hub is gone, would take it for a node's reply.
            event = event.model_copy()
            add_notes(event, {"is_announcement": True})
        if node_of(event) not in private:
            yield event


def without_rewound(events: list[Event]) -> list[Event]:
    """Leaves out the turns that `Runner.rewind_async` took back."""
    kept: list[Event] = []
    starts: dict[str, int] = {}
    for event in events:
        if target := event.actions.rewind_before_invocation_id:
            del kept[starts.get(target, len(kept)) :]
        else:
            starts.setdefault(event.invocation_id, len(kept))
            kept.append(event)
    return kept
