"""
Generated workflow: Press Release
Description: Redrafts an announcement until a person approves it, however long they take.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, Workflow

from ._shim.core.events import Events
from ._shim.core.loose import same_text
from ._shim.core.state import State
from ._shim.core.template import Template
from ._shim.core.turn import Turn
from ._shim.llm.model_agent import as_node
from ._shim.nodes.branching import take_route
from ._shim.nodes.human import HumanAgent
from ._shim.workflow.gates import Gate, Mark, Rounds
from ._shim.workflow.root_workflow import as_root_workflow

workflow_turn = Turn(
    resets=["draft", "verdict"],
    output=lambda state: state["draft"],
)

begin = Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

until_approved = Rounds(
    name="UntilApproved",
    until=lambda state: same_text(state["verdict"], "publish"),
    max_visits=25,
)

writer = LlmAgent(
    name="Writer",
    model="gemini-3.5-flash",
    instruction="Write the press release, with any changes that were asked for.",
    output_key="draft",
)
as_node(writer)

approval = HumanAgent(
    name="Approval",
    prompt=Template("""\
{draft}

What now?"""),
    choices=["publish", "revise"],
    output_key="verdict",
)


class NeedsChanges(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: State) -> str | None:
        if same_text(state["verdict"], "revise"):
            return "true"
        return "false"

    def _run_async_impl(self, ctx: InvocationContext) -> Events:
        return take_route(self, ctx)


needs_changes = NeedsChanges(
    name="NeedsChanges",
)

changes = HumanAgent(
    name="Changes",
    prompt=Template("What should change?"),
)

until_approved_done = Mark(
    name="UntilApproved_done",
    judges=["Approval"],
)

finish = Gate(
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
as_root_workflow(root_agent)
