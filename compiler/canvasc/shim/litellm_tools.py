"""Keywords for a LiteLlm whose agent has tools."""

from typing import Any

# ADK runs the tools. Without this, LiteLLM looks among them for ones that it could run
# itself, and imports its proxy server's packages to do so. Those are not installed.
ADK_RUNS_TOOLS: dict[str, Any] = {"_skip_mcp_handler": True}
