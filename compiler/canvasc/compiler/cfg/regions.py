"""The region tree, which says in what order the nodes of a canvas run.

A region is a part of the workflow that has one entry: a leaf, a container, a choice or a
free graph. A region is not the same as a node. A node that two containers list has two
regions, and a sequence that is drawn with edges is a region that has no node.

For example, the edges `ask -> check`, `check -> yes`, `check -> no`, `yes -> done` and
`no -> done`, where `check` is a condition, give this tree:

    Group(None, [Leaf(ask), Choice(check, [Leaf(yes), Leaf(no)]), Leaf(done)])

Every kind of region has a `node`, which may be None, so that a walk needs no type test.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from ..canvas.model import REPEATING, Edge, Node
from ..nodes.config import RepeatingConfig
from ..nodes.containers import LoopConfig, ParallelConfig
from ..nodes.control_flow import ExitConfig
from ..nodes.hub import HubConfig
from ..nodes.llm import LlmConfig
from ..syntax.conditions import Condition
from .branches import Branch, Branching

# A loop that has neither a condition nor `maxIterations` runs this many rounds.
DEFAULT_ROUNDS = 3


@dataclass(eq=False, slots=True)
class Leaf:
    """A leaf is a node that does work of its own and has no children."""

    node: Node
    in_loop: bool
    # An `end` in a graph that is in no container ends its own path, and not the workflow.
    ends_path: bool = False
    # These are the nodes that its model has as tools. Any but a plain model is isolated.
    agent_tools: tuple[Leaf | IsolatedScope, ...] = ()


@dataclass(eq=False, slots=True)
class Group:
    """A group is a container or, if it has no node, a sequence drawn with edges."""

    node: Node | None
    children: list[Region]

    @property
    def kind(self) -> str:
        return self.node.type if self.node else "sequential"


@dataclass(eq=False, slots=True)
class IsolatedScope(Group):
    """An isolated scope runs on a copy of the state, so its writes are not seen outside.

    It is a map, a workforce or, if it has no node, a tool of a model.
    """

    # This is the map or the workforce, or the node that is used as the tool.
    owner: Node

    @property
    def title(self) -> str:
        return f"the {self.node.type if self.node else 'tool'} {self.owner.title}"


@dataclass(eq=False, slots=True)
class Handoff(Group):
    """The first child is a model, which may hand off to one of the other children."""

    # These are the model's sub-agents. Each starts one of the other children.
    targets: list[Node]


@dataclass(eq=False, slots=True)
class Choice:
    """A choice is a condition node, or the conditional edges that leave another node."""

    node: Node
    branching: Branching
    # Each branch comes with the region that it runs, if any. Branches to the same node
    # share a region. In a free graph they have none, as the vertex's routes lead on.
    arms: list[tuple[Branch, Region | None]]

    @property
    def children(self) -> list[Region]:
        return list(dict.fromkeys(body for _, body in self.arms if body))


@dataclass(eq=False, slots=True)
class Break:
    """A break ends a branch that leads out of its loop."""

    node: None = None


@dataclass(eq=False, slots=True)
class Vertex:
    """A vertex is a region in a free graph, with the routes that lead on from it."""

    # One node may give several vertices: its work, its loop edges and its choice.
    node: Node | None
    # This is None only while the graph is being built.
    region: Region | None
    # A run takes one route, and starts all of that route's targets in parallel. A route
    # that has no targets ends its path.
    routes: list[list[Vertex]]


@dataclass(eq=False, slots=True)
class Graph:
    """A free graph is a flow that is drawn with edges and does not nest as containers do.

    Each of its cycles is folded into one vertex, so the vertices are in topological order.
    """

    vertices: list[Vertex]
    # Messages point at this edge, the first that containers and choices cannot express.
    free_edge: Edge | None = None
    node: None = None

    @property
    def children(self) -> list[Region]:
        return [vertex.region for vertex in self.vertices if vertex.region]


@dataclass(eq=False, slots=True)
class Cycle:
    """A cycle is a strongly connected part of a free graph, folded into one vertex.

    That vertex has a route for each set of targets outside the cycle. It has one more
    route, the last, which is taken if a round ends with no jump.
    """

    first: Node | None
    # The body is one round.
    body: Graph
    # This is the number of nodes at which the cycle can be entered.
    entries: int
    route_count: int = 1
    # It is true if a branch can start another round, which only `maxVisits` bounds.
    needs_bound: bool = False
    # If exactly one loop edge closes the cycle, an exit from the loop takes this route.
    loop_exit: int | None = None
    node: None = None

    @property
    def children(self) -> list[Region]:
        return [self.body]


@dataclass(eq=False, slots=True)
class Repeat:
    """A repeat is a loop edge. The first route of its vertex goes back, the second on."""

    source: Node
    edge: Edge
    test: Condition | None
    cycle: Cycle | None = None
    node: None = None

    @property
    def rounds(self) -> int | None:
        """Returns the most rounds that it allows, or None if only its test ends it."""
        if self.edge.max_iterations:
            return self.edge.max_iterations
        return None if self.test else DEFAULT_ROUNDS


@dataclass(frozen=True, slots=True)
class Jump:
    """A jump ends a round of a cycle.

    It leaves by one of the cycle's routes or, if `route` is AGAIN, starts the next round
    at `entry`.
    """

    AGAIN: ClassVar[int] = -1

    cycle: Cycle
    route: int
    entry: int = 0
    node: None = None


@dataclass(frozen=True, slots=True)
class Enter:
    """This comes before a cycle that has several entries, and records which to use."""

    cycle: Cycle
    entry: int
    node: None = None


@dataclass(frozen=True, slots=True)
class Dispatch:
    """This starts the body of a cycle with several entries. It has a route to each."""

    cycle: Cycle
    node: None = None


Composite = Group | Choice | Graph | Cycle
Region = Leaf | Break | Composite | Repeat | Jump | Enter | Dispatch
# An exit is a way to leave a region early. "loop" leaves the innermost loop, "workflow"
# ends the run, "failure" goes to the node that catches it, and a Jump ends a round.
Exit = str | Jump


class EdgeConflict(Enum):
    """These are the ways in which an edge can contradict the region tree."""

    # It closes a cycle that nothing could end.
    GOES_BACK = auto()
    # It orders two children of a parallel container.
    JOINS_PARALLEL = auto()
    # It is a branch to a node that a container runs somewhere else.
    JUMPS = auto()
    # It leaves a node that always exits.
    FOLLOWS_END = auto()
    # It is a loop edge that does not go back.
    CLOSES_NO_CYCLE = auto()
    # It has `maxIterations`, but is a branch and not a loop edge.
    COUNTS_BRANCH = auto()
    # It leads into or out of the middle of a container or a branch.
    CROSSES_CONTAINER = auto()
    # It enters a cycle that a parallel path enters at another node.
    ENTERS_CYCLE = auto()
    # It leaves a cycle while a parallel path may start another round.
    LEAVES_ROUND = auto()


class RegionTree(NamedTuple):
    root: Region
    # The builder did not need these edges. `edge_conflicts` checks them against the tree.
    unused_edges: list[Edge]
    # The builder has found these conflicts already.
    conflicts: dict[Edge, EdgeConflict]


def regions_in(region: Region) -> Iterator[Region]:
    """Yields the region and all that it contains, parents first and in canvas order."""
    stack = [region]
    while stack:
        current = stack.pop()
        yield current
        stack.extend(reversed(inner_regions(current)))


def inner_regions(region: Region) -> Sequence[Region]:
    """Returns a region's children, or the agent tools of a leaf."""
    if isinstance(region, Leaf):
        return region.agent_tools
    return region.children if isinstance(region, Composite) else ()


