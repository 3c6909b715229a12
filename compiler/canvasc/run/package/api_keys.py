"""Finding a missing API key before any model is called, rather than half way."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models import Gemini
from google.adk.tools.enterprise_search_tool import EnterpriseWebSearchTool

from ...errors import CannotRun, MissingApiKey
from ..adk_compat import keywords_given_to
from .protocol import Shim, drawn_name

_GOOGLE_CLOUD = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
# LiteLLM's own check knows one variable for each provider, and its clients take these too.
_ALTERNATIVES = {
    "AZURE_API_KEY": ("AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_CLIENT_ID"),
    "COHERE_API_KEY": ("CO_API_KEY",),
    "HUGGINGFACE_API_KEY": ("HF_TOKEN",),
    "OPENROUTER_API_KEY": ("OR_API_KEY",),
    "PERPLEXITYAI_API_KEY": ("PERPLEXITY_API_KEY",),
    "REPLICATE_API_KEY": ("REPLICATE_API_TOKEN",),
    "TOGETHERAI_API_KEY": (
        "TOGETHER_API_KEY",
        "TOGETHER_AI_API_KEY",
        "TOGETHER_AI_TOKEN",
    ),
    "VOLCENGINE_API_KEY": ("ARK_API_KEY",),
}


def check_api_keys(agents: Iterable[LlmAgent], shim: Shim) -> None:
    needed_by = defaultdict(list)
    for agent in agents:
        _check_google_cloud(agent)
        for variable in _missing_for(agent):
            needed_by[variable].append(drawn_name(agent, shim))
    if needed_by:
        faults = (
            f"{variable} is not set, and {names[0]} needs it"
            for variable, names in needed_by.items()
        )
        hint = "set it in the environment or in a `.env` file"
        raise MissingApiKey("; ".join(faults), hint)


def check_server_variables(toolsets: Iterable[Any]) -> None:
    for server in toolsets:
        for variable in getattr(server, "variables", ()):
            if variable not in os.environ:
                message = f"{variable} is not set, and the MCP server `{server.name}` needs it"
                raise CannotRun(
                    message, "set it in the environment or in a `.env` file"
                )


def key_variables(agents: Iterable[LlmAgent]) -> set[str]:
    """Those that the canvas names for its models' keys."""
    clients = (
        c for a in agents for c in (a.model, getattr(a.model, "llm_client", None))
    )
    return {
        name for client in clients if (name := getattr(client, "api_key_env_var", None))
    }


def _missing_for(agent: LlmAgent) -> Iterable[str]:
    model = agent.canonical_model
    # The shim's clients, which use the key that the canvas names and no other.
    for client in (model, getattr(model, "llm_client", None)):
        if hasattr(client, "api_key_env_var"):
            variable = getattr(client, "api_key_env_var", None)
            return [variable] if variable and not _is_set(variable) else []
    if type(model) is Gemini and not model.client_kwargs:
        has_key = _is_set("GOOGLE_API_KEY") or _is_set("GEMINI_API_KEY")
        return [] if _is_on_google_cloud(model) or has_key else ["GOOGLE_API_KEY"]
    if type(model).__name__ == "LiteLlm":
        # A hand-written one may have been given its key, which ADK keeps to itself.
        given = keywords_given_to(model).keys() & {
            "api_key",
            "api_base",
        }
        return [] if given else _missing_for_litellm(model.model)
    return []


def _missing_for_litellm(model: str) -> list[str]:
    # Imported late, as that takes seconds.
    from litellm.utils import validate_environment

    missing = validate_environment(model)["missing_keys"]
    keys = [name for name in missing if name.endswith("_API_KEY")][:1]
    # For Azure it lists the key whenever any of three variables is missing.
    return [
        key for key in keys if not any(map(_is_set, (key, *_ALTERNATIVES.get(key, ()))))
    ]


def _check_google_cloud(agent: LlmAgent) -> None:
    if not any(isinstance(tool, EnterpriseWebSearchTool) for tool in agent.tools):
        return
    model = agent.canonical_model
    if type(model) is Gemini and not (
        model.client_kwargs or _is_on_google_cloud(model)
    ):
        raise CannotRun(
            f"{agent.name} has `enterprise_web_search`, which needs Vertex AI",
            "set GOOGLE_GENAI_USE_ENTERPRISE=1, or use `google_search`",
        )


def _is_on_google_cloud(model: Gemini) -> bool:
    """Vertex AI takes the user's Google Cloud credentials, and needs no key."""
    return model.model.startswith("projects/") or any(
        os.environ.get(name, "").lower() in ("1", "true") for name in _GOOGLE_CLOUD
    )


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())
