"""Lists an MCP server's tools. That starts the server, so it has a process of its own."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from ....compiler.canvas.document import McpServer
from ....compiler.canvas.fields import read_object
from ....compiler.diagnostics import Report, code_span
from ..documents import Refused

# A person waits for the list, so a server gets less time than it would in a run.
_SECONDS_TO_ANSWER = 30
# The process needs this long at most to load ADK, and to stop the server afterwards.
_SECONDS_AROUND = 30


def tools_of(name: str, raw: Any, canvas: Path) -> list[dict[str, Any]]:
    """`raw` is the server's entry in `mcpServers`, which may not be saved yet."""
    title = f"the MCP server {code_span(name)}"
    report: Report = []
    server = read_object(McpServer, raw, ("mcpServers", name), report)
    if not server or any(found.severity == "error" for found in report):
        raise Refused(f"{title} has a setting that is wrong: {report[0].message}")
    if bool(server.command) == bool(server.url):
        raise Refused(f"{title} needs either a command or a URL")
    seconds = min(server.timeout or _SECONDS_TO_ANSWER, _SECONDS_TO_ANSWER)
    settings = server.model_dump(exclude={"type"}, exclude_none=True) | {
        "name": name,
        "args": [_as_in_a_run(word, canvas.parent) for word in server.args],
        "timeout": seconds,
        "uses_sse": server.type == "sse",
    }
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.mcp_process"],
            input=json.dumps({"canvas": str(canvas), "server": settings}).encode(),
            stdout=subprocess.PIPE,
            timeout=seconds + _SECONDS_AROUND,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"{title} did not answer in {seconds:g} s") from None
    except subprocess.CalledProcessError as error:
        status = error.returncode
        raise Refused(f"asking {title} ended with status {status}") from None
    answer = json.loads(process.stdout)
    if "error" in answer:
        raise Refused(answer["error"])
    return list(answer["tools"])


def _as_in_a_run(word: str, folder: Path) -> str:
    """A run finds a script beside the canvas, from whichever folder it is started."""
    is_script = word.endswith(".py") and (folder / word).is_file()
    return str((folder / word).absolute()) if is_script else word
