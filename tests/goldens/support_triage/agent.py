"""
Generated workflow: Support Triage
Description: Sorts a customer's message, has the right specialist answer it, and flags
urgent ones.

Written by canvasc. To change it, edit support_triage.json and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent, SequentialAgent
from google.genai.types import GenerateContentConfig
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt


class Ticket(BaseModel):
    category: Literal["billing", "technical", "other"]
    urgency: int = Field(ge=1, le=5, description="5 is an outage")
    summary: str = Field(max_length=120)


classifier = LlmAgent(
    name="Classifier",
    model="gemini-3.5-flash",
    instruction="Classify this message to {company}'s support desk.",
    generate_content_config=GenerateContentConfig(temperature=0.0),
    output_schema=Ticket,
    output_key="ticket",
)
rt.as_node(classifier)

billing_specialist = LlmAgent(
    name="BillingSpecialist",
    model="gemini-3.5-flash",
    instruction=rt.Template(
        "Work out how to settle this billing problem: {ticket.summary}"
    ),
    output_key="solution",
)
rt.as_node(billing_specialist, context="request")

engineer = LlmAgent(
    name="Engineer",
    model="gemini-3.5-flash",
    instruction=rt.Template("Give numbered steps to solve this: {ticket.summary}"),
    output_key="solution",
)
rt.as_node(engineer, context="request")

generalist = LlmAgent(
    name="Generalist",
    model="gemini-3.5-flash",
    instruction="Work out what the customer needs, and how to help.",
    output_key="solution",
)
rt.as_node(generalist)


@rt.router("RouteByCategory", sub_agents=[billing_specialist, engineer, generalist])
def route_by_category(state: rt.State) -> str:
    match rt.as_case(state["ticket"]["category"]):
        case "billing":
            return "BillingSpecialist"
        case "technical":
            return "Engineer"
        case _:
            return "Generalist"


flag_for_on_call = rt.SetAgent(
    name="FlagForOnCall",
    values={
        "escalation": rt.Template(
            "Say that it has been marked urgent, at level {ticket.urgency}."
        ),
    },
)


@rt.router("IsUrgent", sub_agents=[flag_for_on_call])
def is_urgent(state: rt.State) -> str | None:
    return "FlagForOnCall" if state["ticket"]["urgency"] >= 4 else None


replier = LlmAgent(
    name="Replier",
    model="gemini-3.5-flash",
    instruction="""\
Write {company}'s reply to the customer, warm and short.
{escalation?}

Base it on:
{solution}""",
    output_key="reply",
)
rt.as_node(replier, context="request", gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={"company": rt.Input(type="string", default="Acme")},
    resets=["escalation", "reply", "solution", "ticket"],
)

root_agent = SequentialAgent(
    name="SupportTriage",
    sub_agents=[classifier, route_by_category, is_urgent, replier],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
