"""Finds where the user's Python may leave a loop or the workflow, unseen on the canvas."""

from ..canvas.model import Node
from ..cfg.regions import Choice, Leaf, Region, exit_scope
from ..nodes.llm import LlmConfig
from ..syntax.tools import tools_of


def possible_exit(region: Region) -> str | None:
    """Returns what the region's own node may leave: "loop", "workflow" or nothing.

    Any router may answer END, and any agent, tool or callback may escalate.
    """
    if isinstance(region, Choice):
        return "workflow" if region.branching.form == "router" else None
    if not isinstance(region, Leaf):
        return None
    if region.in_loop and _can_escalate(region.node):
        return "loop"
    return exit_scope(region)


def has_agent_callbacks(node: Node) -> bool:
    callbacks = node.config.callbacks if isinstance(node.config, LlmConfig) else None
    return bool(callbacks and (callbacks.before_agent or callbacks.after_agent))


def _can_escalate(node: Node) -> bool:
    if isinstance(node.config, LlmConfig):
        has_functions = any(tool.kind == "function" for tool in tools_of(node))
        return has_functions or bool(node.config.callbacks)
    return node.spec.effect == "agent"
