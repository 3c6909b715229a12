"""
Generated workflow: Press Release
Description: Redrafts an announcement until a person approves it, however long they
take.

Written by canvasc. To change it, edit press_release.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(
    resets=["draft", "verdict"], output=lambda state: state["draft"]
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


@rt.router("NeedsChanges")
def needs_changes(state: rt.State) -> str:
    return "true" if rt.same_text(state["verdict"], "revise") else "false"


changes = rt.HumanAgent(name="Changes", prompt=rt.Template("What should change?"))

# These nodes only decide when the loop ends, so their replies are not its output.
until_approved_done = rt.Mark(name="UntilApproved_done", evaluators=["Approval"])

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
