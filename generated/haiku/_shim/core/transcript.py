"""What came before a node on the canvas, read from the session's events.

ADK logs events as they happen, and hides a parallel branch from every other branch
for good. The canvas means something else: a node sees all that is before it, in canvas
order, and nothing that runs beside it. A ParallelAgent logs an event each time it
starts (see `Fork`), which is enough to sort the log back into the canvas's shape.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, ParallelAgent
from google.adk.events import Event
from google.genai.types import Part

from ..llm.model_run import as_data, joined, reply_value
from .errors import node_id
from .events import is_request, notes_on
from .visibility import attachments_in, is_announcement, says_something, text_said

_latest_family: dict[str, BaseAgent] = {}


@dataclass
class _Split:
    """One run of a ParallelAgent: a lane of entries for each child, by name."""

    lanes: dict[str, list["Event | _Split"]]


_Lane = list[Event | _Split]


@dataclass(frozen=True)
class Output:
    event: Event
    value: Any


class Transcript:
    """The part of the session that comes before the agent that is running."""

    def __init__(self, ctx: InvocationContext) -> None:
        reader = ctx.agent
        assert isinstance(reader, BaseAgent)
        self._agents = _agents_under(reader.root_agent)
        self._entries: _Lane = []
        # The latest run of each ParallelAgent, by the names of its children.
        self._splits: dict[str, _Split] = {}
        for event in without_rewound(ctx.session.events):
            self._add(event)
        for agent in reversed(list(lineage(reader))):
            self._enter(agent.name)

    def events(self) -> list[Event]:
        """All events, earlier turns included, in canvas order."""
        return list(_flattened(self._entries))

    def before_in_turn(self) -> list[Event]:
        latest_first = takewhile(lambda e: not is_request(e), reversed(self.events()))
        return [*latest_first][::-1]

    def latest_output(self) -> Output | list[Output] | None:
        """This turn's last reply or result; a list if a fan-out came last."""
        return self._latest_in(self._entries, set())

    def previous(self) -> Output | list[Output] | None:
        return self.latest_output()

    def _add(self, event: Event) -> None:
        if is_request(event):
            self._splits.clear()
        lane = self._lane_of(event)
        author = self._agents.get(event.author)
        if isinstance(author, ParallelAgent) and not event.content:
            split = _Split({child.name: [] for child in author.sub_agents})
            self._splits.update(dict.fromkeys(split.lanes, split))
            lane.append(split)
        else:
            lane.append(event)

    def _lane_of(self, event: Event) -> _Lane:
        # Hand-written agents often leave out the branch, so the author comes first.
        if author := self._agents.get(event.author):
            names = [agent.name for agent in lineage(author)]
        else:
            names = (event.branch or "").split(".")[::-1]
        for name in names:
            if name in self._splits:
                return self._splits[name].lanes[name]
        return self._entries

    def _enter(self, name: str) -> None:
        """If the reader is inside this branch, drops the branches beside it."""
        if split := self._splits.get(name):
            before = [entry for entry in self._entries if entry is not split]
            self._entries = before + split.lanes[name]

    def _latest_in(self, lane: _Lane, judges: set[str]) -> Output | list[Output] | None:
        for entry in reversed(lane):
            if isinstance(entry, _Split):
                outputs: list[Output] = []
                for branch in entry.lanes.values():
                    found = self._latest_in(branch, judges) or []
                    outputs += found if isinstance(found, list) else [found]
                if outputs:
                    return outputs
            elif is_request(entry):
                break
            elif entry.author not in judges:
                notes = notes_on(entry)
                judges = judges.union(notes.get("judges", ()))
                if "output" in notes:
                    return Output(entry, notes["output"])
                if is_message(entry):
                    return Output(entry, self._value_of(entry))
        return None

    def _value_of(self, reply: Event) -> Any:
        if "ends_run" in notes_on(reply):
            return reply_value(reply)
        text = text_said(reply)
        author = self._agents.get(reply.author)
        if not (isinstance(author, LlmAgent) and author.output_schema):
            return text
        written = reply.actions.state_delta
        return written.get(author.output_key or "") or as_data(text)


def value_of(latest: Output | list[Output] | None) -> Any:
    if isinstance(latest, list):
        return [output.value for output in latest]
    return latest.value if latest else None


def attachments_of(latest: Output | list[Output] | None) -> list[Part]:
    outputs = latest if isinstance(latest, list) else [latest] if latest else []
    return [part for output in outputs for part in attachments_in(output.event)]


def history_of(events: list[Event]) -> list[dict[str, Any]]:
    """The conversation, as steps and routers are given it."""
    return [
        {
            "node": None if event.author == "user" else node_id(event.author),
            "role": "user" if _is_persons(event) else "assistant",
            "content": text,
        }
        for event, text in whole_messages(events)
    ]


def whole_messages(events: list[Event]) -> list[tuple[Event, str]]:
    """A model's reply is one message, though it may have come in several events."""
    messages: list[tuple[Event, str]] = []
    for event in filter(is_message, events):
        notes, text = notes_on(event), text_said(event)
        if messages and messages[-1][0].author == event.author:
            earlier, said = messages[-1]
            is_unfinished = notes_on(earlier).keys() & {"in_run", "ends_run"} == {
                "in_run"
            }
            if is_unfinished or "is_footer" in notes:
                messages.pop()
                text = joined([said, text])
        messages.append((event, text))
    return messages


def _is_persons(event: Event) -> bool:
    return event.author == "user" or not notes_on(event).keys().isdisjoint(
        ["question", "is_plain"]
    )


def is_message(event: Event) -> bool:
    """Whether this is something the user or a node said, and not tool traffic."""
    is_answer = notes_on(event).keys() >= {"question", "output"}
    return is_answer or (says_something(event) and not is_announcement(event))


def family(agent: BaseAgent) -> Iterator[BaseAgent]:
    """The agent and all that is beneath it."""
    yield agent
    for child in agent.sub_agents:
        yield from family(child)


def lineage(agent: BaseAgent | None) -> Iterator[BaseAgent]:
    """The agent, its parent, and so on up to the root."""
    while agent:
        yield agent
        agent = agent.parent_agent


def _agents_under(root: BaseAgent) -> dict[str, BaseAgent]:
    """Kept for the latest root, so that no call has to walk a large workflow."""
    global _latest_family
    if (agents := _latest_family).get(root.name) is not root:
        agents = _latest_family = {agent.name: agent for agent in family(root)}
    return agents


def _flattened(lane: _Lane) -> Iterator[Event]:
    for entry in lane:
        if isinstance(entry, _Split):
            for branch in entry.lanes.values():
                yield from _flattened(branch)
        else:
            yield entry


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
