"""Writes a model's client, its settings and its fallbacks."""

import json
from collections.abc import Iterator

from ..ir.models import Endpoint, Fallback, Sampling
from .arguments import given, seconds
from .imports import Imports
from .layout import bracketed
from .literals import data, string

# This is the shim's default, so a model that keeps it does not state it.
DEFAULT_TIMEOUT = 300


def model_argument(endpoint: Endpoint, use: Imports) -> str:
    name = endpoint.model
    # ADK knows a plain string as Gemini's only by how it starts.
    is_usual = name.startswith("gemini-") and name.isprintable()
    if is_usual and endpoint == Endpoint("gemini", name):
        return f"model={string(name)}"
    callee, arguments = _client(endpoint, use)
    return bracketed(f"model={callee}(", arguments, ")")


def config_argument(keyword: str, sampling: Sampling, use: Imports) -> list[str]:
    """Returns the argument that has the model's settings, if it has any."""
    if sampling == Sampling():
        return []
    opening = f"{keyword}={use('GenerateContentConfig')}("
    return [bracketed(opening, _settings(sampling, use), ")")]


def timeout_argument(timeout: float | None) -> list[str]:
    return given(timeout=None if timeout == DEFAULT_TIMEOUT else seconds(timeout))


def fallback(model: Fallback, use: Imports) -> str:
    callee, keywords = _client(model.endpoint, use)
    arguments = [
        f"{callee}({', '.join(keywords)})",
        *config_argument("config", model.sampling, use),
        *timeout_argument(model.timeout),
    ]
    return f"{use('Fallback')}({', '.join(arguments)})"


def _client(endpoint: Endpoint, use: Imports) -> tuple[str, list[str]]:
    """Returns the class or the function that makes the client, and its arguments."""
    client, model, base_url, variable, written = endpoint
    access = given(base_url=base_url, api_key_env_var=variable)
    if written:
        return use("model_from_env"), [*given(**written._asdict()), *access]
    if client == "gemini":
        return use("KeyedGemini" if access else "Gemini"), [
            *given(model=model),
            *access,
        ]
    arguments = given(model=model, api_base=base_url)
    if variable:
        arguments.append(f"**{use('key_from')}({string(variable)})")
    elif base_url:
        arguments.append(f"**{use('no_key')}()")
    return use("LiteLlm"), arguments


def _settings(sampling: Sampling, use: Imports) -> Iterator[str]:
    yield from given(
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        top_k=sampling.top_k,
        max_output_tokens=sampling.max_output_tokens,
        stop_sequences=sampling.stop_sequences,
        seed=sampling.seed,
    )
    if thinking := _thinking(sampling, use):
        yield f"thinking_config={use('ThinkingConfig')}({', '.join(thinking)})"
    if sampling.safety_settings:
        settings = (
            f"{use('SafetySetting')}(category={use('HarmCategory')}.{category}, "
            f"threshold={use('HarmBlockThreshold')}.{threshold})"
            for category, threshold in sampling.safety_settings
        )
        yield f"safety_settings=[{', '.join(settings)}]"
    if sampling.params:
        params = {name: json.loads(value) for name, value in sampling.params}
        yield f"http_options={use('HttpOptions')}(extra_body={data(params)})"


def _thinking(sampling: Sampling, use: Imports) -> list[str]:
    effort, budget = (
        sampling.reasoning_effort,
        given(thinking_budget=sampling.thinking_budget),
    )
    if effort == "none":
        # ADK has no level for this.
        return budget or given(thinking_budget=0)
    if effort:
        return [f"thinking_level={use('ThinkingLevel')}.{effort.upper()}", *budget]
    return budget
