"""
Generated workflow: Shortener
Description: Shortens a text for as long as it is too long, and makes do with a headline
if that fails.

Written by canvasc. To change it, edit shortener.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, SequentialAgent

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

take = rt.SetAgent(name="take", values={"text": rt.Template("{user_input}")})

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

keep = rt.NoopAgent(name="keep")

headliner = LlmAgent(
    name="Headliner",
    model="gemini-3.5-flash",
    instruction="Write a headline of a few words for this.",
    output_key="text",
)
rt.as_node(headliner, message=rt.Template("{text}"), gives_reply=True)


@rt.router("fits", sub_agents=[keep, headliner])
def fits(state: rt.State) -> str:
    return "keep" if len(state["text"]) <= state["limit"] else "Headliner"


# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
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
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
