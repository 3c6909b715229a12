"""
Generated workflow: Judge
Description: Scores a reply to a customer from 1 to 5, for `canvasc eval`. Its message
is that reply.

Written by canvasc. To change it, edit judge.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.genai.types import GenerateContentConfig
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt


class JudgeOutput(BaseModel):
    reason: str = Field(max_length=200)
    score: int = Field(ge=1, le=5)


# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={"message": rt.Input(type="string", description="What the customer wrote.")},
    resets=["verdict"],
)

root_agent = LlmAgent(
    name="judge",
    model="gemini-3.5-flash",
    instruction="""\
A customer wrote: {message}

You are shown our reply. Give a short reason, and then score it from 1 to 5. It \
gets 5 if it is polite, names the customer's problem and a team that can solve it, \
and promises nothing else.""",
    generate_content_config=GenerateContentConfig(temperature=0.0),
    output_schema=JudgeOutput,
    output_key="verdict",
    before_agent_callback=turn.begin,
)
rt.as_node(root_agent, gives_reply=True)
