"""This is a real MCP server. With a port as its argument, it speaks streamable HTTP."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("test")
counted = []


@server.tool()
def count() -> str:
    """Returns the server's process id, and how often this tool has been called."""
    counted.append(1)
    return f"{os.getpid()} {len(counted)}"


@server.tool()
def credentials(ctx: Context) -> str:
    """Returns the server's secrets backwards, so that no reply has the secrets
    themselves.
    """
    request = ctx.request_context.request
    names = ("TOKEN", "GOOGLE_API_KEY")
    given = (
        [request.headers["authorization"]] if request else map(os.environ.get, names)
    )
    return " ".join(filter(None, given))[::-1]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
