"""What the user's Python may do that the canvas does not say."""

from ..canvas.model import Node
from ..cfg.regions import Choice, Leaf, Region, exit_scope
from ..nodes.llm import LlmConfig
from ..syntax.tools import tools_of


def own_exit(place: Region) -> str | None:
    """Any router may answer END, and any agent, tool or callback may escalate."""
    if isinstance(place, Choice):
        return "workflow" if place.branching.form == "router" else None
    if not isinstance(place, Leaf):
        return None
    return (
        "loop" if place.in_loop and _is_given_actions(place.node) else exit_scope(place)
    )


def has_agent_callbacks(node: Node) -> bool:
    callbacks = node.config.callbacks if isinstance(node.config, LlmConfig) else None
    return bool(callbacks and (callbacks.before_agent or callbacks.after_agent))


def _is_given_actions(node: Node) -> bool:
    if isinstance(config := node.config, LlmConfig):
        return bool(config.callbacks) or any(
            t.kind == "function" for t in tools_of(node)
        )
    return node.spec.effect == "agent"
