"""ADK checks a Workflow's edges by recursion, one level for each node of a path."""

import sys


def make_room_for(nodes: int) -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), nodes + 1000))
