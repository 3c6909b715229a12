"""
Generated workflow: Contract Review
Description: Splits a contract between three reviews of unequal length, and gathers them
into one report.

Written by canvasc. To change it, edit contract_review.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent
from google.adk.workflow import START, JoinNode, Workflow

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
begin, finish = rt.turn(resets=["risks", "summary", "tone", "tone_error"])

contract = rt.NoopAgent(name="Contract")

clause_finder = LlmAgent(
    name="ClauseFinder",
    model="gemini-3.5-flash",
    instruction="List the clauses on payment, liability and termination.",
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

# ADK cannot go on after a node fails or times out, so this wrapper catches that.
tone_checker_attempts = rt.with_attempts(
    tone_checker, attempts=2, timeout=60, error_key="tone_error"
)


@rt.router("IsLong")
def is_long(state: rt.State) -> str:
    return "true" if len(state["user_input"]) > 2000 else "false"


summariser = LlmAgent(
    name="Summariser",
    model="gemini-3.5-flash",
    instruction="Sum the contract up in five lines.",
    output_key="summary",
)
rt.as_node(summariser)

# A join waits for nodes and not for routes, so this path needs one to end in.
reporter_path = rt.Gate(name="Reporter_path")

# The parallel paths meet here, so that what follows runs once, after them all.
reporter_join = JoinNode(name="Reporter_join")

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
rt.as_node(reporter, context="request", gives_reply=True)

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
