"""An MCP server that reads the SQLite file in $DATABASE."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("sqlite")


@server.tool()
def tables() -> str:
    """The statement that made each table."""
    return query("SELECT sql FROM sqlite_schema WHERE type = 'table'")


@server.tool()
def query(sql: str) -> str:
    """The first 100 rows of a SELECT statement."""
    address = f"{Path(os.environ['DATABASE']).absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        # Read-only mode alone would let ATTACH and VACUUM INTO reach other files.
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        try:
            return "\n".join(map(repr, database.execute(sql).fetchmany(100)))
        except sqlite3.Error as error:
            return f"error: {error}"


if __name__ == "__main__":
    server.run()
