"""This real MCP server has tools that a provider would refuse as they are.

It speaks streamable HTTP on the port that is its argument.
"""

import asyncio
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

PICTURE = b"\x89PNG\r\n\x1a\n and so on"

server = MCPServer("awkward")


@server.tool(name="files.read")
def read(ctx: Context) -> str:
    """Its name has a dot. It says by which address it was called."""
    return ctx.request_context.request.url.query


@server.tool()
def picture() -> Image:
    """Gives an image."""
    return Image(data=PICTURE, format="png")


@server.tool()
async def sleep(seconds: float) -> str:
    """Takes its time."""
    await asyncio.sleep(seconds)
    return "awake"


@server.tool()
def fail() -> str:
    """Reports an error."""
    raise ToolError("out of stock")


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
