"""A package as its workflows and its activities know it."""

from functools import cached_property
from hashlib import blake2b

from ...bsp.nodes import Node
from ...errors import CannotRun
from ..package.build_id import build_of
from ..package.loaded import LoadedPackage
from ..package.protocol import shim_of
from ..turn import graph_for
from .activity_inputs import ActivityInputs, needs_of


class Build:
    def __init__(self, workflow: LoadedPackage) -> None:
        if workflow.plugins:
            raise CannotRun(
                "the plugins of an `App` cannot follow a run from worker to worker",
                "use another runtime, or do their work in the nodes' callbacks",
            )
        self.root, self.shim = workflow.root, shim_of(workflow.root)
        self.graph = graph_for(self.root)
        self.id = build_of(workflow, self.graph)
        self.numbers = {node: n for n, node in enumerate(self.graph.working_nodes)}
        # None for a node that runs in the workflow.
        self.needs: dict[Node, ActivityInputs | None] = {
            node: needs_of(node, self.shim) for node in self.numbers
        }

    @cached_property
    def shape(self) -> str:
        """A run's position means the same in each build that has this."""
        nodes = (*self.graph.nodes.values(), *self.graph.working_nodes)
        edges = [(node.name, [one.name for one in node.successors]) for node in nodes]
        return blake2b(repr(edges).encode(), digest_size=8).hexdigest()


# By id: what this process has workers for.
SERVED: dict[str, Build] = {}
