"""
Generated workflow: Interview Practice
Description: A hiring manager has a career coach prepare the user for an interview.

Written by canvasc. To change it, edit interview_practice.json and run `canvasc build`.
"""

from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from . import roleplay_practice

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(
    inputs={
        "minutes": rt.Input(
            type="integer", default=45, description="How long the interview is"
        ),
    },
    resets=["guide", "guide_transcript"],
)

practice = rt.SubflowAgent(
    name="Practice",
    body=roleplay_practice.body,
    joins_conversation=True,
    exports={"guide_transcript": "_transcript"},
    reads=["minutes"],
    output_key="guide",
)

root_agent = Workflow(
    name="Interview_Practice", edges=[(START, begin, practice, finish)]
)
rt.as_root_workflow(root_agent)
