"""The canvas as a tree of places. A node that runs in two places is in it twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from ..canvas.model import REPEATING, Edge, Node
from ..nodes.config import RepeatingConfig
from ..nodes.containers import LoopConfig
from ..nodes.control_flow import ExitConfig
from ..nodes.hub import HubConfig
from ..nodes.llm import LlmConfig
from ..syntax.conditions import Condition
from .branches import Branch, Branching

DEFAULT_ROUNDS = 3


@dataclass(eq=False, slots=True)
class Leaf:
    node: Node
    in_loop: bool
    # For an `end` in a graph that no container holds, which ends only its own path.
    ends_path: bool = False
    # The nodes that its model has as tools: plain models, and the others sealed.
    agent_tools: tuple[Leaf | IsolatedScope, ...] = ()


@dataclass(eq=False, slots=True)
class Group:
    """A container, or with no node a sequence that was drawn with edges."""

    node: Node | None
    children: list[Region]

    @property
    def kind(self) -> str:
        return self.node.type if self.node else "sequential"


@dataclass(eq=False, slots=True)
class IsolatedScope(Group):
    """Runs on a copy of the state: a map, a workforce, or with no node a model's tool."""

    owner: Node

    @property
    def title(self) -> str:
        return f"the {self.node.type if self.node else 'tool'} {self.owner.title}"


@dataclass(eq=False, slots=True)
class Handoff(Group):
    """The first child is a model, which may hand over to one of the others."""

    targets: list[Node]


@dataclass(eq=False, slots=True)
class Choice:
    """A condition node, or the branches that leave any other node."""

    node: Node
    branching: Branching
    # Branches to one node share their place. None runs nothing.
    arms: list[tuple[Branch, Region | None]]

    @property
    def children(self) -> list[Region]:
        return list(dict.fromkeys(body for _, body in self.arms if body))


@dataclass(eq=False, slots=True)
class Break:
    """A branch that leads out of its loop."""

    node: None = None


@dataclass(eq=False, slots=True)
class Vertex:
    # The node that it was made for. One node may give several: its work, then its choice.
    node: Node | None
    region: Region | None
    # It takes one of these, and all that are on it run in parallel. An empty one ends.
    routes: list[list[Vertex]]


@dataclass(eq=False, slots=True)
class Graph:
    """A flow that was drawn with edges. Its cycles are folded, so it has an order."""

    vertices: list[Vertex]
    # The first edge that makes it more than containers and branches can say.
    free_edge: Edge | None = None
    node: None = None

    @property
    def children(self) -> list[Region]:
        return [vertex.region for vertex in self.vertices if vertex.region]


@dataclass(eq=False, slots=True)
class Cycle:
    """Its vertex has a route for each way out, and last one for a path that just ends."""

    first: Node | None
    body: Graph
    entries: int
    route_count: int = 1
    # Whether a branch can take it round, which only `maxVisits` bounds.
    needs_bound: bool = False
    # The route that leaving its loop takes. None unless one loop edge closes it.
    loop_exit: int | None = None
    node: None = None

    @property
    def children(self) -> list[Region]:
        return [self.body]


@dataclass(eq=False, slots=True)
class Repeat:
    """A loop edge. Its vertex has two routes: back, and on."""

    source: Node
    edge: Edge
    test: Condition | None
    cycle: Cycle | None = None
    node: None = None

    @property
    def rounds(self) -> int | None:
        return self.edge.max_iterations or (None if self.test else DEFAULT_ROUNDS)


@dataclass(frozen=True, slots=True)
class Jump:
    """Ends a round: to go round again from one of its entries, or to leave by a route."""

    AGAIN: ClassVar[int] = -1

    cycle: Cycle
    route: int
    entry: int = 0
    node: None = None


@dataclass(frozen=True, slots=True)
class Enter:
    """Says where a cycle that has several entries is to begin."""

    cycle: Cycle
    entry: int
    node: None = None


@dataclass(frozen=True, slots=True)
class Dispatch:
    """The first vertex of such a cycle, with a route for each entry."""

    cycle: Cycle
    node: None = None


