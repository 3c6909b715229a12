"""
Generated workflow: Shortener
Description: Shortens a text for as long as it is too long, and makes do with a headline if that fails.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, SequentialAgent

from ._shim.agents.loop import GuardedLoopAgent
from ._shim.agents.root import as_root
from ._shim.core.events import Events
from ._shim.core.inputs import Input
from ._shim.core.state import State
from ._shim.core.template import Template
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node
from ._shim.nodes.assign import SetAgent
from ._shim.nodes.branching import run_chosen
from ._shim.nodes.noop import NoopAgent

take = SetAgent(
    name="take",
    values={"text": Template("{user_input}")},
)

shortener = LlmAgent(
    name="Shortener",
    model="gemini-3.5-flash",
    instruction=Template("Say this in at most {limit} characters."),
    output_key="text",
)
as_node(shortener, message=Template("{text}"))

shrink = GuardedLoopAgent(
    name="shrink",
    max_iterations=3,
    repeat_while=lambda state: len(state["text"]) > state["limit"],
    sub_agents=[shortener],
)

keep = NoopAgent(
    name="keep",
)

headliner = LlmAgent(
    name="Headliner",
    model="gemini-3.5-flash",
    instruction="Write a headline of a few words for this.",
    output_key="text",
)
as_node(headliner, message=Template("{text}"), gives_reply=True)


class Fits(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: State) -> str | None:
        if len(state["text"]) <= state["limit"]:
            return "keep"
        return "Headliner"

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return run_chosen(self, ctx)


fits = Fits(
    name="fits",
    sub_agents=[keep, headliner],
)

workflow_turn = Turn(
    inputs={
        "limit": Input(type="integer", default=280, description="The most characters"),
    },
    resets=["text"],
    output=lambda state: state["text"],
)

root_agent = SequentialAgent(
    name="main",
    sub_agents=[take, shrink, fits],
    before_agent_callback=workflow_turn.begin,
    after_agent_callback=workflow_turn.end,
)
as_root(root_agent)
