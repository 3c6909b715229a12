"""
Generated workflow: Expense Approval
Description: A model reads an expense claim, and plain Python applies the policy to it.

Written by canvasc. To change it, edit expense_approval.json and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent, SequentialAgent
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import expenses


class Expense(BaseModel):
    kind: Literal["meal", "hotel", "travel", "other"]
    amount: float = Field(ge=0)
    note: str | None = None


class Claim(BaseModel):
    expenses: list[Expense] = Field(min_length=1)


claim_reader = LlmAgent(
    name="ClaimReader",
    model="gemini-3.5-flash",
    instruction="List each expense in the user's claim.",
    output_schema=Claim,
    output_key="claim",
)
rt.as_node(claim_reader)

audit = rt.StepAgent(
    name="Audit",
    function=expenses.audit,
    reads=["claim"],
    outputs=["total", "breaches"],
)

refuse = LlmAgent(
    name="Refuse",
    model="gemini-3.5-flash",
    instruction=rt.Template(
        "Tell the employee kindly why the claim is refused: {breaches}"
    ),
    output_key="answer",
)
rt.as_node(refuse, context="request", gives_reply=True)

refer = rt.SetAgent(
    name="Refer",
    values={"answer": rt.Template("Your claim of {total} needs a manager's approval.")},
)

approve = rt.SetAgent(
    name="Approve", values={"answer": rt.Template("Your claim of {total} is approved.")}
)


@rt.router("Decide", sub_agents=[refuse, refer, approve])
def decide(state: rt.State) -> str:
    if len(state["breaches"]) > 0:
        return "Refuse"
    if rt.as_number(state["total"], "total") > state["auto_limit"]:
        return "Refer"
    return "Approve"


# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={
        "auto_limit": rt.Input(
            type="number", default=200, description="The most that needs no manager"
        ),
    },
    resets=["answer", "breaches", "claim", "total"],
    output=lambda state: state["answer"],
)

root_agent = SequentialAgent(
    name="ExpenseApproval",
    sub_agents=[claim_reader, audit, decide],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