Composite = Group | Choice | Graph | Cycle
Region = Leaf | Break | Composite | Repeat | Jump | Enter | Dispatch
# What an exit leaves: "loop", "workflow", "failure" (a container that catches it), a round.
Exit = str | Jump


class EdgeConflict(Enum):
    """What is wrong with an edge."""

    GOES_BACK = auto()
    JOINS_PARALLEL = auto()
    JUMPS = auto()
    FOLLOWS_END = auto()
    CLOSES_NO_CYCLE = auto()
    COUNTS_BRANCH = auto()
    # These have no one clear meaning.
    CROSSES_CONTAINER = auto()
    ENTERS_CYCLE = auto()
    LEAVES_ROUND = auto()


class RegionTree(NamedTuple):
    root: Region
    # The edges that no place was made from. Each has yet to agree with the tree.
    unused_edges: list[Edge]
    clashes: dict[Edge, EdgeConflict]


def regions_in(region: Region) -> Iterator[Region]:
    """Parents first, in canvas order."""
    waiting = [region]
    while waiting:
        yield (region := waiting.pop())
        waiting += reversed(inner_regions(region))


def drawn_node_of(region: Region) -> Node | None:
    """The node that answers for the place. None leaves it to the place around it."""
    return region.children[0].node if isinstance(region, Handoff) else region.node


def is_own_region(region: Region) -> bool:
    """Whether it is a node's own, and not that of the guards which follow the node."""
    return not isinstance(region, Choice) or region.node.type == "condition"


def sequence_of(places: list[Region]) -> Region | None:
    return Group(None, places) if places[1:] else next(iter(places), None)


def inner_regions(region: Region) -> Sequence[Region]:
    if isinstance(region, Leaf):
        return region.agent_tools
    return region.children if isinstance(region, Composite) else ()


def isolated_leaves(places: Iterable[Region]) -> Iterator[tuple[Leaf, IsolatedScope]]:
    """Takes places with parents first. Each leaf comes with the innermost around it."""
    sealed = (region for region in places if isinstance(region, IsolatedScope))
    around = {p: one for one in sealed for p in regions_in(one) if isinstance(p, Leaf)}
    return iter(around.items())


def exit_scope(leaf: Leaf) -> str | None:
    """What this leaf can leave: "loop", "workflow" or nothing."""
    config = leaf.node.config
    if isinstance(config, LlmConfig):
        return "loop" if "exit_loop" in config.tools else None
    if isinstance(config, ExitConfig):
        return config.scope or ("loop" if leaf.in_loop else "workflow")
    return "workflow" if leaf.node.type == "end" and not leaf.ends_path else None


def always_exits(node: Node) -> bool:
    if isinstance(node.config, ExitConfig):
        return not node.config.when
    return node.type == "end"


def rounds_of(loop: RepeatingConfig) -> int | None:
    """After how many rounds the workflow goes on. None: only a condition ends it."""
    if isinstance(loop, HubConfig):
        return loop.rounds or (None if loop.until else 1)
    assert isinstance(loop, LoopConfig)
    if loop.repeat_while or loop.until:
        return loop.max_iterations
    return loop.max_iterations or DEFAULT_ROUNDS


def catches_failures(node: Node | None) -> bool:
    """Whether a failure in it does not simply stop the run."""
    config = node.config if node else None
    return bool(config and (config.retry > 1 or config.timeout or config.error_key))


def exits_of(region: Region, own: Callable[[Region], Exit | None]) -> set[Exit]:
    """What leaves this place early. `own` answers for one leaf or choice."""
    if isinstance(region, Break | Jump):
        return {region if isinstance(region, Jump) else "loop"}
    if isinstance(region, IsolatedScope):
        return set()
    found = set(filter(None, [own(region)]))
    for child in region.children if isinstance(region, Composite) else ():
        found |= exits_of(child, own)
    if isinstance(region, Cycle):
        found = {
            one for one in found if not (isinstance(one, Jump) and one.cycle is region)
        }
        return found if region.loop_exit is None else found - {"loop"}
    return (
        found - {"loop"}
        if isinstance(region, Group) and region.kind in REPEATING
        else found
    )
