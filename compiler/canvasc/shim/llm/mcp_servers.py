"""MCP servers: one connection to each for the whole workflow, and no silent failure."""

import asyncio
import base64
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.mcp_tool.mcp_session_manager import (
    SseConnectionParams,
    StdioConnectionParams,
    StreamableHTTPConnectionParams,
)
from google.adk.tools.mcp_tool.mcp_toolset import McpToolset
from google.adk.tools.tool_context import ToolContext
from google.genai.types import Part
from mcp import StdioServerParameters

from ..adk_compat.tools import tools_of_agent
from ..core.errors import Unusable, failure
from ..core.redaction import known_secrets, without_secrets
from ..core.secret_detection import is_secret_name
from ..core.variables import expanded, variables_in, without_values

_PACKAGE = Path(__file__).absolute().parents[2]
# Every provider takes these.
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp")


def in_package(path: str) -> str:
    """Returns the absolute path of a file in the package, such as a server's script."""
    return str(_PACKAGE / path)


@dataclass(eq=False)
class McpServer:
    """A server that is started when a model first needs it, and closed with the Runner."""

    name: str
    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    # It has so many seconds to start, and for each call.
    timeout: float = 60
    # Its URL speaks the older transport, and not streamable HTTP.
    uses_sse: bool = False
    _toolset: McpToolset | None = field(default=None, init=False, repr=False)
    _tool_names: list[str] | None = field(default=None, init=False, repr=False)

    @property
    def variables(self) -> list[str]:
        texts = (
            self.command,
            *self.args,
            *self.env.values(),
            self.url,
            *self.headers.values(),
        )
        return variables_in(texts)

    async def tools(self, context: ReadonlyContext | None) -> list[BaseTool]:
        if unset := [name for name in self.variables if name not in os.environ]:
            raise Unusable(
                f"the MCP server `{self.name}` needs {unset[0]}, which is not set"
            )
        try:
            self._toolset = self._toolset or self._connected()
            tools: list[BaseTool] = await self._toolset.get_tools(context)
        except Exception as error:  # noqa: BLE001 - its text may hold a secret
            cause = without_values(_root_cause(error), self.variables)
            what = (
                f"{self.url} cannot be reached"
                if self.url
                else f"`{self.command}` did not start"
            )
            raise Unusable(
                f"the MCP server `{self.name}` failed, as {what}: {cause}"
            ) from None
        for tool in tools:
            tool.run_async = partial(self._call, tool.run_async)  # type: ignore[method-assign]
        self._tool_names = [tool.name for tool in tools]
        return tools

    async def tool_names(self, context: ReadonlyContext) -> list[str]:
        """Returns the names as they were last listed, which spares the server a request."""
        if self._tool_names is None:
            return [tool.name for tool in await self.tools(context)]
        return self._tool_names

    async def close(self) -> None:
        if toolset := self._toolset:
            self._toolset = self._tool_names = None
            await toolset.close()

    async def _call(self, run: Any, **arguments: Any) -> Any:
        """Calls a tool with a timeout, and redacts its result, which the session will keep."""
        try:
            async with asyncio.timeout(self.timeout):
                result = await run(**arguments)
        except TimeoutError:
            return {"error": f"the call timed out after {self.timeout:g} s"}
        if isinstance(result, dict) and isinstance(result.get("error"), str):
            return {"error": without_values(result["error"], self.variables)}
        # A server may quote what it was given, as in "the token ... has expired".
        settings = (*self.env.items(), *self.headers.items())
        named = variables_in(text for name, text in settings if is_secret_name(name))
        return without_secrets(_with_images(result), known_secrets(named))

    def _connected(self) -> McpToolset:
        if self.url:
            headers = {name: expanded(text) for name, text in self.headers.items()}
            kind = (
                SseConnectionParams if self.uses_sse else StreamableHTTPConnectionParams
            )
            http = kind(
                url=expanded(self.url),
                headers=headers,
                timeout=self.timeout,
                # `_call` keeps the time. This limit would end the whole connection.
                sse_read_timeout=self.timeout + 300,
            )
            return McpToolset(connection_params=http)
        # This Python has the package's requirements, and the one on the PATH may not.
        is_python = self.command in ("python", "python3")
        program = StdioServerParameters(
            command=sys.executable if is_python else expanded(self.command),
            args=[expanded(text) for text in self.args],
            env={name: expanded(text) for name, text in self.env.items()},
        )
        stdio = StdioConnectionParams(server_params=program, timeout=self.timeout)
        return McpToolset(connection_params=stdio, errlog=sys.__stderr__ or sys.stderr)


class McpTools(BaseToolset):
    """A server's tools, or `only` some of them.

    A tool is called `SERVER/TOOL` if the node has another of the same name.
    """

    def __init__(
        self, server: McpServer, *, only: Sequence[str] = (), leaves_open: bool = False
    ) -> None:
        super().__init__(disable_invocation_cache=True)
        self.server, self.only, self._leaves_open = server, only, leaves_open
        # This leaves out its address and secrets, as a run may be resumed with new ones.
        self.canvasc_identity = server.name, only
        self._faults: dict[str, str] = {}

    async def get_tools(
        self, readonly_context: ReadonlyContext | None = None
    ) -> list[BaseTool]:
        try:
            tools = self.chosen(await self.server.tools(readonly_context))
            if readonly_context:
                taken = await self._other_names(readonly_context)
                for tool in tools:
                    if tool.name in taken:
                        tool.name = f"{self.server.name}/{tool.name}"
            return tools
        except Unusable as fault:
            # From here, ADK would only log it, and let the model go on without its tools.
            invocation = readonly_context.invocation_id if readonly_context else ""
            self._faults[invocation] = str(fault)
            return []

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        if fault := self._faults.pop(tool_context.invocation_id, None):
            raise failure(tool_context.agent_name, fault)

    async def close(self) -> None:
        if not self._leaves_open:
            await self.server.close()

    async def _other_names(self, context: ReadonlyContext) -> set[str]:
        """Lists the names of the node's tools that are not from this server."""
        names: set[str] = set()
        for other in tools_of_agent(context):
            if isinstance(other, McpTools):
                if other.server is not self.server:
                    names.update(other.only or await other.server.tool_names(context))
            elif isinstance(other, BaseToolset):
                tools = await other.get_tools_with_prefix(context)
                names.update(tool.name for tool in tools)
            else:
                names.add(getattr(other, "name", "") or getattr(other, "__name__", ""))
        return names

    def chosen(self, tools: list[BaseTool]) -> list[BaseTool]:
        offered = [tool.name for tool in tools]
        if missing := [name for name in self.only if name not in offered]:
            raise Unusable(
                f"the MCP server `{self.server.name}` has no tool `{missing[0]}`. "
                f"It has: {', '.join(offered) or 'none'}"
            )
        return [tool for tool in tools if tool.name in (self.only or offered)]


def _with_images(result: Any) -> Any:
    """Turns a result's images into parts. ADK would show a model their base64 as text."""
    if not (isinstance(result, dict) and result.get("content")):
        return result
    content = []
    for block in result["content"]:
        file = block.get("resource", block)
        key = "data" if file is block else "blob"
        if file.get("mimeType") in _IMAGE_TYPES and key in file:
            data = base64.b64decode(file.pop(key))
            content.append(Part.from_bytes(data=data, mime_type=file["mimeType"]))
        content.append(block)
    return result | {"content": content}


def _root_cause(error: BaseException) -> str:
    inner = (
        error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__
    )
    if inner and str(inner):
        return _root_cause(inner)
    return str(error).partition("\n")[0] or type(error).__name__
