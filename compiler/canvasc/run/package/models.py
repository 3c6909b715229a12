"""Creates the model that `--model` names, and checks that models have their API keys.

The checks run before any model is called, so that a run does not fail half way.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models import BaseLlm, Gemini
from google.adk.tools.enterprise_search_tool import EnterpriseWebSearchTool
from google.adk.tools.google_maps_grounding_tool import GoogleMapsGroundingTool
from google.adk.tools.google_search_tool import GoogleSearchTool
from google.adk.tools.url_context_tool import UrlContextTool
from google.genai.types import GenerateContentConfig

from ...compiler.nodes.config import ModelConfig
from ...compiler.providers import (
    API_KEYS,
    VERTEX_AI_SWITCHES,
    InvalidModelConfig,
    endpoint_of,
)
from ...errors import CannotRun, MissingApiKey
from ...shim.core.placeholders import VARIABLE
from ..adk_compat import copy_with, keywords_given_to
from .protocol import Shim, options_of

_GEMINI_TOOLS = (
    EnterpriseWebSearchTool,
    GoogleMapsGroundingTool,
    GoogleSearchTool,
    UrlContextTool,
)
_HOW_TO_SET = "set it in the environment or in a `.env` file"
# LiteLLM's own check knows one variable for each provider, and its clients take these too.
_ALTERNATIVES = {key: others for key, *others in API_KEYS.values()}
# These run on the user's own machine, or take a cloud's credentials.
_NEED_NO_KEY = (
    "bedrock",
    "hosted_vllm",
    "lm_studio",
    "ollama",
    "ollama_chat",
    "sagemaker",
    "vertex_ai",
)


def model_named(name: str) -> BaseLlm:
    """Returns a client for the model, at its provider's usual address."""
    try:
        endpoint = endpoint_of(ModelConfig.model_validate({"model": name}))
    except InvalidModelConfig as fault:
        hint = "give it a prefix, as in `openai/gpt-5`"
        raise CannotRun(fault.args[1], hint) from None
    assert endpoint
    if endpoint.client == "gemini":
        return Gemini(model=endpoint.model)
    from google.adk.models.lite_llm import LiteLlm

    from ...shim.llm.litellm_model import adapted

    # A package that was built for Gemini alone could not adapt it by itself.
    return adapted(LiteLlm(model=endpoint.model))


def gemini_only_tool(agent: LlmAgent, model: BaseLlm) -> str | None:
    """Returns the name of a tool of the agent's that this model cannot use, if any."""
    if isinstance(model, Gemini):
        return None
    names = (tool.name for tool in agent.tools if isinstance(tool, _GEMINI_TOOLS))
    return next(names, None)


def fallbacks_of(agent: LlmAgent) -> Sequence[Any]:
    """Returns the `Fallback`s that the agent may call. An older package has none."""
    if getattr(agent, "canvasc_model_is_replaced", False):
        return ()
    return getattr(options_of(agent), "fallbacks", ())


def with_other_model(agent: LlmAgent, model: BaseLlm) -> LlmAgent:
    """Returns a copy that calls this model alone, without its own provider's `params`."""
    config = agent.generate_content_config
    if config and config.http_options:
        options = copy_with(config.http_options, extra_body=None)
        config = copy_with(config, http_options=options)
    return copy_with(
        agent,
        model=model,
        generate_content_config=config,
        canvasc_model_is_replaced=True,
    )


def check_api_keys(agents: Iterable[LlmAgent], shim: Shim) -> None:
    first_user: dict[str, str] = {}
    for agent in agents:
        _check_google_cloud(agent)
        name, fallbacks = shim.drawn_name(agent), fallbacks_of(agent)
        models = [(agent.canonical_model, agent.generate_content_config, name)]
        models += ((f.model, f.config, f"the fallback of {name}") for f in fallbacks)
        for model, config, user in models:
            if fault := getattr(model, "canvasc_fault", None):
                raise CannotRun(f"{user} cannot be called: {fault}", _HOW_TO_SET)
            for variable in filter(
                None, [_missing_key(model), *_unset_in_params(config)]
            ):
                first_user.setdefault(variable, user)
    if first_user:
        faults = (
            f"{variable} is not set, and {name} needs it"
            for variable, name in first_user.items()
        )
        raise MissingApiKey("; ".join(faults), _HOW_TO_SET)


def check_embedding_keys(agents: Iterable[BaseAgent]) -> None:
    for embedding, user in embeddings_of(agents):
        _check_embedding_key(embedding, user)


