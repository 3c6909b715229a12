"""
Generated workflow: Support Chat
Description: Answers from a shop's policies, looks orders up over HTTP, and refunds one
when a reviewer approves.

Written by canvasc. To change it, edit support_chat.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.workflow import START, Workflow
from pydantic import BaseModel, Field

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(
    inputs={
        "customer_id": rt.Input(
            type="string", default="guest", description="Who is signed in"
        ),
    },
    resets=["passages", "reply"],
)

policies_knowledge = rt.Documents("policies", folder="knowledge/policies")

policy_search = rt.RetrieveAgent(
    name="PolicySearch",
    bases=[policies_knowledge],
    query=rt.Template("{user_input}"),
    top_k=2,
    output_key="passages",
)

find_order = rt.HttpAgent(
    name="find_order",
    description=(
        "Gets one of the customer's orders. The status is 404 if they have no such "
        "order."
    ),
    url=rt.Template("${SHOP_API_URL}/customers/{customer_id}/orders/{number}"),
    headers={"Authorization": rt.Template("Bearer ${SHOP_API_TOKEN}")},
    accept_any_status=True,
)

refund = rt.HttpAgent(
    name="refund",
    description="Refunds an order, or a part of it.",
    method="POST",
    url=rt.Template("${SHOP_API_URL}/customers/{customer_id}/orders/{number}/refunds"),
    headers={"Authorization": rt.Template("Bearer ${SHOP_API_TOKEN}")},
    json_body={"amount": rt.Template("{amount}"), "reason": rt.Template("{reason}")},
)


class FindOrderArguments(BaseModel):
    number: str = Field(description="Such as A-1001")


class RefundArguments(BaseModel):
    number: str
    amount: float = Field(gt=0)
    reason: str


assistant = LlmAgent(
    name="Assistant",
    model="gemini-3.5-flash",
    instruction=rt.JinjaTemplate("""\
You answer the customers of an online shop, briefly and kindly.

- Say only what the policies or an order show. If the passages below do not cover \
the question, search the policies.
- Look an order up before you speak of it, and ask for its number if you have none.
- Refund only what the policies allow, and never more than was paid. A colleague \
approves each refund.
{% for passage in passages %}

From {{ passage.source }}:
{{ passage.content }}
{% endfor %}"""),
    tools=[
        rt.NodeTool(find_order, parameters=FindOrderArguments),
        rt.NodeTool(refund, parameters=RefundArguments),
        rt.KnowledgeTool(policies_knowledge),
    ],
    output_key="reply",
)
rt.as_node(
    assistant,
    fallbacks=[rt.Fallback(LiteLlm(model="openai/gpt-5-mini"))],
    confirm=["refund"],
    gives_reply=True,
)

say = rt.StreamedAnswerAgent(
    name="Say",
    text=rt.Template("""\
{reply}

Our policies: https://shop.example.com/help"""),
)

root_agent = Workflow(
    name="Support_Chat", edges=[(START, begin, policy_search, assistant, say, finish)]
)
rt.as_root_workflow(root_agent)
