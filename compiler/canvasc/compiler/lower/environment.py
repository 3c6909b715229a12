"""Lists the environment variables that a package reads, for its manifest.

They are the models' API keys, and each `${NAME}` in the settings of an MCP server or of a
node. What the user's own Python reads cannot be known.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ...shim.core.placeholders import VARIABLE
from ..analysis import Analysis
from ..ir import module as ir
from ..ir.module import EnvironmentVariable
from ..ir.tools import Builtin, McpTools
from ..nodes.spec import secret_fields
from ..providers import API_KEYS, VERTEX_AI_SWITCHES

_OLLAMA = (
    EnvironmentVariable(
        "OLLAMA_API_BASE", "The address of Ollama, if it is not on this machine.", False
    ),
    EnvironmentVariable(
        "OLLAMA_CONTEXT_LENGTH", "The size that Ollama's context starts at.", False
    ),
)


def environment_of(
    modules: Iterable[ir.Module], analyses: Iterable[Analysis]
) -> tuple[EnvironmentVariable, ...]:
    """Returns each variable once, sorted by name."""
    found: list[EnvironmentVariable] = []
    for module in modules:
        for agent in ir.children_first(module.root):
            if isinstance(agent, ir.Llm):
                found += [*_of_model(agent), *_of_servers(agent)]
    for analysis in analyses:
        for node in analysis.fields:
            texts = [text for _, text in secret_fields(node.config)]
            description = f"A setting of a node of the type {node.type}."
            found += (
                EnvironmentVariable(name, description) for name in _names_in(texts)
            )
    by_name: dict[str, EnvironmentVariable] = {}
    # The strictest use of a variable decides. The order of the nodes does not.
    for variable in sorted(set(found), key=_strictest_first):
        by_name.setdefault(variable.name, variable)
    return tuple(by_name[name] for name in sorted(by_name))


def _strictest_first(variable: EnvironmentVariable) -> tuple[bool, int, str]:
    return not variable.is_required, len(variable.alternatives), variable.description


def _of_model(model: ir.Llm) -> Iterator[EnvironmentVariable]:
    client, name, base_url, key_variable = model.endpoint
    provider = "gemini" if client == "gemini" else name.partition("/")[0]
    if provider == "ollama_chat":
        address, context_length = _OLLAMA
        yield from [context_length] if base_url else [address, context_length]
    if key_variable:
        yield EnvironmentVariable(key_variable, f"The API key for {name}.")
    elif base_url or name.startswith("projects/"):
        # A server of the user's gets no key, and Vertex AI takes Google Cloud's credentials.
        return
    elif Builtin("enterprise_web_search") in model.tools:
        switch, *others = VERTEX_AI_SWITCHES
        description = "Set it to 1, as enterprise_web_search needs Vertex AI."
        yield EnvironmentVariable(switch, description, alternatives=tuple(others))
    elif provider in API_KEYS:
        key, *others = API_KEYS[provider]
        description = f"The API key for the provider {provider}."
        yield EnvironmentVariable(key, description, alternatives=tuple(others))


def _of_servers(model: ir.Llm) -> Iterator[EnvironmentVariable]:
    for tool in model.tools:
        if isinstance(tool, McpTools):
            settings = dict(tool.server.settings)
            description = f"A setting of the MCP server {settings.pop('name')}."
            for name in _names_in(settings):
                yield EnvironmentVariable(name, description)


def _names_in(data: Any) -> Iterator[str]:
    """Yields the name in each `${NAME}` of the texts in some JSON data."""
    if isinstance(data, str):
        yield from VARIABLE.findall(data)
    elif isinstance(data, dict):
        yield from _names_in(list(data.values()))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _names_in(item)
