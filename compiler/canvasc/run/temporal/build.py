"""A build is a package's graph, as the client, the workflow and the workers all know it.

Its id names the task queue, so a run meets only workers that have the same code.
"""

from functools import cached_property
from hashlib import blake2b

from ...bsp.nodes import Node
from ...errors import CannotRun
from ..package.build_id import build_of
from ..package.loaded import LoadedPackage
from ..turn import graph_for
from .activity_inputs import ActivityInputs, activity_inputs_of


class Build:
    def __init__(self, package: LoadedPackage) -> None:
        if package.plugins:
            raise CannotRun(
                "the plugins of an `App` cannot follow a run from worker to worker",
                "use another runtime, or do their work in the nodes' callbacks",
            )
        self.root, self.shim = package.root, package.shim
        self.graph = graph_for(self.root)
        self.id = build_of(package, self.graph)
        self.numbers = {node: n for n, node in enumerate(self.graph.working_nodes)}
        # The value is None for a node that runs in the workflow, and not as an activity.
        self.activity_inputs: dict[Node, ActivityInputs | None] = {
            node: activity_inputs_of(node, self.shim) for node in self.numbers
        }

    @cached_property
    def shape(self) -> str:
        """A hash of the edges. A checkpoint is valid in any build that has the same."""
        nodes = (*self.graph.nodes.values(), *self.graph.working_nodes)
        edges = [(node.name, [to.name for to in node.successors]) for node in nodes]
        return blake2b(repr(edges).encode(), digest_size=8).hexdigest()


# This has the builds that the process has workers for, by id.
SERVED: dict[str, Build] = {}
