"""Works out which nodes Dify's scheduler can run, and which have run before each of them.

A node runs when none of its incoming edges is pending and one was taken. An edge from a node
that is never reached stays pending for ever, so its target never runs, and nor does a cycle.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Literal, NamedTuple

from ...compiler.cfg.path_conditions import ALWAYS, NEVER, PathConditions
from .app import ROOT_TYPES, SOURCE, App, Edge, Node

# This says whether a node's outputs exist when another reads them.
Presence = Literal["always", "maybe", "never", "race"]


class Moment(NamedTuple):
    """A moment is a point in a run at which values are read."""

    # This is the path condition of the runs that get here.
    condition: int
    # This is the bit set of the nodes that have finished, or have been skipped, by then.
    after: int
    # The moment is inside the bodies of these containers.
    inside: tuple[Node, ...] = ()


class Schedule:
    """`handles_of` gives the handles among which a node chooses, or only `source`."""

    def __init__(
        self, app: App, start: Node, handles_of: Callable[[Node], Sequence[str]]
    ) -> None:
        self._app, self._handles_of = app, handles_of
        self._conditions = PathConditions()
        self._numbers = {id_: number for number, id_ in enumerate(app.nodes)}
        self._incoming: dict[str, list[Edge]] = defaultdict(list)
        self._outgoing: dict[str, list[Edge]] = defaultdict(list)
        for edge in app.edges:
            self._incoming[edge.target].append(edge)
            self._outgoing[edge.source].append(edge)
        self._moments: dict[Node, Moment] = {}
        self._ends: dict[str, Moment] = {}
        self._taken: dict[str, dict[str, int]] = {}
        # By the id of a container, or "" for the app, these are its nodes that can run.
        self.bodies: dict[str, list[Node]] = {}
        self._add_body(start, Moment(ALWAYS, 0))
        self._answered = NEVER
        for node in self.bodies[""]:
            if node.type == "answer":
                self._answered = self._conditions.either(
                    self._answered, self._ran(node)
                )

    @property
    def nodes(self) -> list[Node]:
        """Returns all the nodes that can run, each after those that lead to it."""
        return list(self._moments)

    def can_run(self, node: Node) -> bool:
        return node in self._moments

    def start_of(self, node: Node) -> Moment:
        return self._moments[node]

    def end_of(self, container_id: str) -> Moment:
        """Returns the moment at which a body has finished. The app's own has the id ""."""
        return self._ends[container_id]

    def targets(self, node: Node, handle: str) -> list[Node]:
        """Returns the nodes that can run and that this handle leads to."""
        ids = (e.target for e in self._outgoing[node.id] if self._handle(e) == handle)
        nodes = (self._app.nodes[id_] for id_ in dict.fromkeys(ids))
        return [target for target in nodes if self.can_run(target)]

    def successors(self, container_id: str) -> dict[Node, list[Node]]:
        """Returns the same for all handles together, for each node of a body."""
        body, nodes = self.bodies[container_id], self._app.nodes
        targets = {
            node: [nodes[edge.target] for edge in self._outgoing[node.id]]
            for node in body
        }
        return {
            node: [n for n in following if n in targets and n is not body[0]]
            for node, following in targets.items()
        }

    def presence(self, writer: Node, moment: Moment, handle: str = "") -> Presence:
        """With `handle`, it is about outputs that exist only if that handle was taken."""
        if writer in moment.inside:
            return "always"
        if not self.can_run(writer):
            return "never"
        ran = self._ran(writer, handle)
        if not self._conditions.both(moment.condition, ran):
            return "never"
        if not moment.after & self._bit(writer):
            return "race" if self._runs_beside(writer, moment) else "never"
        is_in_other_body = writer.parent and not any(
            container.id == writer.parent for container in moment.inside
        )
        if is_in_other_body or self._conditions.without(moment.condition, ran):
            return "maybe"
        return "always"

    def one_has_run(self, writers: Iterable[tuple[Node, str]], moment: Moment) -> bool:
        """Says whether one of these nodes has surely run, and taken its handle, by then."""
        left = moment.condition
        for writer, handle in writers:
            if self.presence(writer, moment, handle) in ("always", "maybe"):
                left = self._conditions.without(left, self._ran(writer, handle))
        return not left

    def exclude_each_other(self, nodes: Iterable[Node]) -> bool:
        """Says whether at most one of the nodes runs."""
        earlier = NEVER
        for node in nodes:
            if self._conditions.both(earlier, self._ran(node)):
                return False
            earlier = self._conditions.either(earlier, self._ran(node))
        return True

    def is_answered(self, node: Node, handle: str) -> bool:
        """Says whether an answer node runs, at any time, in each run that takes this handle."""
        return not self._conditions.without(self._ran(node, handle), self._answered)

    def _ran(self, node: Node, handle: str = "") -> int:
        return self._taken[node.id].get(handle, self._moments[node].condition)

    def _runs_beside(self, writer: Node, moment: Moment) -> bool:
        theirs = self._moments[writer]
        # What an iteration's body writes is seen only inside it.
        if any(c.type == "iteration" and c not in moment.inside for c in theirs.inside):
            return False
        # A moment of a node includes that node, so all that follows it has a superset.
        return bool(moment.after & ~theirs.after)

    def _bit(self, node: Node) -> int:
        return 1 << self._numbers[node.id]

    def _handle(self, edge: Edge) -> str:
        """A node that does not branch takes all its edges, whatever their handles."""
        return SOURCE if list(self._taken[edge.source]) == [SOURCE] else edge.handle

    def _add_body(self, start: Node, outer: Moment) -> None:
        """Visits the nodes in topological order, and where that is open in the file's."""
        body = self.bodies[start.parent] = []
        left_after: dict[str, int] = {}
        waiting: dict[str, int] = {}
        ready, everything = [(-1, start.id)], outer.after
        if not start.parent:
            # The paths from the other roots are skipped, and so are not waited for.
            for node in self._app.nodes.values():
                is_root = node.type in ROOT_TYPES and not self._incoming[node.id]
                if is_root and node is not start and not node.parent:
                    heappush(ready, (self._numbers[node.id], node.id))
        while ready:
            node = self._app.nodes[heappop(ready)[1]]
            condition, after = outer.condition, outer.after
            if node is not start:
                condition = NEVER
                for edge in self._incoming[node.id]:
                    taken = self._taken[edge.source].get(self._handle(edge), NEVER)
                    condition = self._conditions.either(condition, taken)
                    after |= left_after[edge.source]
            moment = Moment(condition, after | self._bit(node), outer.inside)
            left_after[node.id] = self._add_node(node, moment)
            everything |= left_after[node.id]
            if condition:
                body.append(node)
            for edge in self._outgoing[node.id]:
                pending = waiting.get(edge.target, len(self._incoming[edge.target])) - 1
                waiting[edge.target] = pending
                if not pending and edge.target != start.id:
                    heappush(ready, (self._numbers[edge.target], edge.target))
        self._ends[start.parent] = outer._replace(after=everything)

    def _add_node(self, node: Node, moment: Moment) -> int:
        """Returns the bit set of the nodes whose outputs can be seen after this one."""
        handles = list(dict.fromkeys(self._handles_of(node)))
        routes = self._conditions.split(moment.condition, len(handles))
        self._taken[node.id] = dict(zip(handles, routes, strict=True))
        if not moment.condition:
            return moment.after
        self._moments[node] = moment
        if node.type in ("iteration", "loop"):
            start = self._app.nodes[node.data["start_node_id"]]
            self._add_body(start, moment._replace(inside=(*moment.inside, node)))
        return self._ends[node.id].after if node.type == "loop" else moment.after
