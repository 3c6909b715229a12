"""
Generated workflow: Shop Assistant
Description: A front desk that answers or hands off to a specialist with tools. A refund
needs approval, and no card number reaches a model.

Written by canvasc. To change it, edit shop_assistant.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import START, Workflow
from pydantic import BaseModel

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import shop

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(resets=["finding", "order"])

# Models may hand off to each other, so they run in a loop until one answers.
front_desk_handoffs = rt.LoopGate(name="FrontDesk_handoffs")

# The conversation stays with the model that last had it, and this picks that one.
front_desk_or_sub_agent = rt.ActiveAgent(
    name="FrontDesk_or_sub_agent",
    family="FrontDesk",
    names=["FrontDesk", "Returns"],
    others=["Tracking"],
)

front_desk = LlmAgent(
    name="FrontDesk",
    description="Takes whatever is no matter for a specialist.",
    model="gemini-3.5-flash",
    instruction="Greet the customer, and answer small talk yourself.",
    tools=[
        rt.HandoffTool(
            {
                "Tracking": "Finds out where an order is.",
                "Returns": "Handles returns and refunds.",
            },
            max_handoffs=25,
        ),
    ],
    before_model_callback=[shop.hide_card_numbers],
)
rt.as_node(front_desk, family="FrontDesk", gives_reply=True)

policy_expert = LlmAgent(
    name="PolicyExpert",
    description="Says what the returns policy allows in a given case.",
    model="gemini-3.5-flash",
    instruction=(
        "Answer from this policy alone: unused goods can be returned for 30 days, "
        "faulty ones for 2 years."
    ),
)
rt.as_node(policy_expert, gives_reply=True)

returns = LlmAgent(
    name="Returns",
    description="Handles returns and refunds.",
    model="gemini-3.5-flash",
    instruction=(
        "Help with the return. Ask PolicyExpert before you promise or refund anything."
    ),
    tools=[
        rt.HandoffTool(
            {
                "FrontDesk": "Takes whatever is no matter for a specialist.",
                "Tracking": "Finds out where an order is.",
            },
            parent="FrontDesk",
            max_handoffs=25,
        ),
        shop.refund,
        AgentTool(agent=policy_expert),
    ],
    before_model_callback=[shop.hide_card_numbers],
)
rt.as_node(returns, family="FrontDesk", confirm=[shop.refund], gives_reply=True)

# If the model has handed off to another that stays, the loop goes round again.
front_desk_handed_off = rt.HandoffCheck(
    name="FrontDesk_handed_off",
    family="FrontDesk",
    names=["FrontDesk", "Returns"],
    others=["Tracking"],
)

# The model's tool only notes a handoff. This goes on to the node that it names.
front_desk_handoff = rt.Handoff(
    name="FrontDesk_handoff", after="FrontDesk_handed_off", names=["Tracking"]
)


class OrderFinderOutput(BaseModel):
    is_late: bool
    note: str | None = None


order_finder = LlmAgent(
    name="OrderFinder",
    model="gemini-3.5-flash",
    instruction="Look the customer's order up, and say whether it is late.",
    tools=[shop.find_order],
    output_schema=OrderFinderOutput,
    output_key="finding",
    before_model_callback=[shop.hide_card_numbers],
)
rt.as_node(order_finder)

order_reporter = LlmAgent(
    name="OrderReporter",
    model="gemini-3.5-flash",
    instruction="Tell the customer about their order. Apologise if it is late.",
)
rt.as_node(
    order_reporter,
    message=rt.Template("""\
Order: {order?}
Late: {finding.is_late}
{finding.note?}"""),
    gives_reply=True,
)

root_agent = Workflow(
    name="Shop_Assistant",
    edges=[
        (START, begin, front_desk_handoffs),
        (front_desk_handoffs, {"again": front_desk_or_sub_agent}),
        (front_desk_or_sub_agent, {"FrontDesk": front_desk, "Returns": returns}),
        (front_desk, front_desk_handed_off),
        (returns, front_desk_handed_off),
        (
            front_desk_handed_off,
            {"again": front_desk_handoffs, "on": front_desk_handoff},
        ),
        (front_desk_handoff, {"Tracking": order_finder, "on": finish}),
        (order_finder, order_reporter, finish),
    ],
)
rt.as_root_workflow(root_agent)
