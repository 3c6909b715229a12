"""Works out which nodes of a flow, or of an iteration's body, run before which.

Flowise runs one node at a time, from a queue, so even nodes on parallel paths have an order.
A canvas runs those at once. Where one of them depends on another, an edge keeps that order.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from ..reading.fields import as_text
from .export import Edge, Flow, Node, count_of, rows

BRANCHING = ("condition", "conditionAgent", "humanInput")


class Order:
    """The nodes that can be reached from `roots`, and how they follow each other."""

    def __init__(self, flow: Flow, roots: list[Node]) -> None:
        self.roots = roots
        # A node's targets are listed by the number of its output.
        self.targets: dict[Node, dict[int, list[Node]]] = {}
        # These edges close a cycle with no Loop node, which Flowise's editor refuses.
        self.cyclic_edges: list[Edge] = []
        # These are the edges that `keep_order` has added.
        self.added_edges: list[tuple[Node, Node]] = []
        self._find_targets(flow)
        self._sources: dict[Node, list[Node]] = {node: [] for node in self.targets}
        for node in self.targets:
            for target in self.next_after(node):
                self._sources[target].append(node)
        self.nodes = self._in_queue_order()
        self.before: dict[Node, set[Node]] = {}
        for node in self.nodes:
            self._collect_before(node)
        # This is `before` as the flow has it, without the edges that are added.
        self._drawn_before = {node: set(found) for node, found in self.before.items()}
        self._runs_with = self._nodes_that_run_with_each()
        # For each Loop node, this is the node that it goes back to.
        self.loop_targets: dict[Node, Node] = {}
        for node in self.nodes:
            written = as_text(node.inputs.get("loopBackToNode"))
            named = flow.nodes.get(written) or flow.nodes.get(written.split("-")[0])
            if node.kind == "loop" and named and named in self.before[node]:
                self.loop_targets[node] = named
        self._forks = self._find_forks()

    def next_after(self, node: Node) -> list[Node]:
        groups = self.targets[node].values()
        return list(dict.fromkeys(target for group in groups for target in group))

    @property
    def last_nodes(self) -> list[Node]:
        return [node for node in self.nodes if not self.targets[node]]

    def surely_before(self, node: Node) -> set[Node]:
        """Returns the nodes that have run whenever this one starts."""
        return self.before[node] & self._runs_with[node]

    def maybe_before(self, node: Node) -> set[Node]:
        """Returns the nodes that may have run by then, also in an earlier round."""
        found = set(self.before[node])
        loops = {
            loop: target
            for loop, target in self.loop_targets.items()
            if limit_of(loop) > 1
        }
        while entered := [loop for loop in loops if loops[loop] in found | {node}]:
            for loop in entered:
                del loops[loop]
                found |= self.before[loop] | {loop}
        return found

    def are_parallel(self, one: Node, other: Node) -> bool:
        """Says whether a run may take both, with no edges leading from one to the other."""
        before = self._drawn_before
        if one is other or one in before[other] or other in before[one]:
            return False
        up_to_one, up_to_other = before[one] | {one}, before[other] | {other}
        return any(
            not up_to_one.isdisjoint(fork - up_to_other)
            and not up_to_other.isdisjoint(fork - up_to_one)
            for fork in self._forks
        )

    def are_siblings(self, one: Node, other: Node) -> bool:
        return self._drawn_before[one] == self._drawn_before[other]

    def runs_twice_in_flowise(self, node: Node) -> bool:
        """After a branch, Flowise runs a join for each path that reaches it, and waits for none."""
        sources = [source for source in self.nodes if node in self.next_after(source)]
        return any(
            self.are_parallel(one, other)
            and any(
                n.kind in BRANCHING
                for n in self._drawn_before[one] & self._drawn_before[other]
            )
            for one, other in combinations(sources, 2)
        )

    def has_parallel_ends(self) -> bool:
        return any(
            self.are_parallel(*pair) for pair in combinations(self.last_nodes, 2)
        )

    def keep_order(self, depends_on: Callable[[Node, Node], bool]) -> None:
        """Adds an edge to each node from the parallel ones that it depends on.

        The edge must not make a node run that would be skipped, or cross a loop's bounds.
        """
        for index, later in enumerate(self.nodes):
            self._collect_before(later)
            for earlier in reversed(self.nodes[:index]):
                if (
                    earlier not in self.before[later]
                    and earlier.kind not in (*BRANCHING, "loop")
                    and later in self._runs_with[earlier]
                    and depends_on(later, earlier)
                    and self._loops_around(earlier) == self._loops_around(later)
                ):
                    self.added_edges.append((earlier, later))
                    self._sources[later].append(earlier)
                    self.before[later] |= self.before[earlier] | {earlier}

    def _loops_around(self, node: Node) -> set[Node]:
        return {
            loop
            for loop, target in self.loop_targets.items()
            if target is node or target in self.before[node]
            if loop is node or node in self.before[loop]
        }

    def _find_targets(self, flow: Flow) -> None:
        """Walks the edges depth first, to tell those that close a cycle."""
        leaving: dict[str, list[Edge]] = {}
        for edge in flow.edges:
            source, target = flow.nodes[edge.source], flow.nodes[edge.target]
            is_inside = source.parent == target.parent and target.kind != "stickyNote"
            if is_inside and _has_output(source, edge.output):
                leaving.setdefault(source.id, []).append(edge)
        path: dict[Node, Iterator[Edge]] = {}
        for root in self.roots:
            self.targets[root], path[root] = {}, iter(leaving.get(root.id, ()))
            while path:
                node = next(reversed(path))
                if (step := next(path[node], None)) is None:
                    del path[node]
                    continue
                target = flow.nodes[step.target]
                if target in path:
                    self.cyclic_edges.append(step)
                    continue
                output = step.output if node.kind in BRANCHING else 0
                if target not in (group := self.targets[node].setdefault(output, [])):
                    group.append(target)
                if target not in self.targets:
                    self.targets[target] = {}
                    path[target] = iter(leaving.get(target.id, ()))

    def _in_queue_order(self) -> list[Node]:
        queue = list(self.roots)
        waiting = {node: len(sources) for node, sources in self._sources.items()}
        for node in queue:
            for target in self.next_after(node):
                waiting[target] -= 1
                if not waiting[target]:
                    queue.append(target)
        return queue

    def _collect_before(self, node: Node) -> None:
        self.before[node] = set(self._sources[node])
        for source in self._sources[node]:
            self.before[node] |= self.before[source]

    def _nodes_that_run_with_each(self) -> dict[Node, set[Node]]:
        """Returns for each node those that run in every run that it is in."""
        following: dict[Node, set[Node]] = {}
        for node in reversed(self.nodes):
            targets = [] if node.kind in BRANCHING else self.next_after(node)
            following[node] = _union(following[target] for target in targets) | {node}
        always = _union(following[root] for root in self.roots)
        together: dict[Node, set[Node]] = {}
        for node in self.nodes:
            paths = [together[source] for source in self._sources[node]] or [always]
            together[node] = following[node] | set.intersection(*paths)
        return together

    def _find_forks(self) -> list[set[Node]]:
        groups = [group for node in self.nodes for group in self.targets[node].values()]
        return [set(group) for group in (self.roots, *groups) if len(group) > 1]


def limit_of(loop: Node) -> int:
    """Returns the rounds in all that a Loop node allows."""
    return count_of(loop.inputs.get("maxLoopCount"), 5)


def _has_output(node: Node, number: int) -> bool:
    """An edge outlives the condition or the scenario that it was drawn for."""
    if node.kind == "condition":
        return number <= len(rows(node.inputs.get("conditions")))
    if node.kind == "conditionAgent":
        return number < max(len(rows(node.setting("Scenarios"))), 1)
    return node.kind != "humanInput" or number < 2


def _union(sets: Iterable[set[Node]]) -> set[Node]:
    return set[Node]().union(*sets)
