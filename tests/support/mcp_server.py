"""A real MCP server. With a port as its argument, it speaks streamable HTTP."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("test")
counted = []


@server.tool()
def count() -> str:
    """Its process, and how often it has been called."""
    counted.append(1)
    return f"{os.getpid()} {len(counted)}"


@server.tool()
def credentials(ctx: Context) -> str:
    """Backwards, so that the secrets themselves are in no reply."""
    request = ctx.request_context.request
    names = ("TOKEN", "GOOGLE_API_KEY")
    given = (
        [request.headers["authorization"]] if request else map(os.environ.get, names)
    )
    return " ".join(filter(None, given))[::-1]


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
