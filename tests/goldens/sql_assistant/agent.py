"""
Generated workflow: SQL Assistant
Description: Writes a query, has SQLite check it against the schema, and repairs it
until it is valid.

Written by canvasc. To change it, edit sql_assistant.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt
from .user_code.steps import sql

query_writer = LlmAgent(
    name="QueryWriter",
    model="gemini-3.5-flash",
    instruction=rt.Template("""\
Write one SQLite query that answers the user. Reply with the SQL alone.

{tables}

{problem?}"""),
    output_key="query",
)
rt.as_node(query_writer)

validate = rt.StepAgent(
    name="Validate",
    function=sql.validate,
    reads=["tables", "query"],
    outputs=["problem"],
)

stop_if_valid = rt.ExitAgent(
    name="StopIfValid", scope="loop", when=lambda state: not state["problem"]
)

attempts = rt.GuardedLoopAgent(
    name="Attempts",
    max_iterations=3,
    evaluators=["Validate"],
    sub_agents=[query_writer, validate, stop_if_valid],
)

outcome = rt.RouterAgent(
    name="Outcome",
    function=sql.outcome,
    routes={"apologise": None, "failed": None},
    reads=["problem"],
)

ask_for_help = LlmAgent(
    name="AskForHelp",
    model="gemini-3.5-flash",
    instruction=rt.Template(
        "No valid query was found. Ask the user one question that would help. {problem}"
    ),
)
rt.as_node(ask_for_help, gives_reply=True)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn(
    inputs={
        "tables": rt.Input(type="string", description="The CREATE TABLE statements"),
    },
    resets=["problem", "query"],
)

root_agent = rt.ExitableSequentialAgent(
    name="SqlAssistant",
    sub_agents=[attempts, outcome, ask_for_help],
    before_agent_callback=turn.begin,
    after_agent_callback=turn.end,
)
rt.as_root(root_agent)
