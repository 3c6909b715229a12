"""
Generated workflow: Contract Review
Description: Splits a contract between three reviews of unequal length, and gathers them into one report.

Written by canvasc. To change it, edit the canvas and run `canvasc build`.
"""

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent
from google.adk.workflow import START, JoinNode, Workflow

from . import _shim as rt

workflow_turn = rt.Turn(
    resets=["clauses", "risks", "summary", "tone", "tone_error"],
)

begin = rt.Gate(
    name="begin",
    before_agent_callback=workflow_turn.begin,
)

contract = rt.NoopAgent(
    name="Contract",
)

clause_finder = LlmAgent(
    name="ClauseFinder",
    model="gemini-3.5-flash",
    instruction="List the clauses on payment, liability and termination.",
    output_key="clauses",
)
rt.as_node(clause_finder)

risk_rater = LlmAgent(
    name="RiskRater",
    model="gemini-3.5-flash",
    instruction="Rate the risk of each clause for the signer.",
    output_key="risks",
)
rt.as_node(risk_rater, context="previous")

tone_checker = LlmAgent(
    name="ToneChecker",
    model="gemini-3.5-flash",
    instruction="Quote any wording that is vague or one-sided.",
    output_key="tone",
)
rt.as_node(tone_checker)

tone_checker_attempts = rt.Attempts(
    name="ToneChecker_attempts",
    attempts=2,
    seconds=60.0,
    error_key="tone_error",
    sub_agents=[tone_checker],
)


class IsLong(BaseAgent):
    """Runs the first branch whose condition holds."""

    def choose(self, state: rt.State) -> str | None:
        if len(state["user_input"]) > 2000:
            return "true"
        return "false"

    def _run_async_impl(self, ctx: InvocationContext) -> rt.Events:
        return rt.take_route(self, ctx)


is_long = IsLong(
    name="IsLong",
)

summariser = LlmAgent(
    name="Summariser",
    model="gemini-3.5-flash",
    instruction="Sum the contract up in five lines.",
    output_key="summary",
)
rt.as_node(summariser)

reporter_path = rt.Gate(
    name="Reporter_path",
)

reporter_join = JoinNode(
    name="Reporter_join",
)

reporter = LlmAgent(
    name="Reporter",
    model="gemini-3.5-flash",
    instruction="""\
Write a one-page review.

{summary?}

Risks:
{risks}

Wording:
{tone?}""",
)
rt.as_node(reporter, gives_reply=True)

finish = rt.Gate(
    name="finish",
    after_agent_callback=workflow_turn.end,
)

root_agent = Workflow(
    name="Contract_Review",
    edges=[
        (START, begin, contract, (clause_finder, tone_checker_attempts, is_long)),
        (clause_finder, risk_rater),
        (is_long, {"true": summariser, "false": reporter_path}),
        (summariser, reporter_path),
        ((risk_rater, tone_checker_attempts, reporter_path), reporter_join, reporter),
        (reporter, finish),
    ],
)
rt.as_root_workflow(root_agent)