def embeddings_of(agents: Iterable[BaseAgent]) -> Iterator[tuple[Any, str]]:
    """Yields the embedding model and the title of each knowledge base that is searched."""
    searchers: list[Any] = []
    for agent in agents:
        searchers += [agent, *getattr(agent, "tools", ())]
    for searcher in searchers:
        for base in searcher.bases if hasattr(searcher, "uses_embeddings") else ():
            if embedding := getattr(base, "embedding", None):
                yield embedding, f"the knowledge base `{base.name}`"


def _check_embedding_key(embedding: Any, user: str) -> None:
    try:
        provider, _, url = embedding.endpoint()
    except Exception as fault:  # noqa: BLE001 - each package has its own `Unusable`
        raise CannotRun(f"{user} cannot be searched: {fault}", _HOW_TO_SET) from None
    variables: Sequence[str] = () if url else API_KEYS.get(provider, ())
    if embedding.api_key_env_var:
        variables = [embedding.api_key_env_var]
    if variables and not any(map(_is_set, variables)):
        raise MissingApiKey(
            f"{variables[0]} is not set, and {user} needs it", _HOW_TO_SET
        )


def check_server_variables(servers: Iterable[Any]) -> None:
    for server in servers:
        for name in getattr(server, "variables", ()):
            if name not in os.environ:
                user = f"the MCP server `{server.name}`"
                raise CannotRun(f"{name} is not set, and {user} needs it", _HOW_TO_SET)


def check_leaf_variables(leaf: BaseAgent, shim: Shim) -> None:
    for name in getattr(leaf, "variables", ()):
        if not os.environ.get(name, "").strip():
            user = shim.drawn_name(leaf)
            raise CannotRun(f"{name} is not set, and {user} needs it", _HOW_TO_SET)


def needs_of_step(step: BaseAgent) -> list[tuple[str, str]]:
    """Lists what a step's function says that it needs and lacks, each with a hint."""
    function = getattr(step, "function", None)
    variables = getattr(function, "required_variables", ())
    libraries = getattr(function, "missing_libraries", ())
    return [
        (f"{name} is not installed", f"run `pip install {' '.join(libraries)}`")
        for name in libraries
    ] + [
        (f"{name} is not set", _HOW_TO_SET)
        for name in variables
        if not os.environ.get(name)
    ]


def check_step_needs(step: BaseAgent, shim: Shim) -> None:
    for lack, hint in needs_of_step(step):
        raise CannotRun(f"{lack}, and {shim.drawn_name(step)} needs it", hint)


def key_variables(agents: Iterable[LlmAgent]) -> set[str]:
    """Returns the environment variables that the canvas names for its models' keys."""
    models: list[object] = []
    for agent in agents:
        models += [agent.model, *(fallback.model for fallback in fallbacks_of(agent))]
    clients = map(_shim_client, models)
    return {
        client.api_key_env_var
        for client in clients
        if client and client.api_key_env_var
    }


def _unset_in_params(config: GenerateContentConfig | None) -> list[str]:
    params = config.http_options.extra_body if config and config.http_options else None
    names = VARIABLE.findall(json.dumps(params, default=str))
    return [name for name in names if name not in os.environ]


def _shim_client(model: object) -> Any:
    """Returns the shim's client, which uses the key that the canvas names and no other."""
    for client in (model, getattr(model, "llm_client", None)):
        if hasattr(client, "api_key_env_var"):
            return client
    return None


def _missing_key(model: BaseLlm) -> str | None:
    """Returns the environment variable that the model needs, if it is not set."""
    if client := _shim_client(model):
        variable: str | None = client.api_key_env_var
        return variable if variable and not _is_set(variable) else None
    if type(model) is Gemini and not model.client_kwargs:
        has_key = _is_set("GOOGLE_API_KEY") or _is_set("GEMINI_API_KEY")
        return None if has_key or _is_on_google_cloud(model) else "GOOGLE_API_KEY"
    # The author of a hand-written one may have given it a key, or a server of their own.
    is_configured = keywords_given_to(model).keys() & {"api_key", "api_base"}
    if type(model).__name__ == "LiteLlm" and not is_configured:
        return _missing_litellm_key(model.model)
    return None


def _missing_litellm_key(model: str) -> str | None:
    provider = model.partition("/")[0]
    variables = API_KEYS.get(provider, [f"{provider.upper()}_API_KEY"])
    if provider in _NEED_NO_KEY or any(map(_is_set, variables)):
        return None
    # This import takes seconds, which a run that the cache answers need not spend.
    from litellm.utils import validate_environment

    missing: list[str] = validate_environment(model)["missing_keys"]
    key = next((name for name in missing if name.endswith("_API_KEY")), None)
    # For Azure it lists the key whenever any of three variables is missing.
    if key and any(map(_is_set, (key, *_ALTERNATIVES.get(key, ())))):
        return None
    return key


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
        os.environ.get(name, "").lower() in ("1", "true") for name in VERTEX_AI_SWITCHES
    )


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())
