"""
Generated workflow: Press Release
Description: Redrafts an announcement until a person approves it, however long they take.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, Workflow

from . import _shim as rt

workflow_turn = rt.Turn(
    resets=["draft", "verdict"],
    output=lambda state: state["draft"],
)

begin = rt.Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

until_approved = rt.LoopGate(
    name="UntilApproved",
    until=lambda state: rt.same_text(state["verdict"], "publish"),
    max_visits=25,
)

writer = LlmAgent(
    name="Writer",
    model="gemini-3.5-flash",
    instruction="Write the press release, with any changes that were asked for.",
    output_key="draft",
)
rt.as_node(writer)

approval = rt.HumanAgent(
    name="Approval",
    prompt=rt.Template("""\
{draft}

What now?"""),
    choices=["publish", "revise"],
    output_key="verdict",
)


class NeedsChanges(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: rt.State) -> str | None:
        if rt.same_text(state["verdict"], "revise"):
            return "true"
        return "false"

    def _run_async_impl(self, ctx: InvocationContext) -> rt.Events:
        return rt.take_route(self, ctx)


needs_changes = NeedsChanges(
    name="NeedsChanges",
)

changes = rt.HumanAgent(
    name="Changes",
    prompt=rt.Template("What should change?"),
)

until_approved_done = rt.Mark(
    name="UntilApproved_done",
    judges=["Approval"],
)

finish = rt.Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Press_Release",
    edges=[
        (START, begin, until_approved),
        (until_approved, {"again": writer, "done": until_approved_done}),
        (writer, approval, needs_changes, {"true": changes, "false": until_approved}),
        (changes, until_approved),
        (until_approved_done, finish),
    ],
)
rt.as_root_workflow(root_agent)
