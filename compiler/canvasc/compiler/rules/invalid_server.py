"""An entry of `mcpServers` does not say how to reach the server.

A server is either a program, with `command`, `args` and `env`, or an address for
streamable HTTP, with `url` and `headers`. `${NAME}` in any of these is read from the
environment when the workflow runs.
"""

import re
from collections.abc import Iterator

from ...shim.core.placeholders import VARIABLE
from ..analysis import Analysis
from ..canvas.document import McpServer
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, canvas, llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for name, server in analysis.canvas.servers.items():
        for path, message, hint in _faults(server):
            location = Location(("mcpServers", name, *path), on_name=not path)
            text = f"the MCP server {code_span(name)} {message}"
            yield Diagnostic(Code.INVALID_SERVER, text, location, hint)


def _faults(server: McpServer) -> Iterator[tuple[tuple[str | int, ...], str, str]]:
    if not (server.command or server.url):
        yield (), "has no `command` and no `url`", "give it one of the two"
        return
    kind, strays = (
        ("url", ["command", "args", "env"]) if server.url else ("command", ["headers"])
    )
    for field in (field for field in strays if getattr(server, field)):
        yield (field,), f"has a `{kind}`, and so cannot have `{field}`", "keep one"
    if server.url and not re.match(r"(?i)https?://\S|\$\{", server.url):
        hint = "write it in full, such as `http://localhost:8000/mcp`"
        yield ("url",), "has no http or https URL", hint
    for path, text in server.texts():
        if "${" in VARIABLE.sub("", text):
            hint = "write `${NAME}`, with only letters, digits and `_` in the name"
            yield path, "has a `${` that names no variable", hint


RULE = Rule(
    Code.INVALID_SERVER,
    __doc__,
    example=canvas(
        llm("help", "Help.", tools=["mcp:docs"]),
        mcpServers={"docs": {"url": "localhost:8000/mcp"}},
    ),
    fix=("localhost", "http://localhost"),
    check=check,
)
