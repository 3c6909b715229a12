"""The nodes of a graph, the lanes that run them, and the outcomes that they give.

A lane is a series of nodes that run one after another, on a view of the state that no
other lane has. A node's work is a function of its lane, and a lane is always at some
node, so the two are defined together.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple

from .usage import NO_USAGE, Usage, usage_in

_lane_numbers = count()


class GraphError(Exception):
    """A graph is drawn wrongly, or a run of it has broken one of the scheduler's rules."""


class Question(NamedTuple):
    """A person must answer a question before its run can go on."""

    id: str
    node: str
    prompt: str
    # The answers that are accepted. It is empty if any text will do.
    choices: Sequence[str]
    # Whether the answer is a credential, which is neither shown nor stored.
    is_secret: bool = False
    # Who has to answer: "user", who sent the message, or "reviewer".
    ask: str = "user"
    # For a call that is to be approved, this has the `tool`, its `arguments` and a `hint`.
    approval: Mapping[str, Any] | None = None


class Waiting(Exception):
    """A node cannot finish until a person has answered. It runs again on resuming."""

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__(*(question.prompt for question in questions))
        self.questions = questions


class Outcome(NamedTuple):
    """All that a finished node leaves behind. It is JSON data, and is never changed."""

    writes: Mapping[str, Any] = MappingProxyType({})
    removed: Sequence[str] = ()
    result: Any = None
    # The route that the work chose, which the node's `decide` reads.
    route: str | None = None
    # The messages that it adds to the conversation. The scheduler only orders them.
    messages: Sequence[Any] = ()
    # That of a map or a subflow includes the usage of the nodes inside it.
    usage: Usage = NO_USAGE
    # The names that stand for the node in a run's path, in place of its label.
    path: Sequence[str] | None = None
    # The replies that it had from models, tools and people. They are only stored.
    calls: Sequence[Any] = ()
    # The messages of the failures inside it after which it went on.
    tolerated: Sequence[str] = ()
    # It would have taken so long with no cache and no queue. With 0, its own time counts.
    uncached_seconds: float = 0
    # What a person may want to know of it, such as its prints. They are only stored.
    details: Mapping[str, Any] = MappingProxyType({})

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> Outcome:
        if "usage" in fields or "tokens" in fields:
            others = {name: value for name, value in fields.items() if name != "tokens"}
            fields = others | {"usage": usage_in(fields)}
        return Outcome(**fields)

    def as_json(self) -> dict[str, Any]:
        """Returns the fields that differ from their defaults."""
        fields = zip(self._fields, self, NOTHING, strict=True)
        return {name: value for name, value, default in fields if value != default}


NOTHING = Outcome()


class Branch(NamedTuple):
    """This is the branch `number` of a fan-out that runs only `limit` of them at once."""

    fan_out: int | str
    number: int
    limit: int


@dataclass(eq=False, slots=True)
class Node:
    """A node of a graph. It may do work, choose a successor, do both or do neither."""

    name: str
    # Does the work, whose outcome is stored so that it is never repeated.
    run: Callable[[Lane], Awaitable[Outcome]] | None = None
    # Names the one successor to go on to; without it, all run in parallel. It must be
    # quick and give the same answer again, since a resumed run asks it again.
    decide: Callable[[Lane], str] | None = None
    # Progress and a run's path call the node by this. With None they leave it out.
    label: str | None = None
    # The work is fingerprinted by this. If it changes after the node has finished, the
    # run cannot be resumed.
    identity: object = None
    # Messages call the node by this, if it is given, and not by its name.
    title: str = ""
    # The name of the canvas node that it stands for, which messages prefer to both.
    drawn_name: str = ""
    # Words an error of `run` or `decide`, in place of the usual message.
    blame: Callable[[BaseException], str] | None = None
    # Brings an outcome of an earlier release up to date. If it returns None, the work
    # is done again.
    revise: Callable[[Lane, Outcome], Outcome | None] | None = None
    successors: list[Node] = field(default_factory=list)
    # Whether `decide` may also name a node that is not among the successors.
    goes_anywhere: bool = False
    # The nodes of the graphs that its work runs, at any depth.
    inner: Sequence[Node] = ()
    # Whoever has built the graph keeps here what runs the outermost of those graphs.
    body: Any = None
    # The branches of limited fan-outs that it is in, innermost first: see `slots`.
    branches: Sequence[Branch] = ()
    # `topology.arrange` sets these three.
    rank: int = 0
    is_join: bool = False
    joins_ahead: tuple[Node, ...] = ()

    @property
    def shown_name(self) -> str:
        return self.drawn_name or self.title or self.name

    def __repr__(self) -> str:
        return f"Node({self.name!r})"


# This stands as the writer of the keys that a person has edited: see `edits`.
EDITOR = Node("an edit of the state")


class Lane:
    """One line of execution, with its own state and a log of what it has finished.

    A fan-out starts a lane for each branch, and a join merges them into a new one. The
    lanes of a run so form a history like git's, which gives the order of the
    conversation. That order does not depend on when anything finished.
    """

    __slots__ = (
        "_owns_state",
        "after",
        "clock",
        "log",
        "node",
        "number",
        "parents",
        "progress",
        "route",
        "scope",
        "state",
        "writers",
    )

    def __init__(
        self,
        node: Node,
        state: dict[str, Any],
        scope: Any,
        parents: Sequence[Lane] = (),
        after: int = 0,
    ) -> None:
        self.node = node
        # The parent shares this dict until the first write. Its values never change.
        self.state = state
        self._owns_state = False
        # The graph's nodes keep here whatever they share for the length of one run.
        self.scope = scope
        self.parents = parents
        self.number = next(_lane_numbers)
        # This number stands for all that has run before. Stored steps are found by it.
        self.after = after
        # This is the seconds of the longest chain of steps that leads here.
        self.clock: float = max([parent.clock for parent in parents]) if parents else 0
        self.route: str | None = None
        # A node that has paused goes on from what it had done, which is kept here.
        self.progress: Outcome | None = None
        self.log: list[tuple[Node, Outcome]] = []
        self.writers: dict[str, Node] = {}

    def apply(self, outcome: Outcome) -> None:
        """Logs the outcome of the lane's node, and makes its writes."""
        self.log.append((self.node, outcome))
        self.route, self.progress = outcome.route, None
        if outcome.writes or outcome.removed:
            self.write(outcome, self.node)

    def write(self, outcome: Outcome, writer: Node) -> None:
        """Sets and unsets the keys that the outcome does."""
        if not self._owns_state:
            self.state, self._owns_state = dict(self.state), True
        self.state.update(outcome.writes)
        for key in outcome.removed:
            self.state.pop(key, None)
        for key in (*outcome.writes, *outcome.removed):
            self.writers[key] = writer

    def split(self) -> list[Lane]:
        """Ends this lane, and returns a new one for each successor of its node."""
        parents, state = (self,), self.state
        self.state = {}
        return [
            Lane(self.node, state, self.scope, parents, self.after)
            for _ in self.node.successors
        ]

    def history(self) -> list[tuple[Node, Outcome]]:
        """Returns all that has finished before this point, in canvas order."""
        steps: list[tuple[Node, Outcome]] = []
        stack, opened, done = [self], set(), set()
        while stack:
            lane = stack[-1]
            if lane not in opened:
                opened.add(lane)
                stack += [p for p in reversed(lane.parents) if p not in done]
            elif stack.pop() not in done:
                done.add(lane)
                steps += lane.log
        return steps
