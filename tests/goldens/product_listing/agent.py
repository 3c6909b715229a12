"""
Generated workflow: Product Listing
Description: A state with two tasks writes a listing, and Python sends it back until it meets the shop's rules.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, JoinNode, Workflow

from . import _shim as rt
from .user_code.steps import listing

workflow_turn = rt.Turn(
    resets=["blurb", "problems", "title"],
    output=lambda state: state["title"] + "\n\n" + state["blurb"],
)

begin = rt.Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

writing_round = rt.LoopGate(
    name="Writing_round",
    max_visits=4,
)

title_writer = LlmAgent(
    name="TitleWriter",
    model="gemini-3.5-flash",
    instruction="Write the product's title, and nothing else. Heed any complaint.",
    output_key="title",
)
rt.as_node(title_writer)

blurb_writer = LlmAgent(
    name="BlurbWriter",
    model="gemini-3.5-flash",
    instruction="Describe the product in two sentences. Heed any complaint.",
    output_key="blurb",
)
rt.as_node(blurb_writer)

writing_join = JoinNode(
    name="Writing_join",
)

check_rules = rt.StepAgent(
    name="CheckRules",
    function=listing.check,
    reads=["title", "blurb"],
    outputs=["problems"],
)


class NextState(BaseAgent):
    """Runs the branch that the router function names."""

    def router(self) -> rt.Router:
        return rt.Router(
            listing.next_state, {"writing": "writing", "END": "END"}, reads=["problems"]
        )

    def _run_async_impl(self, ctx: InvocationContext) -> rt.Events:
        return rt.run_routed(self, ctx, self.router())


next_state = NextState(
    name="NextState",
)

finish = rt.Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Product_Listing",
    edges=[
        (START, begin, writing_round),
        (writing_round, {"again": (title_writer, blurb_writer)}),
        ((title_writer, blurb_writer), writing_join, check_rules),
        (check_rules, next_state, {"writing": writing_round, "END": finish}),
    ],
)
rt.as_root_workflow(root_agent)
