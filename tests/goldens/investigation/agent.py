"""
Generated workflow: Investigation
Description: Goes back to research for as long as the analysis asks for it, then writes a report.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, Workflow

from . import _shim as rt
from .user_code.steps import investigation

workflow_turn = rt.Turn(
    resets=["analysis", "findings"],
)

begin = rt.Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

researcher_round = rt.LoopGate(
    name="Researcher_round",
    max_visits=5,
)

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


class NextStep(BaseAgent):
    """Runs the branch that the router function names."""

    def router(self) -> rt.Router:
        return rt.Router(
            investigation.next_step,
            {"research": "research", "report": "report", "END": "END"},
            reads=["analysis"],
        )

    def _run_async_impl(self, ctx: InvocationContext) -> rt.Events:
        return rt.run_routed(self, ctx, self.router())


next_step = NextStep(
    name="NextStep",
)

report = rt.StepAgent(
    name="Report",
    function=investigation.report,
    reads=["analysis"],
)

done = rt.NoopAgent(
    name="done",
)

finish = rt.Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Investigation",
    edges=[
        (START, begin, researcher_round),
        (researcher_round, {"again": researcher}),
        (
            researcher,
            analyst,
            next_step,
            {"research": researcher_round, "report": report, "END": finish},
        ),
        (report, done, finish),
    ],
)
rt.as_root_workflow(root_agent)
