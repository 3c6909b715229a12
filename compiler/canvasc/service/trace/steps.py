"""The steps of a run's tree, and the outline by which they are told from the canvas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ...bsp.usage import NO_USAGE, Usage
from ...compiler.ir.deciders import Arm, Decider, Test
from ...compiler.outline import MAIN

# A step that has "warned" has finished, but something in it has failed on the way.
Status = Literal["running", "waiting", "stopped", "failed", "warned", "done"]
Kind = Literal["run", "node", "decision", "element", "attempt"]


class Outline:
    """Reads what `compiler.outline` has written. An empty one knows no agent."""

    def __init__(self, stored: Mapping[str, Any] | None, is_own: bool = True) -> None:
        stored = stored or {}
        # It is false if the run has none, and this is that of the canvas as it is now.
        self.is_own = is_own and bool(stored)
        self.agents: Mapping[str, Sequence[str]] = stored.get("agents", {})
        self.wrappers: Mapping[str, str] = stored.get("wrappers", {})
        self.parts: Mapping[str, str] = stored.get("parts", {})
        self.handoffs: Mapping[str, Mapping[str, str]] = stored.get("handoffs", {})
        self.returns = frozenset(stored.get("returns", ()))
        self.canvases: Mapping[str, Any] = stored.get("canvases", {})
        deciders = stored.get("deciders", {})
        self.deciders = {name: _decider(*fields) for name, fields in deciders.items()}

    def nodes_in(self, file: str) -> Mapping[str, Mapping[str, Any]]:
        nodes: Mapping[str, Any] = self.canvases.get(file, {}).get("nodes", {})
        return nodes

    def node(self, file: str, id_: str) -> Mapping[str, Any]:
        return self.nodes_in(file).get(id_, {})

    def label_of(self, file: str, id_: str) -> str:
        return str(self.node(file, id_).get("label") or id_)

    def file_of(self, agent: str) -> str:
        return self.agents[agent][0] if agent in self.agents else MAIN

    @cached_property
    def loops_around(self) -> Mapping[tuple[str, str], list[str]]:
        """Maps a file and a node's id to the agents that count its rounds, outermost first."""
        around: dict[tuple[str, str], list[str]] = {}
        widest_first = sorted(self.deciders.items(), key=lambda d: -len(d[1].members))
        for agent, decider in widest_first:
            for member in decider.members:
                around.setdefault((self.file_of(agent), member), []).append(agent)
        return around


def _decider(node: str, form: str, tests: Any, arms: Any, *rest: Any) -> Decider:
    tests, arms = (Test(*test) for test in tests), (Arm(*arm) for arm in arms)
    return Decider(node, form, tuple(tests), tuple(arms), *rest)


@dataclass(eq=False, slots=True)
class Body:
    """A body is the run itself, or one run of a map's or a subflow's graph."""

    # Its steps are this one's children.
    holder: TraceStep
    # This is the step that has started it, and the row that says what it was given.
    owner: TraceStep | None = None
    row: int = 0
    attempt: int = 1
    # This has the round that each of its loops is in, by the name of the loop's agent.
    rounds: dict[str, int] = field(default_factory=dict)
    has_returned: bool = False


@dataclass(eq=False, slots=True)
class TraceStep:
    id: str
    kind: Kind
    agent: str = ""
    file: str = MAIN
    node: str = ""
    label: str = ""
    status: Status = "running"
    # These are its rows in the journal. For a visit inside a row, `path` leads to it.
    rows: list[int] = field(default_factory=list)
    path: Sequence[int] = ()
    # It runs in this body, after the row or the join with this number.
    body: Body | None = None
    after: int = 0
    parent: TraceStep | None = None
    children: list[TraceStep] = field(default_factory=list)
    # These name its element, its attempt or its loops' rounds, inside its parent.
    places: Sequence[str] = ()
    seconds: float = 0
    # The first has only its own calls, and the second also those of its children.
    own_usage: Usage = NO_USAGE
    usage: Usage = NO_USAGE
    preview: str = ""
    # It is known here only if no row of its own has it.
    error: str | None = None
    has_faults: bool = False
    # It is true if it has failed, and an `errorKey` or a container has caught that.
    is_caught: bool = False
    # It is true if it has not run here, but in the run that this one was forked from.
    is_reused: bool = False
    route: str | None = None
    # For a loop or an exit, this is the note of its decision.
    decided: Mapping[str, Any] | None = None
    # This is the id of the node that its model has handed off to.
    handoff: str | None = None
    # For a subflow, this is the file of its canvas.
    subflow: str | None = None
    # These are set once the tree is whole. Its descendants lie between the first two.
    position: int = -1
    end: int = 0
    depth: int = -1

    def add(self, child: TraceStep) -> TraceStep:
        child.parent = self
        self.children.append(child)
        return child

    @property
    def can_enter(self) -> bool:
        return self.kind == "element" or bool(self.subflow and self.children)

    def with_ancestors(self) -> Iterator[TraceStep]:
        """Yields it and the steps around it, from the inside out, but not the run."""
        step: TraceStep | None = self
        while step and step.parent:
            yield step
            step = step.parent

    @property
    def within(self) -> list[str]:
        """Says where it has run, from the outside in."""
        parts: list[str] = []
        for step in reversed(list(self.with_ancestors())):
            parts += step.places
            if step is not self and step.subflow:
                parts.append(step.label)
        return parts
