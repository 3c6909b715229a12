"""
Generated workflow: Draft and Critique
Description: Rewrites a draft until a critic scores it well enough, for at most four
rounds.

Written by canvasc. To change it, edit draft_and_critique.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

writer = LlmAgent(
    name="Writer",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Write what the user asks for. Reply with the text alone.

Your last draft, if any:
{draft?}

What to improve in it:
{review.advice?}"""),
    output_key="draft",
)
rt.as_node(writer, context="request")


class Review(BaseModel):
    score: int = Field(ge=1, le=10)
    advice: str = Field(
        max_length=300, description="The one change that would help most"
    )


critic = LlmAgent(
    name="Critic",
    model="gemini-3.5-flash",
    instruction="Score the draft as an answer to: {user_input}",
    output_schema=Review,
    output_key="review",
)
rt.as_node(critic, context="previous")

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={
        "good_enough": rt.Input(
            type="integer", default=8, description="The score to stop at"
        ),
    },
    resets=["draft", "review"],
)

root_agent = rt.GuardedLoopAgent(
    name="Refine",
    max_iterations=4,
    until=lambda state: state["review"]["score"] >= state["good_enough"],
    evaluators=["Critic"],
    sub_agents=[writer, critic],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
