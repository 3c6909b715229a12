"""
Generated workflow: Draft and Critique
Description: Rewrites a draft until a critic scores it well enough, for at most four
rounds.

Written by canvasc. To change it, edit draft_and_critique.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A run of this subflow begins by checking its inputs.
turn = rt.Turn(
    inputs={
        "good_enough": rt.Input(
            type="integer", default=8, description="The score to stop at"
        ),
    },
)

# Every path starts here, so that the Workflow has one first node.
draft_and_critique_begin = rt.Gate(
    name="Draft_and_Critique_begin", before_agent_callback=turn.begin
)

refine = rt.LoopGate(
    name="Refine",
    until=lambda state: state["review"]["score"] >= state["good_enough"],
    max_iterations=4,
)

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

# These nodes only decide when the loop ends, so their replies are not its output.
refine_done = rt.Mark(name="Refine_done", evaluators=["Critic"])

# Every path ends here, where the output is returned to the caller.
draft_and_critique_finish = rt.Return(name="Draft_and_Critique_finish")

root_agent = Workflow(
    name="Draft_and_Critique",
    edges=[
        (START, draft_and_critique_begin, refine),
        (refine, {"again": writer, "done": refine_done}),
        (writer, critic, refine),
        (refine_done, draft_and_critique_finish),
    ],
)
