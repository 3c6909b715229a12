"""Lists the environment variables that a package reads, for its manifest.

They are the models' API keys, and each `${NAME}` in the settings of a model, an MCP server
or a node. What the user's own Python reads cannot be known.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...shim.core.placeholders import VARIABLE, VARIABLE_WITH_DEFAULT
from ..analysis import Analysis
from ..dataflow.secret_texts import secret_texts
from ..ir import module as ir
from ..ir.interface import EnvironmentVariable
from ..ir.knowledge import Documents, Embedding
from ..ir.models import Endpoint
from ..ir.tools import Builtin
from ..providers import API_KEYS, VERTEX_AI_SWITCHES, provider_of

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
                found += _of_model(agent)
            found += _of_servers(agent)
            for base in ir.bases_of(agent):
                if isinstance(base, Documents) and base.embedding:
                    found += _of_embedding(base.embedding)
    for analysis in analyses:
        for node, fields in analysis.fields.items():
            description = f"A setting of a node of the type {node.type}."
            for setting in secret_texts(node, fields):
                found += _with_defaults(setting.text, description)
    by_name: dict[str, EnvironmentVariable] = {}
    # The strictest use of a variable decides. The order of the nodes does not.
    for variable in sorted(set(found), key=_strictest_first):
        by_name.setdefault(variable.name, variable)
    return tuple(by_name[name] for name in sorted(by_name))


def _strictest_first(variable: EnvironmentVariable) -> tuple[bool, int, str]:
    return not variable.is_required, len(variable.alternatives), variable.description


def _of_model(agent: ir.Llm) -> Iterator[EnvironmentVariable]:
    for endpoint, sampling, _ in agent.models:
        yield from _named_by(endpoint)
        yield from _of_provider(
            endpoint, Builtin("enterprise_web_search") in agent.tools
        )
        for name in _names_in(sampling.params):
            yield EnvironmentVariable(name, "A value in a model's params.")


def _of_embedding(model: Embedding) -> Iterator[EnvironmentVariable]:
    yield from _named_by(model.endpoint)
    yield from _of_provider(model.endpoint, needs_vertex=False)
    for name in _names_in(model.settings["params"]):
        yield EnvironmentVariable(name, "A value in a model's params.")


def _named_by(endpoint: Endpoint) -> Iterator[EnvironmentVariable]:
    """Yields the variables in a model's name and in its address."""
    if not endpoint.written:
        return
    for what, text in (("name", endpoint.written.model), ("URL", endpoint.base_url)):
        yield from _with_defaults(text, f"The {what} of a model, or a part of it.")


def _with_defaults(text: str, description: str) -> Iterator[EnvironmentVariable]:
    """Yields the variables in a text that may have `${NAME:-default}`."""
    for match in VARIABLE_WITH_DEFAULT.finditer(text):
        name, default = match.groups()
        about = f"{description} The default is {default}." if default else description
        yield EnvironmentVariable(name, about, is_required=default is None)


def _of_provider(
    endpoint: Endpoint, needs_vertex: bool
) -> Iterator[EnvironmentVariable]:
    name, provider = endpoint.model, provider_of(endpoint)
    # A URL that is only a variable with an empty default may turn out to be none.
    has_own_server = bool(re.sub(r"\$\{\w+:-\}", "", endpoint.base_url))
    if provider == "ollama_chat":
        address, context_length = _OLLAMA
        yield from [context_length] if has_own_server else [address, context_length]
    if endpoint.key_variable:
        yield EnvironmentVariable(endpoint.key_variable, f"The API key for {name}.")
    elif has_own_server or name.startswith("projects/"):
        # A server of the user's gets no key, and Vertex AI takes Google Cloud's credentials.
        return
    elif needs_vertex:
        switch, *others = VERTEX_AI_SWITCHES
        description = "Set it to 1, as enterprise_web_search needs Vertex AI."
        yield EnvironmentVariable(switch, description, alternatives=tuple(others))
    elif provider in API_KEYS:
        key, *others = API_KEYS[provider]
        description = f"The API key for the provider {provider}."
        is_certain = not (endpoint.base_url or endpoint.has_variable_provider)
        yield EnvironmentVariable(key, description, is_certain, tuple(others))


def _of_servers(agent: ir.Agent) -> Iterator[EnvironmentVariable]:
    for tool in ir.server_tools_of(agent):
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
