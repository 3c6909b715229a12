"""
Generated workflow: Shortener
Description: Shortens a text for as long as it is too long, and makes do with a headline if that fails.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, SequentialAgent

from . import _shim as rt

take = rt.SetAgent(
    name="take",
    values={"text": rt.Template("{user_input}")},
)

shortener = LlmAgent(
    name="Shortener",
    model="gemini-3.5-flash",
    instruction=rt.Template("Say this in at most {limit} characters."),
    output_key="text",
)
rt.as_node(shortener, message=rt.Template("{text}"))

shrink = rt.GuardedLoopAgent(
    name="shrink",
    max_iterations=3,
    repeat_while=lambda state: len(state["text"]) > state["limit"],
    sub_agents=[shortener],
)

keep = rt.NoopAgent(
    name="keep",
)

headliner = LlmAgent(
    name="Headliner",
    model="gemini-3.5-flash",
    instruction="Write a headline of a few words for this.",
    output_key="text",
)
rt.as_node(headliner, message=rt.Template("{text}"), gives_reply=True)


class Fits(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: rt.State) -> str | None:
        if len(state["text"]) <= state["limit"]:
            return "keep"
        return "Headliner"

    def _run_async_impl(self, ctx: InvocationContext) -> rt.Events:
        return rt.run_chosen(self, ctx)


fits = Fits(
    name="fits",
    sub_agents=[keep, headliner],
)

workflow_turn = rt.Turn(
    inputs={
        "limit": rt.Input(
            type="integer", default=280, description="The most characters"
        ),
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
rt.as_root(root_agent)
