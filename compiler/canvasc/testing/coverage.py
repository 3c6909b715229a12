"""Counts the nodes and branches of a canvas that its passing scenarios have been through."""

from ..compiler.diagram import picture_of
from ..diagram import Picture
from .target import Target
from .tracing import Trace


class Coverage:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.missed_nodes, self.missed_branches = target.leaves, target.branches

    def add(self, trace: Trace) -> None:
        self.missed_nodes = [
            node for node in self.missed_nodes if node not in trace.nodes
        ]
        self.missed_branches = [
            branch for branch in self.missed_branches if branch not in trace.branches
        ]

    @property
    def total(self) -> int:
        return len(self.target.leaves) + len(self.target.branches)

    @property
    def covered(self) -> int:
        return self.total - len(self.missed_nodes) - len(self.missed_branches)

    def picture(self) -> Picture:
        """Returns the canvas's diagram, with what was never taken marked."""
        reached = set(self.target.leaves) - set(self.missed_nodes)
        picture = picture_of(self.target.analysis).with_path(reached)
        missed = set(self.missed_branches)
        arrows = [a._replace(is_missed=a.way in missed) for a in picture.arrows]
        return picture._replace(arrows=arrows)
