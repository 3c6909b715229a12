"""
Generated workflow: Data Analyst
Description: Answers questions from a SQLite database, which an MCP server opens for
reading only.

Written by canvasc. To change it, edit data_analyst.json and run `canvasc build`.
"""

from google.adk.agents import LlmAgent

# This support code makes ADK's agents mean what their nodes mean on the canvas.
from . import _shim as rt

database_server = rt.McpServer(
    name="database",
    command="python",
    args=[rt.in_package("servers/steps/sqlite_server.py")],
    env={"DATABASE": "${ANALYST_DATABASE}"},
)

# A turn begins by checking inputs and unsetting old keys, and ends with the reply.
turn = rt.Turn()

root_agent = LlmAgent(
    name="Analyst",
    model="gemini-3.5-flash",
    instruction=(
        "Answer from the database. Look at its tables first, and show the query that "
        "you ran."
    ),
    tools=[rt.McpTools(database_server, only=["tables", "query"])],
    before_agent_callback=turn.begin,
)
rt.as_node(root_agent, gives_reply=True)
