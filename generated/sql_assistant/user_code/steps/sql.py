import sqlite3
from contextlib import closing
from typing import Any


def validate(state: dict[str, Any]) -> dict[str, Any]:
    """Has SQLite compile the query, without running it."""
    query = state["query"].strip().removeprefix("```sql").strip("`")
    with closing(sqlite3.connect(":memory:")) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.executescript(state["tables"])
        try:
            database.execute(f"EXPLAIN {query}")
        except sqlite3.Error as error:
            return {"problem": f"The last query failed: {error}"}
    return {"problem": None}


def outcome(state: dict[str, Any]) -> str:
    return "failed" if state["problem"] else "END"
