"""
Generated workflow: Product Listing
Description: A state with two tasks writes a listing, and Python sends it back until it
meets the shop's rules.

Written by canvasc. To change it, edit product_listing.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, JoinNode, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import listing

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(
    resets=["blurb", "problems", "title"],
    output=lambda state: state["title"] + "\n\n" + state["blurb"],
)

# The edges form a cycle, and each round of it is counted here.
writing_round = rt.LoopGate(name="Writing_round", max_visits=4)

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

# The parallel paths meet here, so that what follows runs once, after them all.
writing_join = JoinNode(name="Writing_join")

check_rules = rt.StepAgent(
    name="CheckRules",
    function=listing.check,
    reads=["title", "blurb"],
    outputs=["problems"],
)

next_state = rt.RouterAgent(
    name="NextState",
    function=listing.next_state,
    routes={"writing": "writing", "END": "END"},
    reads=["problems"],
)

root_agent = Workflow(
    name="Product_Listing",
    edges=[
        (START, begin, writing_round),
        (writing_round, {"again": (title_writer, blurb_writer)}),
        ((title_writer, blurb_writer), writing_join, check_rules, next_state),
        (next_state, {"writing": writing_round, "END": finish}),
    ],
)
rt.as_root_workflow(root_agent)
