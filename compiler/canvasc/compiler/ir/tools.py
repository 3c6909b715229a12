"""What a model can be given as a tool, apart from the user's functions and other agents."""

from dataclasses import dataclass
from typing import Any, NamedTuple

# ADK's own tools, each with its name in Python.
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
    """An argument that names a file of the package."""

    path: str


class McpServer(NamedTuple):
    variable: str
    # JSON data, with Scripts.
    settings: dict[str, Any]


class McpTools(NamedTuple):
    server: McpServer
    # Empty for all of them.
    only: tuple[str, ...]
    # ADK closes a helper's tools after each call, when others may be using the server.
    leaves_open: bool


class HandoffTool(NamedTuple):
    # What the model is told of each, by the name that it calls it.
    targets: dict[str, str]
    # The one among them that it hands back to, if any.
    parent: str
    max_handoffs: int | None
