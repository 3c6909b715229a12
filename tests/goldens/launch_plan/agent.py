"""
Generated workflow: Launch Plan
Description: A workforce plans a product's launch, with a researcher, an accountant and
a pair of writers.

Written by canvasc. To change it, edit launch_plan.json and run `canvasc build`.
"""

from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from . import workforce_team

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(resets=["plan", "plan_subtasks"])

team = rt.SubflowAgent(
    name="Team",
    body=workforce_team.body,
    joins_conversation=True,
    exports={"plan_subtasks": "_subtasks"},
    output_key="plan",
)

root_agent = Workflow(name="Launch_Plan", edges=[(START, begin, team, finish)])
rt.as_root_workflow(root_agent)
