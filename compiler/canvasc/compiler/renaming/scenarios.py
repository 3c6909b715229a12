"""Finds where a scenario file names a key, a node or a tool.

It reads the JSON as it is, so a file with a faulty scenario is still followed.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pydantic.alias_generators import to_snake

from ..diagnostics import JsonPath, Location


class Found(NamedTuple):
    """This is a place in a scenario file, with the whole name or text that is there."""

    location: Location
    text: str


class Part(NamedTuple):
    """A part is a JSON value with its path. A part that the file lacks has the value None."""

    value: Any
    path: JsonPath = ()

    def field(self, name: str) -> "Part":
        members = self.value if isinstance(self.value, dict) else {}
        name = name if name in members else to_snake(name)
        return Part(members.get(name), (*self.path, name))

    def at(self, path: JsonPath) -> "Part":
        part = self
        for step in path:
            part = part.field(step) if isinstance(step, str) else part.items()[step]
        return part

    def members(self) -> Iterator[tuple[str, "Part"]]:
        if isinstance(self.value, dict):
            for name, value in self.value.items():
                yield name, Part(value, (*self.path, name))

    def items(self) -> list["Part"]:
        """Returns a list's items. Any other value stands for a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Part(item, (*self.path, at)) for at, item in enumerate(self.value)]

    def names(self) -> Iterator[Found]:
        for name, member in self.members():
            yield Found(Location(member.path, on_name=True), name)

    def texts(self) -> Iterator[Found]:
        for item in self.items():
            if isinstance(item.value, str):
                yield Found(Location(item.path), item.value)


def state_keys(file: Part) -> Iterator[Found]:
    """Yields the keys that are given, that are expected, and that scripted tools write."""
    for turn in _turns(file):
        yield from turn.field("inputs").names()
        yield from turn.field("expect").field("state").names()
        for _, results in turn.field("toolResults").members():
            for result in results.items():
                yield from result.field("writes").names()


def returned_keys(file: Part, nodes: Collection[str]) -> Iterator[Found]:
    """Yields the keys that these nodes are scripted to return."""
    for reply in _replies(file, nodes):
        yield from reply.field("returns").names()


def returned_texts(file: Part, nodes: Collection[str]) -> Iterator[Found]:
    """Yields what these routers are scripted to answer."""
    for reply in _replies(file, nodes):
        yield from reply.field("returns").texts()


def json_replies(file: Part, node: str) -> Iterator[Part]:
    return (reply.field("json") for reply in _replies(file, [node]))


def expected_values(file: Part, key: str) -> Iterator[Part]:
    return (turn.field("expect").field("state").field(key) for turn in _turns(file))


def scripted_nodes(file: Part) -> Iterator[Found]:
    """Yields the ids in the places where a subflow's nodes may be named too."""
    for turn in _turns(file):
        yield from turn.field("replies").names()
        yield from turn.field("answers").names()
        yield from turn.field("expect").field("prompts").names()


def expected_nodes(file: Part) -> Iterator[Found]:
    for turn in _turns(file):
        for field in ("path", "notRun", "waitsAt"):
            yield from turn.field("expect").field(field).texts()


def assigned_workers(file: Part, team: str, record_key: str) -> Iterator[Found]:
    """Yields the workers in a workforce's scripted plans, and in its expected subtasks."""
    for turn in _turns(file):
        subtasks = turn.field("expect").field("state").field(record_key).items()
        for node, replies in turn.field("replies").members():
            if node.partition("/")[0] == team:
                for reply in replies.items():
                    answer = reply.field("json")
                    subtasks += [answer, *answer.field("subtasks").items()]
        for subtask in subtasks:
            yield from subtask.field("worker").texts()


def tool_names(file: Part) -> Iterator[Found]:
    for turn in _turns(file):
        yield from turn.field("toolResults").names()
        yield from turn.field("unknownTools").texts()
    for call in _calls(file, None):
        yield from call.field("tool").texts()


def handoff_targets(file: Part) -> Iterator[Found]:
    for call in _calls(file, None):
        if call.field("tool").value == "transfer_to_agent":
            yield from call.field("args").field("agent_name").texts()


def arguments(file: Part, callers: Collection[str], tool: str) -> Iterator[Found]:
    """Yields the arguments with which these models call the tool, which may be numbered."""
    for call in _calls(file, callers):
        name = str(call.field("tool").value)
        if tool in (name, name.rstrip("0123456789").removesuffix("_")):
            yield from call.field("args").names()


def _turns(file: Part) -> Iterator[Part]:
    """Yields each scenario and each of its turns, which have the same fields."""
    for scenario in file.field("scenarios").items():
        yield scenario
        yield from scenario.field("turns").items()


def _replies(file: Part, nodes: Collection[str] | None) -> Iterator[Part]:
    for turn in _turns(file):
        for node, replies in turn.field("replies").members():
            if nodes is None or node in nodes:
                yield from replies.items()


def _calls(file: Part, nodes: Collection[str] | None) -> Iterator[Part]:
    for reply in _replies(file, nodes):
        yield reply
        yield from reply.field("tools").items()
