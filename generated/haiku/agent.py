"""
Generated workflow: Haiku

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, SequentialAgent

from ._shim.agents.root import as_root
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node

muse = LlmAgent(
    name="muse",
    model="gemini-3.5-flash",
    instruction="Name one vivid image.",
    output_key="image",
)
as_node(muse)

poet = LlmAgent(
    name="poet",
    model="gemini-3.5-flash",
    instruction="Write a haiku on {image}.",
)
as_node(poet, gives_reply=True)

workflow_turn = Turn(
    resets=["image"],
)

root_agent = SequentialAgent(
    name="main",
    sub_agents=[muse, poet],
    before_agent_callback=workflow_turn.begin,
    after_agent_callback=workflow_turn.end,
)
as_root(root_agent)
