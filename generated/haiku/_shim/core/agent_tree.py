"""Walks a tree of agents, and names the roles that the shim's agents have in it."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum, auto

from google.adk.agents import BaseAgent
from google.adk.workflow import BaseNode, Workflow


class Role(StrEnum):
    """Tells canvasc's runtimes what an agent is, since each package has its own classes.

    Members are strings, so they equal those of any other copy of this module.
    """

    # These are ADK's own containers.
    SEQUENCE = auto()
    PARALLEL = auto()
    LOOP = auto()
    # These are the shim's containers, and the nodes that choose a branch.
    EXITABLE_SEQUENCE = auto()
    GUARDED_LOOP = auto()
    HANDOFF_LOOP = auto()
    CONDITION = auto()
    ROUTER = auto()
    HANDOFF = auto()
    # These wrap one agent, or run a Workflow.
    ATTEMPTS = auto()
    OWN_AGENT = auto()
    NESTED = auto()
    # These are leaves that the user has drawn.
    STEP = auto()
    LEAF = auto()
    HUMAN = auto()
    EXIT = auto()
    NOOP = auto()
    # The compiler adds these.
    GATE = auto()
    CATCH = auto()
    HANDOFF_CHECK = auto()
    HUB_TRANSCRIPT = auto()
    HELPER = auto()
    MARKER = auto()


def children_of(node: BaseNode) -> Sequence[BaseNode]:
    """Returns an agent's sub-agents, or a Workflow's nodes without its START."""
    if isinstance(node, Workflow):
        return node.graph.nodes[1:] if node.graph else ()
    return getattr(node, "sub_agents", ())


def walk(
    root: BaseNode, children: Callable[[BaseNode], Sequence[BaseNode]] = children_of
) -> Iterator[BaseAgent]:
    """Yields the root and each agent beneath it once, depth first and in order."""
    stack, seen = [root], set()
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            stack += reversed(children(node))
            if isinstance(node, BaseAgent):
                yield node
