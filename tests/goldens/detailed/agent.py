"""
Generated workflow: Detailed
Description: Sends a customer's message to a team, and tells the customer so. It says
what each team does.

Written by canvasc. To change it, edit detailed.json and run `canvasc build`.
"""

from typing import Literal

from google.adk.agents import LlmAgent, SequentialAgent
from pydantic import BaseModel

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt


class RouteOutput(BaseModel):
    team: Literal["billing", "technical", "shipping", "account"]


route = LlmAgent(
    name="route",
    model="gemini-3.5-flash",
    instruction="""\
Choose the team for this message.
billing: charges, prices, invoices and refunds
technical: errors, crashes and slowness, on any page
shipping: deliveries, and missing, wrong or damaged goods
account: logins, passwords, profiles and permissions""",
    output_schema=RouteOutput,
    output_key="ticket",
)
rt.as_node(route)

reply = LlmAgent(
    name="reply",
    model="gemini-3.5-flash",
    instruction=rt.Template(
        "In one sentence, tell the customer that our {ticket.team} team will help with "
        "their problem."
    ),
)
rt.as_node(reply, context="request", gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(resets=["ticket"])

root_agent = SequentialAgent(
    name="main",
    sub_agents=[route, reply],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
