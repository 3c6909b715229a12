"""The agent of an `mcp` node calls one tool of a server, and gives its result as data."""

from collections.abc import Mapping
from typing import Any

from google.adk.agents import Context
from google.adk.agents.readonly_context import ReadonlyContext
from pydantic import Field
from pydantic_core import from_json

from ..adk_compat.contexts import invocation_of
from ..core.errors import Unusable
from ..core.formulas import Formulas, evaluated
from ..core.state import State, as_text
from ..llm.mcp_servers import McpTools
from .leaf import LeafAgent


class McpCallAgent(LeafAgent):
    """Its result is `{"text", "json"}`."""

    # This is the one tool. It is a list, as a model's is, so that runtimes find its server.
    tools: list[McpTools] = Field(exclude=True)
    arguments: Formulas = Field(default={}, exclude=True)

    async def work(self, context: ReadonlyContext) -> dict[str, Any]:
        given = evaluated(self.arguments, State(context.state))
        (toolset,) = self.tools
        (tool,) = toolset.chosen(await toolset.server.tools(context))
        result = await tool.run_async(
            args={name: value for name, value in given.items() if value is not None},
            tool_context=Context(invocation_of(context)),
        )
        blocks = [b for b in result.get("content", ()) if isinstance(b, dict)]
        texts = (block.get("resource", block).get("text") for block in blocks)
        text = "\n".join(filter(None, texts))
        if "error" in result or result.get("isError"):
            cause = result.get("error", text)
            raise Unusable(f"the MCP tool `{tool.name}` failed: {cause}")
        return {"text": text, "json": result.get("structuredContent") or _parsed(text)}

    def scripted_result(self, given: Any) -> dict[str, Any]:
        """Completes a result from a script or a mock."""
        if not (isinstance(given, Mapping) and given and {*given} <= {"text", "json"}):
            given = {"text" if isinstance(given, str) else "json": given}
        text = as_text(given.get("text", given.get("json")))
        return {"text": text, "json": given.get("json", _parsed(text))}


def _parsed(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None
