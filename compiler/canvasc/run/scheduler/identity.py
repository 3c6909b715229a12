"""What an agent is made of, to tell whether it has changed since a run was stored."""

from dataclasses import dataclass
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.models import BaseLlm
from google.adk.tools.base_tool import BaseTool
from google.adk.workflow import Workflow
from pydantic import BaseModel

from ..package.agents import agents_used_by
from ..package.protocol import options_of

# These are nodes of their own, for an agent that the scheduler takes apart.
_PARTS = {"sub_agents", "before_agent_callback", "after_agent_callback"}
_EXPRESSIONS = ("when", "until", "repeat_while", "over", "inputs", "output")


@dataclass(frozen=True, slots=True)
class AgentIdentity:
    agent: BaseAgent
    is_whole: bool

    @property
    def fingerprint_version(self) -> int:
        agents = agents_used_by(self.agent) if self.is_whole else [self.agent]
        return max(map(_fingerprint_version, agents))

    @property
    def canvasc_identity(self) -> object:
        # These depend on the nodes after it and around it, which have not finished.
        given = self.agent.model_fields_set - {"parent_agent", "gives_reply"}
        if hasattr(self.agent, "canvasc_fingerprint_version"):
            given -= {"watched_by"}
        # The shim's own only names the tool that failed.
        if is_shims(getattr(self.agent, "on_tool_error_callback", None)):
            given -= {"on_tool_error_callback"}
        names = sorted(given if self.is_whole else given - _PARTS)
        fields = [(name, _essence(getattr(self.agent, name))) for name in names]
        if options := options_of(self.agent):
            fields.append(("options", _essence(options.canvasc_identity)))
        return type(self.agent), fields


def _fingerprint_version(agent: BaseAgent) -> int:
    """Version 1 of an expression is written another way where a key may be unset."""
    is_ours = "._shim." in type(agent).__module__
    has_expression = is_ours and any(getattr(agent, n, None) for n in _EXPRESSIONS)
    is_choice = hasattr(agent, "choose") or hasattr(agent, "router")
    usual = 2 if has_expression or is_choice else 1
    return getattr(agent, "canvasc_fingerprint_version", usual)


def is_shims(callbacks: object) -> bool:
    modules = (
        (getattr(f, "__module__", None) or "" for f in callbacks)
        if isinstance(callbacks, list)
        else [""]
    )
    return all("._shim." in module for module in modules)


def _essence(value: Any) -> object:
    if isinstance(value, list):
        return list(map(_essence, value))
    if isinstance(value, BaseAgent):
        return AgentIdentity(value, is_whole=True)
    if isinstance(value, Workflow) and value.graph:
        edges = [(e.from_node.name, e.route, e.to_node.name) for e in value.graph.edges]
        return edges, _essence(value.graph.nodes)
    if isinstance(value, BaseLlm):
        # Not its address or its key: a run may well be resumed with new ones.
        return value.model
    if isinstance(value, BaseTool):
        return (
            value.name,
            getattr(value, "canvasc_identity", getattr(value, "func", None)),
            _essence(getattr(value, "agent", None)),
        )
    return (
        value.model_dump(exclude_none=True) if isinstance(value, BaseModel) else value
    )
