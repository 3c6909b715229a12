"""A Pregel-style scheduler for graphs of Python functions. It does not import ADK."""

from .compiled import CompiledGraph, Result, RunFailed
from .graph import END, START, Graph
from .journal import StoreError
from .nodes import GraphError, Question
from .progress import NodeFailed, NodeFinished, NodeStarted, NodeWaiting, Progress, Text
from .store import Store
from .usage import Usage

__all__ = [
    "END",
    "START",
    "CompiledGraph",
    "Graph",
    "GraphError",
    "NodeFailed",
    "NodeFinished",
    "NodeStarted",
    "NodeWaiting",
    "Progress",
    "Question",
    "Result",
    "RunFailed",
    "Store",
    "StoreError",
    "Text",
    "Usage",
]
