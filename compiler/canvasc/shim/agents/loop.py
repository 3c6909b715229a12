"""A loop with conditions, for the target `agents`.

ADK's LoopAgent has none, and an exit from it leaves every loop around it too.
"""

from collections.abc import Sequence
from contextlib import aclosing
from itertools import count
from typing import ClassVar

from google.adk.agents import InvocationContext, LlmAgent, LoopAgent
from google.adk.events import Event

from ..core.agent_tree import Role, walk
from ..core.errors import blamed_on
from ..core.events import Events, add_notes, new_event
from ..core.isolation import isolated
from ..core.state import State
from ..nodes.exits import is_exit
from ..nodes.loop_rule import LoopRule


class GuardedLoopAgent(LoopAgent, LoopRule):
    """Runs its children in rounds, for as long as its `LoopRule` wants another."""

    canvasc_role: ClassVar[Role] = Role.GUARDED_LOOP

    # These children only decide whether to go on, so their replies are not the output.
    evaluators: Sequence[str] = ()

    async def _run_async_impl(self, ctx: InvocationContext) -> Events:
        exited = False
        for rounds_done in count():
            with blamed_on(self.name):
                if exited or not self.wants_round(
                    rounds_done, State(isolated(ctx).session.state)
                ):
                    break
            for child in self.sub_agents:
                async with aclosing(child.run_async(ctx)) as events:
                    async for event in events:
                        exited = exited or is_exit(event)
                        yield self.confined(event, State(ctx.session.state))
                if exited:
                    break
        if self.evaluators:
            yield self.closing_event(ctx)

    def closing_event(self, ctx: InvocationContext) -> Event:
        """Returns the event that tells the transcript which agents are evaluators."""
        children = (child for child in self.sub_agents if child.name in self.evaluators)
        names = [agent.name for child in children for agent in walk(child)]
        return new_event(ctx, self.name, notes={"judges": names})

    def confined(self, event: Event, state: State) -> Event:
        """Keeps an exit from reaching the loops around this one."""
        if not event.actions.escalate:
            return event
        actions = event.actions.model_copy(update={"escalate": None})
        event = event.model_copy(update={"actions": actions})
        # A model that calls exit_loop says nothing, so its earlier work stands.
        author = self.find_agent(event.author)
        key = author.output_key if isinstance(author, LlmAgent) else None
        if key and key in state:
            add_notes(event, {"output": state[key]})
        return event
