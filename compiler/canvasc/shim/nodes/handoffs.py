"""Carries out a model's handoff to another node.

The model is given ADK's own tool, but the transfer is made by the node after it. So a
sub-agent may be any node, on either target.
"""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from itertools import takewhile
from typing import Any, ClassVar

from google.adk.agents import Context, InvocationContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool

from ..adk_compat.tools import transfer_instruction
from ..core.agent_tree import Role
from ..core.errors import Unusable, node_id
from ..core.events import Events, latest_first, notes_on
from .branching import take_branch
from .node_agent import NodeAgent


class HandoffTool(TransferToAgentTool):
    """This is the model's tool for a handoff. `targets` has each target's description.

    They are its `children`, then any `parent` that it hands back to, then its siblings,
    which are listed in `siblings` too if there is no parent.
    With `max_handoffs`, its family may hand off only so often in a turn.
    """

    def __init__(
        self,
        targets: Mapping[str, str],
        parent: str = "",
        max_handoffs: int = 0,
        siblings: Sequence[str] = (),
    ) -> None:
        super().__init__(agent_names=list(targets))
        self._targets = self.canvasc_identity = targets
        self.children = list(takewhile(lambda n: n not in (parent, *siblings), targets))
        self._max_handoffs = max_handoffs
        self._instruction = transfer_instruction(self.name, targets, parent)

    def target_named(self, name: str) -> str | None:
        """Returns the target's name. The id of its node will do as well as that."""
        if name in self._targets:
            return name
        return next(
            (target for target in self._targets if node_id(target) == name), None
        )

    def check_count(self, ctx: InvocationContext, family: str | None) -> None:
        """Fails if the family has used up its handoffs for this turn."""
        done = sum(
            "transfer" in notes and notes.get("family") == family
            for notes in map(notes_on, latest_first(ctx))
        )
        if 0 < self._max_handoffs <= done:
            raise Unusable(
                f"the conversation has been handed off {done} times in this turn "
                "(maxVisits), and nobody has answered"
            )

    async def process_llm_request(
        self, *, tool_context: Context, llm_request: LlmRequest
    ) -> None:
        llm_request.append_instructions([self._instruction])
        await super().process_llm_request(
            tool_context=tool_context, llm_request=llm_request
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: Context) -> Any:
        if not (name := self.target_named(str(args.get("agent_name")))):
            return {"error": f"`agent_name` must be one of: {', '.join(self._targets)}"}
        tool_context.actions.transfer_to_agent = name
        return None


class Dispatcher(NodeAgent):
    """Runs the sub-agent whose name `target` gives, if any. In a Workflow, that is a route."""

    canvasc_role: ClassVar[Role] = Role.HANDOFF

    # Models know `sub_agents` by these names. In a Workflow, they are the routes.
    names: Sequence[str] = ()

    def target(self, ctx: InvocationContext) -> str | None:
        raise NotImplementedError

    def chosen(self, ctx: InvocationContext) -> str | None:
        name = self.target(ctx)
        if self.names and name not in self.names:
            return None
        if name and self.sub_agents:
            return self.sub_agents[self.names.index(name)].name
        return name

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        chosen = self.chosen(ctx)
        if not (chosen or self.sub_agents):
            chosen = "on"
        async with aclosing(take_branch(self, chosen, ctx)) as events:
            async for event in events:
                yield event


class Handoff(Dispatcher):
    """Follows the agent `after`, and goes where that has just handed off to."""

    after: str

    def target(self, ctx: InvocationContext) -> str | None:
        for event in latest_first(ctx):
            notes = notes_on(event)
            if event.author == self.name or notes.get("discards") == self.after:
                break
            if event.author == self.after and "ends_run" in notes:
                return notes.get("handoff")
        return None
