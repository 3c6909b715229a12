"""
Generated workflow: Handbook Helper
Description: Answers from a handbook that it searches, and remembers what the user has
said before.

Written by canvasc. To change it, edit handbook_helper.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.tools.load_memory_tool import load_memory_tool
from google.adk.tools.preload_memory_tool import preload_memory_tool

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import handbook

handbook_knowledge = rt.Documents("handbook", folder="knowledge/handbook")

helper = LlmAgent(
    name="Helper",
    model="gemini-3.5-flash",
    instruction=(
        "Answer from the handbook, and name the section. Use what you remember of the "
        "user."
    ),
    tools=[preload_memory_tool, load_memory_tool, rt.KnowledgeTool(handbook_knowledge)],
    after_agent_callback=[handbook.remember],
)
rt.as_node(helper, context="request", gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn()

root_agent = SequentialAgent(
    name="Handbook_Helper",
    sub_agents=[helper],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
