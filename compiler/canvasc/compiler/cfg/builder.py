"""Building the outline: containers give the tree, and edges fill in the branches.

From each child that branches, edges are followed for as long as they lead to nodes
that are in no container. Those nodes run in that child's place. Branches that meet
again do so at a join; if only some of them meet, the shared nodes are placed in each.
Where edges draw more than that, such as a fan-out or a cycle, the place is a graph. So it
is where those copies would exceed a limit.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ..canvas.model import CONTAINERS, REPEATING, UNORDERED, Edge, Node
from ..canvas.reader import too_many_nodes
from ..diagnostics import Code, Diagnostic, Report
from ..limits import MAX_DEPTH, MAX_EDGES, MAX_NODES
from ..syntax.conditions import Condition
from .branches import Branch, Branching
from .cycles import Folder
from .delegates import Delegates
from .edge_targets import Around, Resolver, Setting
from .path_conditions import TooTangled
from .post_dominators import PostDominators, Target, Way
from .raw_graph import Sketch
from .regions import (
    Break,
    Choice,
    Cycle,
    EdgeConflict,
    Graph,
    Group,
    IsolatedScope,
    Leaf,
    Region,
    RegionTree,
    Repeat,
    Vertex,
    always_exits,
    exit_scope,
    sequence_of,
)
from .topology import Topology


class _Region(NamedTuple):
    targets: dict[Node, list[Target]]
    joins: PostDominators

    def first_shared(self, start: Node) -> Node | None:
        """A node that some branches lead to and others do not, so that each has a copy."""
        seen: set[Node] = set()
        waiting: list[tuple[Target, Target]] = [(start, Way.AFTER_LOOP)]
        while waiting:
            at, stop = waiting.pop()
            if not isinstance(at, Node) or at is stop:
                continue
            if at in seen:
                return at
            seen.add(at)
            join = self.joins.after[at]
            waiting.append((join, stop))
            waiting += ((target, join) for target in dict.fromkeys(self.targets[at]))
        return None


class _TooLarge(Exception):
    pass


def build_region_tree(
    topology: Topology,
    branchings: Mapping[Node, Branching],
    loop_tests: Mapping[Edge, Condition],
    report: Report,
) -> RegionTree | None:
    if not topology.root:
        return None
    # Copies of shared nodes keep the target `agents` open, but can be far too many.
    for copies_nodes in (True, False):
        placer = _Placer(topology, branchings, loop_tests, copies_nodes)
        try:
            root = sequence_of(placer.run_from(topology.root, Setting()))
        except _TooLarge as limit:
            fault = limit.args[0]
            continue
        assert root
        used = placer.used - placer.misused
        return RegionTree(
            root,
            [edge for edge in topology.edges if edge not in used],
            placer.shared_flows() | placer.clashes,
        )
    report.append(fault)
    return None


class _Placer:
    def __init__(
        self,
        topology: Topology,
        branchings: Mapping[Node, Branching],
        loop_tests: Mapping[Edge, Condition],
        copies_nodes: bool,
    ) -> None:
        self._copies_nodes = copies_nodes
        self._topology, self._branchings, self._loop_tests = (
            topology,
            branchings,
            loop_tests,
        )
        self._resolver = Resolver(topology, branchings)
        self._delegates = Delegates(topology, self._place, self.run_from)
        self.used: set[Edge] = set()
        # Branches that lead nowhere in one of their node's places.
        self.misused: set[Edge] = set()
        self.clashes: dict[Edge, EdgeConflict] = {}
        # For a node in no container: the nodes from which it has been placed, and if it
        # is in a graph, an edge to it.
        self._starts_of: dict[Node, set[Node]] = defaultdict(set)
        self._flows_into: dict[Node, Edge] = {}
        self._count = self._edges = 0

    def run_from(self, start: Node, setting: Setting) -> list[Region]:
        if not self._has_edges(start):
            return [self._place(start, setting)]
        if (sketch := self._sketch([start], [setting])).free_edge:
            return [self._graph(sketch, setting)]
        if self._topology.containers_of(start) and start not in self._branchings:
            return [self._place(start, setting)]
        region = self._explore(start, setting)
        if not self._copies_nodes and (shared := region.first_shared(start)):
            into = (e for (_, to), e in sketch.links.items() if to.node is shared)
            sketch.free_edge = next(into, None)
            if sketch.free_edge:
                return [self._graph(sketch, setting)]
        for node in region.targets:
            self._starts_of[node].add(start)
        with self._claiming(region.targets):
            return self._walk(start, Way.AFTER_LOOP, region, setting)

    def shared_flows(self) -> dict[Edge, EdgeConflict]:
        """Where two places' edges meet, the node would run in each, and not once."""
        shared = (
            e for node, e in self._flows_into.items() if len(self._starts_of[node]) > 1
        )
        return dict.fromkeys(shared, EdgeConflict.CROSSES_CONTAINER)

    def _has_edges(self, node: Node) -> bool:
        return bool(self._topology.outgoing(node) or self._topology.children(node))

    def _sketch(self, members: list[Node], settings: list[Setting]) -> Sketch:
        around = Around(self._resolver, self._topology, members, settings)
        return Sketch(
            members, around, self._topology, self._branchings, self._loop_tests
        )

    @contextmanager
    def _claiming(self, nodes: Iterable[Node]) -> Iterator[None]:
        added = set(nodes) - self._resolver.outer
        self._resolver.outer |= added
        yield
        self._resolver.outer -= added

    def _place(self, node: Node, setting: Setting) -> Region:
        self._count_in(node, setting)
        children = [child.node for child in self._topology.children(node)]
        if not (children or node.type in CONTAINERS):
            leaf = Leaf(node, setting.after_loop is not None)
            return self._delegates.around(leaf, setting)
        last, after_loop = setting.followers, setting.after_loop
        if is_sealed := node.type in ("map", "workforce"):
            after_loop = None
        elif node.type in REPEATING:
            last, after_loop = (*children[:1], node), setting.followers
        tail = Setting(last, after_loop, setting.depth + 1, is_tail=True)
        settings = [tail] * len(children)
        if node.type not in UNORDERED:
            settings[:-1] = (
                Setting((one,), after_loop, tail.depth) for one in children[1:]
            )
        self._resolver.open.append(node)
        places: list[Region] = []
        if node.type not in UNORDERED and (
            sketch := self._cycle_among(children, settings)
        ):
            places.append(self._graph(sketch, tail))
        else:
            for child, around in zip(children, settings, strict=True):
                run = self.run_from(child, around)
                places += (
                    filter(None, [sequence_of(run)]) if node.type in UNORDERED else run
                )
        self._resolver.open.pop()
        return IsolatedScope(node, places, node) if is_sealed else Group(node, places)

    def _cycle_among(
        self, children: list[Node], settings: list[Setting]
    ) -> Sketch | None:
        """If an edge goes back to an earlier child, the children are one graph."""
        if len(set(children)) < len(children) or not any(
            map(self._has_edges, children[1:])
        ):
            return None
        sketch = self._sketch(children, settings)
        return sketch if sketch.goes_back_to_child else None

    def _graph(self, sketch: Sketch, setting: Setting) -> Graph:
        self.used |= sketch.used
        self.misused |= sketch.misused
        for edge in sketch.back_edges:
            if edge.max_iterations and edge.type != "loop":
                self.clashes[edge] = EdgeConflict.COUNTS_BRANCH
        sketch.cut_endless_cycles(self.clashes)
        start = sketch.nodes[0]
        for (_, target), edge in sketch.links.items():
            node = target.node
            if node and node.type != "end" and not self._topology.containers_of(node):
                self._flows_into.setdefault(node, edge)
                self._starts_of[node].add(start)
        followers = {
            v: tuple(t.node for t in v.routes[-1] if t.node)
            for v in sketch.vertices
            if v.routes
        }
        try:
            graph = Folder(sketch.links, self.clashes).fold(sketch.entry, setting.depth)
        except TooTangled:
            raise _TooLarge(too_tangled(start)) from None
        graph.free_edge = sketch.free_edge
        with self._claiming(sketch.nodes):
            self._fill(graph, followers, setting)
        return graph

    def _fill(
        self,
        graph: Graph,
        followers: Mapping[Vertex, tuple[Node, ...]],
        setting: Setting,
    ) -> None:
        for vertex in graph.vertices:
            region, node = vertex.region, vertex.node
            assert node
            if isinstance(region, Cycle):
                after_loop = setting.after_loop if region.loop_exit is None else ()
                inside = setting._replace(
                    after_loop=after_loop, depth=setting.depth + 1
                )
                self._fill(region.body, followers, inside)
            elif isinstance(region, Repeat) and not region.cycle:
                self.clashes[region.edge] = EdgeConflict.CLOSES_NO_CYCLE
            elif isinstance(region, Choice) and node.type == "condition":
                self._count_in(node, setting)
            elif not region:
                around = setting._replace(
                    followers=followers[vertex] or setting.followers
                )
                vertex.region = region = self._place(node, around)
                if isinstance(region, Leaf):
                    region.ends_path = node.type == "end" and not self._resolver.open
                    vertex.routes = (
                        []
                        if always_exits(node) and not region.ends_path
                        else vertex.routes
                    )

    def _walk(
        self, at: Target, stop: Target, region: _Region, setting: Setting
    ) -> list[Region]:
        places: list[Region] = []
        while isinstance(at, Node) and at is not stop:
            join = region.joins.after[at]
            if at.type != "condition":
                followers = () if at in self._branchings else _named_by(join, setting)
                places.append(self._place(at, setting._replace(followers=followers)))
            if at in self._branchings:
                places.append(self._choice(at, region, setting))
            at = join
        if at is not stop and at in (Way.AFTER_LOOP, Way.OUT_OF_LOOP):
            places.append(Break())
        return places

    def _choice(self, node: Node, region: _Region, setting: Setting) -> Choice:
        if node.type == "condition":
            self._count_in(node, setting)
        inside = setting._replace(depth=setting.depth + 1)
        join, targets = region.joins.after[node], region.targets[node]
        bodies = {
            target: sequence_of(self._walk(target, join, region, inside))
            for target in dict.fromkeys(targets)
        }
        branching = self._branchings[node]
        arms = zip(branching.branches, targets, strict=False)
        return Choice(node, branching, [(branch, bodies[to]) for branch, to in arms])

    def _count_in(self, node: Node, setting: Setting) -> None:
        self._count += 1
        if self._count > MAX_NODES:
            raise _TooLarge(too_many_nodes(node.location))
        self._edges += len(self._topology.outgoing(node))
        if self._edges > MAX_EDGES:
            message = f"the workflow has more than {MAX_EDGES:,} edges"
            raise _TooLarge(too_many_nodes(node.location)._replace(message=message))
        if setting.depth > MAX_DEPTH:
            message = f"{node.title} is nested more than {MAX_DEPTH} levels deep"
            hint = "flatten the containers and branches around it"
            raise _TooLarge(
                Diagnostic(Code.LIMIT_EXCEEDED, message, node.location, hint)
            )

    def _explore(self, start: Node, setting: Setting) -> _Region:
        """Depth first and without recursion, as a chain may be thousands long."""
        region = _Region({}, PostDominators())
        trail: dict[Node, list[Target]] = {start: []}
        while trail:
            node = next(reversed(trail))
            if node not in region.targets:
                region.targets[node] = self._targets(node, setting, trail)
                trail[node] = region.targets[node][::-1]
            if not trail[node]:
                listed = {child.node for child in self._topology.children(node)}
                region.joins.add(trail.popitem()[0], region.targets[node], listed)
            elif isinstance(to := trail[node].pop(), Node) and to not in region.targets:
                trail[to] = []
        return region

    def _targets(
        self, node: Node, setting: Setting, trail: Container[object]
    ) -> list[Target]:
        if branching := self._branchings.get(node):
            targets = [self._taken(b, setting, trail) for b in branching.branches]
            return targets or [Way.ON]
        if always_exits(node):
            return [Way.NOWHERE]
        if self._topology.containers_of(node):
            return [Way.ON]
        ends: dict[Edge, Target] = {}
        for edge in (e for e in self._resolver.leaving(node) if e.type != "loop"):
            end = self._resolver.resolve(
                self._topology.nodes[edge.target], setting, False
            )
            if end is not None and end not in trail:
                ends[edge] = end
        nodes = [end for end in ends.values() if isinstance(end, Node)]
        chosen = next(iter([*nodes, *ends.values()]), Way.ON)
        self.used.update(edge for edge, end in ends.items() if end in (chosen, Way.ON))
        # From a node that exits by itself, this edge only shows where the exit leads.
        if chosen is Way.AFTER_LOOP and exit_scope(Leaf(node, True)):
            return [Way.ON]
        return [chosen]

    def _taken(
        self, branch: Branch, setting: Setting, trail: Container[object]
    ) -> Target:
        if not branch.target:
            return Way.ON
        if not branch.edge and branch.target not in trail:
            return branch.target
        end = self._resolver.resolve(branch.target, setting, True)
        end = None if end in trail else end
        if branch.edge:
            (self.misused if end is None else self.used).add(branch.edge)
        return Way.OUT_OF_LOOP if end is Way.AFTER_LOOP else end or Way.ON


def too_tangled(start: Node) -> Diagnostic:
    message = f"the graph that starts at {start.title} is too tangled to check"
    hint = f"nest cycles at most {MAX_DEPTH} deep, and let branches meet again sooner"
    return Diagnostic(Code.LIMIT_EXCEEDED, message, start.location, hint)


def _named_by(target: Target, setting: Setting) -> tuple[Node, ...]:
    if isinstance(target, Node):
        return (target,)
    return setting.after_loop or () if target is Way.AFTER_LOOP else setting.followers
