"""Makes the reply cache's key: a digest of all in a request that can change its reply.

It has nothing that differs between equal runs, and no secret, so a new API key changes
nothing. It imports no provider's client.
"""

import json
import os
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.genai.types import HttpOptions
from pydantic_core import to_jsonable_python

from ...compiler.providers import ADDRESS_ENDINGS, VERTEX_AI_SWITCHES
from ...shim.adk_compat.addresses import address_of
from ...shim.core.placeholders import VARIABLE
from ...shim.core.redaction import known_secrets, without_secrets
from ...shim.llm.provider_requests import json_schema_of
from ..adk_compat import keywords_given_to

# These settings of a model say how it is reached, and not what it answers.
_TRANSPORT = {
    "api_key",
    "api_key_env_var",
    "credentials",
    "llm_client",
    "retry_options",
    "timeout",
}
# The variables of these providers do not begin with the provider's name.
_VARIABLE_STARTS = {
    "bedrock": ("AWS",),
    "gemini": ("GEMINI", "GOOGLE"),
    "vertex": ("VERTEX", "GOOGLE"),
}


def digest_of(model: BaseLlm, request: LlmRequest, repeat: int) -> str:
    settings = _as_data([_model_settings(model), _http_settings(request)])
    whole = [
        repeat,
        without_secrets(settings, known_secrets()),
        request.model,
        request.previous_interaction_id,
        _config(request),
        list(_messages(request)),
    ]
    # Keys stay in their order, because that of a schema's fields shapes the reply.
    return sha256(json.dumps(whole).encode()).hexdigest()


def _model_settings(model: BaseLlm) -> dict[str, Any]:
    kind = next(kind for kind in type(model).__mro__ if not _is_shims(kind))
    settings = dict(model) | keywords_given_to(model)
    # The shim's subclass fills this in with its key, at the first call.
    client = settings.pop("client_kwargs", None)
    if client and kind is type(model):
        settings |= client
    settings["class"] = kind.__qualname__
    if not address_of(model):
        provider = "gemini" if kind.__name__ == "Gemini" else _provider_of(model.model)
        settings["environment"] = _address_variables(provider)
    return {
        name: value
        for name, value in sorted(settings.items())
        if value is not None and name not in _TRANSPORT
    }


def _is_shims(kind: type) -> bool:
    """Such a class only adapts a stock model, which `--model` names without it."""
    return "._shim." in kind.__module__ or kind.__module__.startswith("canvasc.shim.")


def _provider_of(name: str) -> str:
    """Returns "ollama" for `ollama_chat/llama3`. LiteLLM takes a bare name for OpenAI's."""
    prefix, slash, _ = name.partition("/")
    if not slash:
        return "anthropic" if name.startswith("claude") else "openai"
    return prefix.partition("_")[0]


def _address_variables(provider: str) -> dict[str, str]:
    starts = _VARIABLE_STARTS.get(provider, (provider.upper(),))
    return {
        name: os.environ[name]
        for name in sorted(os.environ)
        if name.startswith(starts)
        and (name.endswith(ADDRESS_ENDINGS) or name in VERTEX_AI_SWITCHES)
    }


def _http_settings(request: LlmRequest) -> Any:
    """Returns the headers and `params`, with the values of the variables that they name."""
    options = request.config.http_options or HttpOptions()
    settings = _as_data(options.model_dump(exclude_none=True, exclude=_TRANSPORT))
    names = VARIABLE.findall(json.dumps(settings))
    return [settings, [os.environ.get(name) for name in names]]


def _config(request: LlmRequest) -> Any:
    """Returns the instruction, the settings, the tools and the schema."""
    config = request.config
    # Labels are for billing, and ADK puts the agent's name among them.
    apart = {"http_options", "labels", "response_schema"}
    fields = config.model_dump(
        mode="json", exclude_none=True, exclude=apart, fallback=repr
    )
    schema = json_schema_of(config.response_schema) or config.response_schema
    return [fields, _as_data(schema)]


def _messages(request: LlmRequest) -> Iterator[Any]:
    """Yields the messages, with a number in place of each tool call's random id."""
    numbers: dict[str, int] = {}
    for content in request.contents:
        message = content.model_dump(mode="json", exclude_none=True, fallback=repr)
        for part in message.get("parts", ()):
            call = part.get("function_call") or part.get("function_response") or {}
            if "id" in call:
                call["id"] = numbers.setdefault(call["id"], len(numbers))
        yield message


def _as_data(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=repr)
