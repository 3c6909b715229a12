"""Carries out a `parallel` node's `maxConcurrency` inside a flat Workflow.

A branch has a slot while one of its nodes runs. The ready node that comes first on the
canvas starts first, so a branch keeps its slot until it ends or waits for a person.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from typing import ClassVar, NamedTuple

from google.adk.workflow import BaseNode, Workflow

from ..adk_compat import become
from ..adk_compat.scheduling import HoldingWorkflow
from .positions import Numbers, positions

_numbers = count()


class Branch(NamedTuple):
    """This is the branch `number` of a `parallel` node that runs `limit` of them at once."""

    # This tells the parallel node from the others in the package.
    parallel: int
    number: int
    limit: int


class LimitedWorkflow(HoldingWorkflow):
    # This has the branches around each node of the package, innermost first, by its name.
    branches_around: ClassVar[dict[str, list[Branch]]] = defaultdict(list)

    def priority_of(self, name: str) -> Numbers:
        return positions()[name].at

    def may_start(self, name: str, running: Iterable[str]) -> bool:
        busy = {branch for other in running for branch in self.branches_around[other]}
        for branch in self.branches_around[name]:
            beside = [other for other in busy if other.parallel == branch.parallel]
            if branch not in busy and len(beside) >= branch.limit:
                return False
        return True


def limit_branches(
    workflow: Workflow, max_concurrency: int, branches: Sequence[Sequence[BaseNode]]
) -> None:
    """Lets only so many of these branches run at once. Each is given with all its nodes."""
    if not isinstance(workflow, LimitedWorkflow):
        become(workflow, _with_limits(type(workflow)))
    parallel = next(_numbers)
    for number, nodes in enumerate(branches):
        for node in nodes:
            branch = Branch(parallel, number, max_concurrency)
            LimitedWorkflow.branches_around[node.name].append(branch)


@cache
def _with_limits(base: type[Workflow]) -> type[Workflow]:
    return type(base.__name__, (LimitedWorkflow, base), {"__module__": __name__})
