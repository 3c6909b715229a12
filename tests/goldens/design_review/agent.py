"""
Generated workflow: Design Review
Description: Two engineers argue over a design. The chair calls in a security expert if
need be.

Written by canvasc. To change it, edit design_review.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(resets=["discussion", "ruling"])

# The hub opens here. Only its members see what is said in it from now on.
review_opens = rt.Membership(name="Review_opens", remove=["expert"])

# The hub's announcement is made once, before its first round.
review_announcement = rt.Broadcast(
    name="Review_announcement",
    message=rt.Template(
        "We are reviewing the design above. Keep each turn under 100 words."
    ),
)

# The hub's members speak in rounds, and this starts each or ends them.
review_rounds = rt.LoopGate(
    name="Review_rounds",
    until=lambda state: state["ruling"]["is_settled"],
    max_iterations=3,
)

advocate = LlmAgent(
    name="Advocate",
    model="gemini-3.5-flash",
    instruction="Defend the design, and concede what you must.",
)
rt.as_node(advocate)

skeptic = LlmAgent(
    name="Skeptic",
    model="gemini-3.5-flash",
    instruction="Name the design's worst flaw that has not been answered.",
)
rt.as_node(skeptic)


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
rt.as_node(chair)


@rt.router("IsRisky")
def is_risky(state: rt.State) -> str:
    return "true" if len(state["ruling"]["security_question"]) > 0 else "false"


invite = rt.Membership(name="invite", add=["expert"])

ask = rt.Broadcast(
    name="ask",
    message=rt.Template(
        "A security expert has joined, to answer this: {ruling.security_question}"
    ),
)

dismiss = rt.Membership(name="dismiss", remove=["expert"])

# The next member can leave the hub, and is skipped while it is absent.
security_expert_present = rt.IfPresent(name="SecurityExpert_present")

security_expert = LlmAgent(
    name="SecurityExpert",
    model="gemini-3.5-flash",
    instruction="Answer the question of security that was put last.",
)
rt.as_node(security_expert)

review = rt.HubTranscript(
    name="Review",
    scope="Review_opens",
    speakers={"Review_announcement": "Review"},
    output_key="discussion",
)

secretary = LlmAgent(
    name="Secretary",
    model="gemini-3.5-flash",
    instruction=rt.Template(
        "Write a decision record from this discussion: {discussion}"
    ),
)
rt.as_node(secretary, context="request", gives_reply=True)

root_agent = Workflow(
    name="Design_Review",
    edges=[
        (START, begin, review_opens, review_announcement, review_rounds),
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
rt.as_root_workflow(root_agent)
