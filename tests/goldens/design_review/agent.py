"""
Generated workflow: Design Review
Description: Two engineers argue over a design. The chair calls in a security expert if need be.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

from ._shim.core.events import Events
from ._shim.core.state import State
from ._shim.core.template import Template
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node
from ._shim.nodes.branching import take_route
from ._shim.workflow.gates import Gate, Rounds
from ._shim.workflow.rooms import IfPresent, Members, Minutes, Say
from ._shim.workflow.root_workflow import as_root_workflow

workflow_turn = Turn(
    resets=["discussion", "ruling"],
)

begin = Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

review_opens = Members(
    name="Review_opens",
    remove=["expert"],
)

review_announcement = Say(
    name="Review_announcement",
    message=Template(
        "We are reviewing the design above. Keep each turn under 100 words."
    ),
)

review_rounds = Rounds(
    name="Review_rounds",
    until=lambda state: state["ruling"]["is_settled"],
    max_iterations=3,
)

advocate = LlmAgent(
    name="Advocate",
    model="gemini-3.5-flash",
    instruction="Defend the design, and concede what you must.",
)
as_node(advocate)

skeptic = LlmAgent(
    name="Skeptic",
    model="gemini-3.5-flash",
    instruction="Name the design's worst flaw that has not been answered.",
)
as_node(skeptic)


class ChairOutput(BaseModel):
    is_settled: bool
    security_question: str = Field(description="Complete in itself, or empty")


chair = LlmAgent(
    name="Chair",
    model="gemini-3.5-flash",
    instruction=(
        "Say whether the review is settled, and put any open question of security."
    ),
    output_schema=ChairOutput,
    output_key="ruling",
)
as_node(chair)


class IsRisky(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: State) -> str | None:
        if len(state["ruling"]["security_question"]) > 0:
            return "true"
        return "false"

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return take_route(self, ctx)


is_risky = IsRisky(
    name="IsRisky",
)

invite = Members(
    name="invite",
    add=["expert"],
)

ask = Say(
    name="ask",
    message=Template(
        "A security expert has joined, to answer this: {ruling.security_question}"
    ),
)

dismiss = Members(
    name="dismiss",
    remove=["expert"],
)

security_expert_present = IfPresent(
    name="SecurityExpert_present",
)

security_expert = LlmAgent(
    name="SecurityExpert",
    model="gemini-3.5-flash",
    instruction="Answer the question of security that was put last.",
)
as_node(security_expert)

review = Minutes(
    name="Review",
    room="Review_opens",
    speakers={"Review_announcement": "Review"},
    output_key="discussion",
)

secretary = LlmAgent(
    name="Secretary",
    model="gemini-3.5-flash",
    instruction=Template("Write a decision record from this discussion: {discussion}"),
)
as_node(secretary, context="request", gives_reply=True)

finish = Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Design_Review",
    edges=[
        (START, begin, review_opens, review_announcement),
        (review_announcement, review_rounds),
        (review_rounds, {"again": advocate, "done": review}),
        (advocate, skeptic, chair, is_risky, {"true": invite, "false": dismiss}),
        (invite, ask, security_expert_present),
        (dismiss, security_expert_present),
        (
            security_expert_present,
            {"present": security_expert, "absent": review_rounds},
        ),
        (security_expert, review_rounds),
        (review, secretary, finish),
    ],
)
as_root_workflow(root_agent)
