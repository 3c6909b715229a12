"""Lets a Workflow have hundreds of nodes.

ADK checks a Workflow's edges by recursion, with one level for each node of a path.
"""

import sys


def raise_recursion_limit(nodes: int) -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), nodes + 1000))
