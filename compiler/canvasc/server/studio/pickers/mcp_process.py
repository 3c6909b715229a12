"""Asks one MCP server for its tools, as a run would, and then stops it.

The request is JSON on standard input, and the answer is JSON on standard output.
"""

import asyncio
import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from ....errors import CannotRun
from ....service.environment import read_environment, silence_adk
from ....shim.core.errors import Unusable
from ....shim.core.variables import without_values


async def _answer(settings: dict[str, Any], printed: IO[str]) -> dict[str, Any]:
    # This needs an extra, which may not be installed.
    from ....shim.llm.mcp_servers import McpServer

    server = McpServer(**settings)
    try:
        async with asyncio.timeout(server.timeout):
            return {"tools": [_described(tool) for tool in await server.tools(None)]}
    except TimeoutError:
        fault = f"the MCP server `{server.name}` did not answer in {server.timeout:g} s"
    except Unusable as unusable:
        fault = str(unusable)
    finally:
        await server.close()
    printed.seek(0)
    if lines := without_values(printed.read(), server.variables).strip().splitlines():
        fault += f". It last printed: {lines[-1][:300]}"
    return {"error": fault}


def _described(tool: Any) -> dict[str, Any]:
    declared = tool.raw_mcp_tool.model_dump(by_alias=True)["inputSchema"]
    parameters = [
        {
            "name": name,
            "note": str(field.get("description") or field.get("type") or ""),
            "isRequired": name in declared.get("required", ()),
        }
        for name, field in declared.get("properties", {}).items()
        if isinstance(field, dict)
    ]
    summary = tool.description.strip().partition("\n\n")[0]
    return {"name": tool.name, "summary": summary, "parameters": parameters}


def main() -> None:
    request = json.load(sys.stdin)
    silence_adk()
    # The server inherits the descriptor, so its last words can say why it did not start.
    with tempfile.TemporaryFile("a+", errors="replace") as printed:
        sys.stderr = os.fdopen(os.dup(2), "w")
        os.dup2(printed.fileno(), 2)
        try:
            if not find_spec("mcp"):
                raise CannotRun("MCP servers need canvasc's extra `mcp`", "install it")
            read_environment(Path(request["canvas"]))
            answer = asyncio.run(_answer(request["server"], printed))
        except CannotRun as failure:
            answer = {"error": f"{failure.message}: {failure.hint}"}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
