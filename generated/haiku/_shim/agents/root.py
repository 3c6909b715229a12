"""Prepares the root agent of a package that is built for the target `agents`."""

from typing import ClassVar

from google.adk.agents import BaseAgent, InvocationContext

from ..adk_compat import schema_assumed_by_agent_tool
from ..core.agent_tree import Role
from ..core.events import Events
from ..core.visibility import announcers


def as_root(agent: BaseAgent) -> None:
    """Lets the agent announce the workflow's output, and be another agent's tool."""
    announcers.add(agent.name)
    if schema_assumed_by_agent_tool(agent) and not _always_ends_on_its_reply(agent):
        marker = _EndOfTree(name=f"{agent.name}__end")
        marker.parent_agent = agent
        agent.sub_agents.append(marker)


class _EndOfTree(BaseAgent):
    """Keeps AgentTool from holding the output to an evaluator's schema."""

    canvasc_role: ClassVar[Role] = Role.MARKER

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return
        yield


def _always_ends_on_its_reply(agent: BaseAgent) -> bool:
    if type(agent).__name__ == "SequentialAgent":
        return _always_ends_on_its_reply(agent.sub_agents[-1])
    options = getattr(agent, "canvasc_options", None)
    return bool(options.gives_reply) if options else not agent.sub_agents
