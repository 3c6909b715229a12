"""This is a real MCP server. With a port as its argument, it speaks HTTP."""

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
def divide(a: float, b: float = 2) -> dict[str, float]:
    """Divides two numbers."""
    return {"quotient": a / b}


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
        transport = sys.argv[2] if len(sys.argv) > 2 else "streamable-http"
        server.run(transport, host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
