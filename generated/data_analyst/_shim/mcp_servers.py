"""MCP servers: one connection to each for the whole workflow, and no silent failure."""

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
    StdioConnectionParams,
    StreamableHTTPConnectionParams,
)
from google.adk.tools.mcp_tool.mcp_toolset import McpToolset
from google.adk.tools.tool_context import ToolContext
from mcp import StdioServerParameters

from .errors import Unusable, failure
from .redaction import is_for_secret, known_secrets, without_secrets
from .variables import expanded, variables_in, without_values

_PACKAGE = Path(__file__).absolute().parents[1]


def in_package(path: str) -> str:
    return str(_PACKAGE / path)


@dataclass(eq=False)
class McpServer:
    """It is started when a model first needs it, and stopped when the Runner is closed."""

    name: str
    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    # Seconds to start, and for each call.
    timeout: float = 60
    _toolset: McpToolset | None = field(default=None, init=False, repr=False)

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
        return tools

    async def close(self) -> None:
        if toolset := self._toolset:
            self._toolset = None
            await toolset.close()

    async def _call(self, run: Any, **arguments: Any) -> Any:
        """ADK gives a broken connection's error to the model, and so to the session."""
        result = await run(**arguments)
        if isinstance(result, dict) and isinstance(result.get("error"), str):
            return {"error": without_values(result["error"], self.variables)}
        # A server may quote what it was given, as in "the token ... has expired".
        settings = (*self.env.items(), *self.headers.items())
        named = variables_in(text for name, text in settings if is_for_secret(name))
        return without_secrets(result, known_secrets(named))

    def _connected(self) -> McpToolset:
        if self.url:
            headers = {name: expanded(text) for name, text in self.headers.items()}
            http = StreamableHTTPConnectionParams(
                url=expanded(self.url), headers=headers, timeout=self.timeout
            )
            return McpToolset(connection_params=http)
        # The Python that has this package's requirements, whatever is on the PATH.
        is_python = self.command in ("python", "python3")
        program = StdioServerParameters(
            command=sys.executable if is_python else expanded(self.command),
            args=[expanded(text) for text in self.args],
            env={name: expanded(text) for name, text in self.env.items()},
        )
        stdio = StdioConnectionParams(server_params=program, timeout=self.timeout)
        return McpToolset(connection_params=stdio, errlog=sys.__stderr__ or sys.stderr)


class McpTools(BaseToolset):
    """A server's tools, or `only` some of them."""

    def __init__(
        self, server: McpServer, *, only: Sequence[str] = (), leaves_open: bool = False
    ) -> None:
        super().__init__(disable_invocation_cache=True)
        self.server, self.only, self._leaves_open = server, only, leaves_open
        # Not its address or its secrets: a run may well be resumed with new ones.
        self.canvasc_identity = server.name, only
        self._faults: dict[str, str] = {}

    async def get_tools(
        self, readonly_context: ReadonlyContext | None = None
    ) -> list[BaseTool]:
        try:
            return self._chosen(await self.server.tools(readonly_context))
        except Unusable as fault:
            # From here, ADK would only log it, and let the model go on without its tools.
            self._faults[readonly_context.invocation_id if readonly_context else ""] = (
                str(fault)
            )
            return []

    async def process_llm_request(
        self, *, tool_context: ToolContext, llm_request: LlmRequest
    ) -> None:
        if fault := self._faults.pop(tool_context.invocation_id, None):
            raise failure(tool_context.agent_name, fault)

    async def close(self) -> None:
        if not self._leaves_open:
            await self.server.close()

    def _chosen(self, tools: list[BaseTool]) -> list[BaseTool]:
        offered = [tool.name for tool in tools]
        if missing := [name for name in self.only if name not in offered]:
            raise Unusable(
                f"the MCP server `{self.server.name}` has no tool `{missing[0]}`. "
                f"It has: {', '.join(offered) or 'none'}"
            )
        return [tool for tool in tools if tool.name in (self.only or offered)]


def _root_cause(error: BaseException) -> str:
    inner = (
        error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__
    )
    if inner and str(inner):
        return _root_cause(inner)
    return str(error).partition("\n")[0] or type(error).__name__
