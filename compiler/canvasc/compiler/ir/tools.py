"""The tools that a model can have, apart from the user's functions and other agents."""

from dataclasses import dataclass
from typing import Any, NamedTuple

# These are ADK's own tools, each with its name in Python.
BUILTINS = {
    "exit_loop": "exit_loop",
    "load_memory": "load_memory_tool",
    "preload_memory": "preload_memory_tool",
    "load_artifacts": "load_artifacts_tool",
    "google_search": "google_search",
    "url_context": "url_context",
    "google_maps_grounding": "google_maps_grounding",
    "enterprise_web_search": "enterprise_web_search_tool",
}
RUN_BY_GOOGLE = (
    "google_search",
    "url_context",
    "google_maps_grounding",
    "enterprise_web_search",
)


class Builtin(NamedTuple):
    name: str


@dataclass(frozen=True)
class Script:
    """A script is an argument of an MCP server that names a file of the package."""

    path: str


class McpServer(NamedTuple):
    variable: str
    # The settings are JSON data, with Scripts in it.
    settings: dict[str, Any]


class McpTools(NamedTuple):
    server: McpServer
    # If this is empty, the model gets all of the server's tools.
    only: tuple[str, ...]
    # ADK closes an AgentTool's own tools after each call, when others may be using the server.
    leaves_open: bool


class HandoffTool(NamedTuple):
    # This has each target's description, by the name that the model calls it.
    targets: dict[str, str]
    # This is the target that the model hands back to, if there is one.
    parent: str
    max_handoffs: int | None
    # These targets are its siblings, if there is no `parent` to tell them from its children.
    siblings: tuple[str, ...] = ()
