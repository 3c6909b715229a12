"""An entry of `mcpServers` does not say how to reach the server.

A server is either a program, with `command`, `args` and `env`, or a URL,
with `url` and `headers`. `${NAME}` in any of these is replaced by that
environment variable when the workflow runs.
"""

import re
from collections.abc import Iterator

from ...shim.core.placeholders import VARIABLE
from ..analysis import Analysis
from ..canvas.document import McpServer
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, make_canvas, make_llm


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for name, server in analysis.canvas.servers.items():
        for path, message, hint in _problems(server):
            location = Location(("mcpServers", name, *path), on_name=not path)
            text = f"the MCP server {code_span(name)} {message}"
            yield Diagnostic(Code.INVALID_SERVER, text, location, hint)


def _problems(server: McpServer) -> Iterator[tuple[tuple[str | int, ...], str, str]]:
    """Yields each problem's path in the entry, the end of its message, and its hint."""
    if not (server.command or server.url):
        yield (), "has no `command` and no `url`", "give it one of the two"
        return
    if server.url:
        kind, forbidden = "url", ["command", "args", "env"]
    else:
        kind, forbidden = "command", ["headers"]
    for field in forbidden:
        if getattr(server, field):
            yield (field,), f"has a `{kind}`, and so cannot have `{field}`", "keep one"
    if server.url and not re.match(r"(?i)https?://\S|\$\{", server.url):
        hint = "write it in full, such as `http://localhost:8000/mcp`"
        yield ("url",), "has no http or https URL", hint
    for path, text in server.texts():
        if "${" in VARIABLE.sub("", text):
            hint = "write `${NAME}`, with only letters, digits and `_` in the name"
            yield path, "has a `${` that names no environment variable", hint


RULE = Rule(
    Code.INVALID_SERVER,
    __doc__,
    example=make_canvas(
        make_llm("help", "Help.", tools=["mcp:docs"]),
        mcpServers={"docs": {"url": "localhost:8000/mcp"}},
    ),
    fix=("localhost", "http://localhost"),
    check=check,
)
