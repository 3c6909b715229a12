"""
Generated workflow: Investigation
Description: Goes back to research for as long as the analysis asks for it, then writes
a report.

Written by canvasc. To change it, edit investigation.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import investigation

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(resets=["analysis", "findings"])

# The edges form a cycle, and each round of it is counted here.
researcher_round = rt.LoopGate(name="Researcher_round", max_visits=5)

researcher = LlmAgent(
    name="Researcher",
    model="gemini-3.5-flash",
    instruction="Set out what is known about the user's question. {analysis?}",
    output_key="findings",
)
rt.as_node(researcher)

analyst = LlmAgent(
    name="Analyst",
    model="gemini-3.5-flash",
    instruction=(
        'Say what the findings show. If they are not enough, begin with "Further '
        'research needed:" and say what is missing.'
    ),
    output_key="analysis",
)
rt.as_node(analyst)

next_step = rt.RouterAgent(
    name="NextStep",
    function=investigation.next_step,
    routes={"research": "research", "report": "report", "END": "END"},
    reads=["analysis"],
)

report = rt.StepAgent(name="Report", function=investigation.report, reads=["analysis"])

done = rt.NoopAgent(name="done")

root_agent = Workflow(
    name="Investigation",
    edges=[
        (START, begin, researcher_round),
        (researcher_round, {"again": researcher}),
        (researcher, analyst, next_step),
        (next_step, {"research": researcher_round, "report": report, "END": finish}),
        (report, done, finish),
    ],
)
rt.as_root_workflow(root_agent)
