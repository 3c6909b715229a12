"""Which of a canvas's nodes and branches its passing scenarios have been through."""

from ..compiler.cfg.branch_ids import BranchId
from ..compiler.diagram import picture_of
from ..diagram import Picture
from .target import Target
from .tracing import Trace


class Coverage:
    def __init__(self, subject: Target) -> None:
        self.subject = subject
        self.missed_nodes: list[str] = subject.leaves
        self.missed_ways: list[BranchId] = subject.ways

    def add(self, trace: Trace) -> None:
        self.missed_nodes = [
            node for node in self.missed_nodes if node not in trace.nodes
        ]
        self.missed_ways = [way for way in self.missed_ways if way not in trace.ways]

    @property
    def total(self) -> int:
        return len(self.subject.leaves) + len(self.subject.ways)

    @property
    def covered(self) -> int:
        return self.total - len(self.missed_nodes) - len(self.missed_ways)

    def picture(self) -> Picture:
        whole = picture_of(self.subject.analysis)
        whole = whole.with_path(set(self.subject.leaves) - set(self.missed_nodes))
        missed = set(self.missed_ways)
        return whole._replace(
            arrows=[a._replace(is_missed=a.way in missed) for a in whole.arrows]
        )
