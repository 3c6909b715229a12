"""Turns a source's sampling settings, in any vendor's spelling, into a `modelConfig`'s.

A source's editor saves whatever was typed into it. So each value is validated as `check`
would validate it, and one that would be refused is left out, with a note.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ...compiler.diagnostics import code_span
from ...compiler.nodes.config import SingleModelConfig
from ...compiler.providers import InvalidModelConfig, ModelChoice, provider_of
from ...compiler.rules.unsupported_setting import rejected_settings
from ..canvas.builder import CanvasBuilder
from ..result import Json, Origin

# The names on the left are in lower case, without underscores.
_FIELDS = {
    "temperature": "temperature",
    **dict.fromkeys(["topp", "p"], "topP"),
    **dict.fromkeys(["topk", "k"], "topK"),
    **dict.fromkeys(
        ["maxtokens", "maxtokenstosample", "maxoutputtokens", "maxnewtokens"]
        + ["maxcompletiontokens", "maxtokencount", "maxgenlen", "numpredict"],
        "maxTokens",
    ),
    **dict.fromkeys(["stop", "stopsequence", "stopsequences"], "stop"),
    **dict.fromkeys(["seed", "randomseed"], "seed"),
    **dict.fromkeys(["reasoningeffort", "thinkinglevel"], "reasoningEffort"),
    **dict.fromkeys(
        ["thinkingbudget", "reasoningbudget", "budgettokens"], "thinkingBudget"
    ),
    "safetysettings": "safetySettings",
}
_THINKING_SWITCHES = (
    *("thinking", "think", "enablethinking", "extendedthinking"),
    *("thinkingmode", "reasoningtype"),
)
# At these values, a setting asks for nothing.
_UNSET: tuple[object, ...] = (None, "", [], {})
_PENALTIES = {
    "frequencypenalty": "frequency_penalty",
    "presencepenalty": "presence_penalty",
}
_PROVIDERS_WITH_OWN_API = ("anthropic", "bedrock")
# Other providers, or some of their models, refuse a call that has a penalty.
_PROVIDERS_WITH_PENALTIES = (
    "custom",
    "openai",
    "azure",
    "deepseek",
    "openrouter",
    "volcengine",
)
_OLLAMA_OPTIONS = {
    name.replace("_", ""): name
    for name in ("num_ctx", "num_gpu", "num_thread", "repeat_penalty", "repeat_last_n")
    + ("min_p", "mirostat", "mirostat_eta", "mirostat_tau", "tfs_z")
}
# These are fields of the request that OpenAI-compatible vendors add to OpenAI's.
_COMPATIBLE_PARAMS = {
    name.replace("_", ""): name
    for name in ("repetition_penalty", "min_p", "enable_search", "do_sample")
}


def settings_for(
    builder: CanvasBuilder, origin: Origin, endpoint: Json, given: Mapping[str, Any]
) -> Json:
    """Returns the fields for the settings that the model at `endpoint` takes."""
    provider = _provider(endpoint)
    fields: Json = {}
    params: Json = {}
    switches: dict[str, Any] = {}
    for name, written in given.items():
        plain = re.sub(r"[_-]", "", str(name).lower())
        value = written if _FIELDS.get(plain) == "stop" else _parsed(written)
        if value in _UNSET:
            continue
        if plain in _THINKING_SWITCHES:
            switches[plain] = value
        elif field := _FIELDS.get(plain):
            if (checked := _checked(field, value)) is not None:
                fields[field] = checked
            elif value not in (0, -1):
                # Vendors take 0 or -1 for "no limit", which needs no note.
                text = f"the model's setting {code_span(str(name))} has a value that no model takes"
                builder.note("not carried over", origin, text)
        elif param := _param(provider, plain, value):
            params |= param
        elif value not in (False, "text", "disabled"):
            text = f"the model's setting {code_span(str(name))}"
            builder.note("not carried over", origin, text)

    for switch, value in switches.items():
        _switch_thinking(provider, switch, value, fields, params)
    if "enable_thinking" in params and "thinkingBudget" in fields:
        # The vendors that have this switch take a budget in a field of their own.
        params["thinking_budget"] = fields.pop("thinkingBudget")
    if params:
        fields["params"] = params
    return _without_rejected(endpoint, fields)


def _provider(endpoint: Json) -> str:
    """Returns `custom`, LiteLLM's prefix, or "" if only the environment will say."""
    with suppress(InvalidModelConfig):
        choice = ModelChoice().under(SingleModelConfig.model_validate(endpoint))
        if not choice.endpoint.has_variable_provider:
            return str(endpoint.get("provider") or provider_of(choice.endpoint))
    return ""


def _parsed(value: Any) -> Any:
    """Reads a number or a boolean that was saved as text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if isinstance(parsed, int | float):
                return parsed
    return value


def _checked(field: str, value: Any) -> Any:
    """Returns the value as the field takes it, or None if it does not."""
    if field == "stop":
        texts = value if isinstance(value, list) else [value]
        value = [str(text) for text in texts if text not in _UNSET]
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str):
        value = value.lower()
    try:
        SingleModelConfig.model_validate({field: value})
    except ValidationError:
        return None
    return value


def _param(provider: str, name: str, value: Any) -> Json:
    """Returns the setting as a field of the provider's request, if it has one."""
    is_ollama = provider == "ollama_chat"
    if (name, value) in (("responseformat", "json_object"), ("format", "json")):
        if provider == "gemini":
            return {"responseMimeType": "application/json"}
        if provider and provider not in _PROVIDERS_WITH_OWN_API:
            return {"response_format": {"type": "json_object"}}
    if not isinstance(value, int | float) or not abs(value) < 2**31:
        return {}
    if name in _PENALTIES and value:
        if provider == "gemini":
            return {name.replace("penalty", "Penalty"): value}
        if provider in _PROVIDERS_WITH_PENALTIES:
            return {_PENALTIES[name]: value}
    if is_ollama and name in _OLLAMA_OPTIONS:
        return {_OLLAMA_OPTIONS[name]: value}
    if provider == "custom" and name in _COMPATIBLE_PARAMS:
        return {_COMPATIBLE_PARAMS[name]: value}
    return {}


def _switch_thinking(
    provider: str, switch: str, value: Any, fields: Json, params: Json
) -> None:
    """Applies a setting that turns thinking on or off to the `fields` and `params`."""
    is_on = value not in (False, "disabled", "off")
    if not is_on:
        # An editor keeps the budget while the switch is off.
        fields.pop("thinkingBudget", None)
        fields.pop("reasoningEffort", None)
    if provider == "custom" and switch == "enablethinking":
        params["enable_thinking"] = is_on
    elif provider in ("custom", "volcengine", "deepseek") and switch == "thinking":
        if value != "auto":
            params["thinking"] = {"type": "enabled" if is_on else "disabled"}
    elif not is_on:
        # Claude thinks only when it is asked to.
        if provider not in _PROVIDERS_WITH_OWN_API:
            fields["reasoningEffort"] = "none"
    elif provider != "gemini" and "thinkingBudget" not in fields:
        fields.setdefault("reasoningEffort", "low")


def _without_rejected(endpoint: Json, fields: Json) -> Json:
    """Leaves out what would not be sent to this model anyway, so that `check` does not warn."""
    with suppress(InvalidModelConfig):
        config = SingleModelConfig.model_validate(endpoint | fields)
        for field, _ in rejected_settings(ModelChoice().under(config)):
            # A model may take some of the stop texts, though not all.
            if field != "stop":
                fields.pop(field, None)
    return {name: value for name, value in fields.items() if value != []}
