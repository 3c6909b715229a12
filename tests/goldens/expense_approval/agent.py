"""
Generated workflow: Expense Approval
Description: A model reads an expense claim, and plain Python applies the policy to it.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, SequentialAgent
from pydantic import BaseModel, Field

from ._shim.agents.root import as_root
from ._shim.core.events import Events
from ._shim.core.inputs import Input
from ._shim.core.loose import as_number
from ._shim.core.state import State
from ._shim.core.template import Template
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node
from ._shim.nodes.assign import SetAgent
from ._shim.nodes.branching import run_chosen
from ._shim.nodes.step import StepAgent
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
as_node(claim_reader)

audit = StepAgent(
    name="Audit",
    function=expenses.audit,
    reads=["claim"],
    outputs=["total", "breaches"],
)

refuse = LlmAgent(
    name="Refuse",
    model="gemini-3.5-flash",
    instruction=Template(
        "Tell the employee kindly why the claim is refused: {breaches}"
    ),
    output_key="answer",
)
as_node(refuse, context="request", gives_reply=True)

refer = SetAgent(
    name="Refer",
    values={"answer": Template("Your claim of {total} needs a manager's approval.")},
)

approve = SetAgent(
    name="Approve",
    values={"answer": Template("Your claim of {total} is approved.")},
)


class Decide(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: State) -> str | None:
        if len(state["breaches"]) > 0:
            return "Refuse"
        if as_number(state["total"], "total") > state["auto_limit"]:
            return "Refer"
        return "Approve"

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return run_chosen(self, ctx)


decide = Decide(
    name="Decide",
    sub_agents=[refuse, refer, approve],
)

workflow_turn = Turn(
    inputs={
        "auto_limit": Input(
            type="number", default=200, description="The most that needs no manager"
        ),
    },
    resets=["answer", "breaches", "claim", "total"],
    output=lambda state: state["answer"],
)

root_agent = SequentialAgent(
    name="ExpenseApproval",
    sub_agents=[claim_reader, audit, decide],
    before_agent_callback=workflow_turn.begin,
    after_agent_callback=workflow_turn.end,
)
as_root(root_agent)