def drawn_node_of(region: Region) -> Node | None:
    """Returns the node that a region stands for. For a handoff it is the model."""
    return region.children[0].node if isinstance(region, Handoff) else region.node


def is_own_region(region: Region) -> bool:
    """Returns whether the region is its node's own, and not the choice after that node."""
    return not isinstance(region, Choice) or region.node.type == "condition"


def sequence_of(regions: list[Region]) -> Region | None:
    """Returns one region that runs these in order, or None if there are none."""
    if len(regions) > 1:
        return Group(None, regions)
    return regions[0] if regions else None


def isolated_leaves(regions: Iterable[Region]) -> Iterator[tuple[Leaf, IsolatedScope]]:
    """Yields each leaf that is in an isolated scope, with the innermost such scope.

    The regions must be given parents first.
    """
    innermost: dict[Leaf, IsolatedScope] = {}
    for scope in regions:
        if isinstance(scope, IsolatedScope):
            for region in regions_in(scope):
                if isinstance(region, Leaf):
                    innermost[region] = scope
    return iter(innermost.items())


def only_step_of(tool: IsolatedScope) -> Leaf | None:
    """Returns the simple leaf that a tool with `parameters` is, which needs no Workflow."""
    node, spec = tool.owner, tool.owner.spec
    is_simple = spec.runs and spec.has_output_key and spec.output
    if not (is_simple and node.config.parameters) or catches_failures(node):
        return None
    [leaf] = tool.children
    return leaf if isinstance(leaf, Leaf) and not spec.needs_workflow else None


def exit_scope(leaf: Leaf) -> str | None:
    """Returns what the leaf can exit from: "loop", "workflow" or None."""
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


def concurrency_limit(parallel: Group) -> int | None:
    """Returns the most branches that may run at once, if that is not all of them."""
    config = parallel.node.config if parallel.node else None
    limit = config.max_concurrency if isinstance(config, ParallelConfig) else None
    return limit if limit and limit < len(parallel.children) else None


def rounds_of(loop: RepeatingConfig) -> int | None:
    """Returns the most rounds that a loop runs, or None if only a condition ends it."""
    if isinstance(loop, HubConfig):
        return loop.rounds or (None if loop.until else 1)
    assert isinstance(loop, LoopConfig)
    if loop.repeat_while or loop.until:
        return loop.max_iterations
    return loop.max_iterations or DEFAULT_ROUNDS


def catches_failures(node: Node | None) -> bool:
    """Returns whether the node has a `retry`, a `timeout` or an `errorKey`."""
    if not node:
        return False
    config = node.config
    return bool(config.retry > 1 or config.timeout or config.error_key)


def exits_of(region: Region, own_exit: Callable[[Region], Exit | None]) -> set[Exit]:
    """Returns the exits that can leave the region, without those that it handles itself.

    `own_exit` gives the exit of a single leaf or choice, if it has one.
    """
    if isinstance(region, Jump):
        return {region}
    if isinstance(region, Break):
        return {"loop"}
    if isinstance(region, IsolatedScope):
        return set()
    exits: set[Exit] = set()
    if own := own_exit(region):
        exits.add(own)
    if isinstance(region, Composite):
        for child in region.children:
            exits |= exits_of(child, own_exit)
    if isinstance(region, Cycle):
        exits = {kind for kind in exits if not is_jump_of(kind, region)}
        if region.loop_exit is not None:
            exits.discard("loop")
    elif isinstance(region, Group) and region.kind in REPEATING:
        exits.discard("loop")
    return exits


def is_jump_of(candidate: Region | Exit | None, cycle: Cycle) -> bool:
    return isinstance(candidate, Jump) and candidate.cycle is cycle
