"""
Generated workflow: Haiku

Written by canvasc. To change it, edit haiku.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, SequentialAgent

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

muse = LlmAgent(
    name="muse",
    model="gemini-3.5-flash",
    instruction="Name one vivid image.",
    output_key="image",
)
rt.as_node(muse)

poet = LlmAgent(
    name="poet",
    model="gemini-3.5-flash",
    instruction="Write a haiku on {image}.",
)
rt.as_node(poet, gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(resets=["image"])

root_agent = SequentialAgent(
    name="main",
    sub_agents=[muse, poet],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
