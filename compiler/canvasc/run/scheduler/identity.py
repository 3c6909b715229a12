"""Says what an agent is made of, so that a resumed run can tell whether it has changed.

`bsp.fingerprints` hashes this description. It has all that the agent's result depends on,
and leaves out what changes with other nodes or with where the workflow runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.models import BaseLlm
from google.adk.tools.base_tool import BaseTool
from google.adk.workflow import Workflow
from pydantic import BaseModel

from ..package.agents import agents_used_by
from ..package.protocol import options_of

# When the scheduler takes an agent apart, each of these becomes a node of its own.
_PARTS = {"sub_agents", "before_agent_callback", "after_agent_callback"}


@dataclass(frozen=True, slots=True)
class AgentIdentity:
    agent: BaseAgent
    # It is true if the agent runs as one step, with its children and its callbacks.
    is_whole: bool

    @property
    def fingerprint_version(self) -> int:
        """It is 1 where canvasc 0.1.0 took the same fingerprint: see `run.migration`."""
        agents = agents_used_by(self.agent) if self.is_whole else [self.agent]
        return 2 if any(map(is_from_current_shim, agents)) else 1

    @property
    def canvasc_identity(self) -> object:
        fields = [(name, essence_of(value)) for name, value in self.fields().items()]
        if options := options_of(self.agent):
            fields.append(("options", essence_of(options.canvasc_identity)))
        return type(self.agent), fields

    def fields(self) -> dict[str, Any]:
        """Returns the fields that the agent was given and that matter, sorted by name."""
        names = self.agent.model_fields_set - {"parent_agent"}
        if is_from_current_shim(self.agent):
            # These depend on the nodes after it and around it, which have not finished.
            names -= {"gives_reply", "watched_by"}
        # The shim's own callback only names the tool that has failed.
        if is_shims(getattr(self.agent, "on_tool_error_callback", None)):
            names -= {"on_tool_error_callback"}
        if not self.is_whole:
            names -= _PARTS
        return {name: getattr(self.agent, name) for name in sorted(names)}


def is_from_current_shim(agent: BaseAgent) -> bool:
    """The shim of canvasc 0.1.0 was one flat folder, and today's has subpackages."""
    return "." in type(agent).__module__.partition("._shim.")[2]


def is_shims(callbacks: object) -> bool:
    """Returns whether this is a list of callbacks that are all the shim's own."""
    if not isinstance(callbacks, list):
        return False
    modules = (getattr(callback, "__module__", None) or "" for callback in callbacks)
    return all("._shim." in module for module in modules)


def _whole(agent: BaseAgent) -> object:
    return AgentIdentity(agent, is_whole=True)


def essence_of(value: Any, describe: Callable[[BaseAgent], object] = _whole) -> object:
    """Returns what matters of a field's value. `describe` does that for an agent in it."""
    if isinstance(value, list):
        return [essence_of(item, describe) for item in value]
    if isinstance(value, BaseAgent):
        return describe(value)
    if isinstance(value, Workflow) and value.graph:
        edges = [
            (edge.from_node.name, edge.route, edge.to_node.name)
            for edge in value.graph.edges
        ]
        return edges, essence_of(value.graph.nodes, describe)
    if isinstance(value, BaseLlm):
        # Its address and its key are left out, as a run may be resumed with new ones.
        return value.model
    if isinstance(value, BaseTool):
        own = getattr(value, "canvasc_identity", getattr(value, "func", None))
        return value.name, own, essence_of(getattr(value, "agent", None), describe)
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    return value
