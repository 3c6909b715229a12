"""The feature for a model with settings that differ from one provider to the next.

Generated code states them in a `GenerateContentConfig`, with `params` as its extra body.
They are put into each provider's form here, as only a run knows for sure which is called.
"""

import logging
import os
import re
from functools import cache, partial
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.adk.models.llm_request import LlmRequest
from google.genai.types import (
    GenerateContentConfig,
    GenerationConfig,
    ThinkingConfig,
    ThinkingLevel,
)
from pydantic.alias_generators import to_camel, to_snake

from ..core.errors import Unusable
from ..core.placeholders import VARIABLE
from .litellm_arguments import Arguments, is_litellm, with_edited_arguments
from .model_call import ModelCall, SilenceLimit
from .setting_support import (
    SETTING_FIELDS,
    is_from_openai,
    most_stop_sequences,
    settings_left_out,
)

_log = logging.getLogger("canvasc")

_THINKING_FIELDS = {
    "reasoningEffort": "thinking_level",
    "thinkingBudget": "thinking_budget",
}
# Google's OpenAI-compatible API gives Gemini 2.5 these budgets for each effort.
_BUDGETS = {"MINIMAL": 1024, "LOW": 1024, "MEDIUM": 8192, "HIGH": 24576, "XHIGH": 24576}
_SMALLEST_PRO_BUDGET = 128
# These speak OpenAI's API, in which LiteLLM sends an extra body as it is.
_OPENAI_API = ("openai/", "azure/", "hosted_vllm/")
# Ollama has these at the top of a request, and all other settings under `options`.
_OLLAMA_FIELDS = ("format", "keep_alive", "logprobs", "shift", "think", "truncate")


class ModelSettings(ModelCall):
    """A call whose settings are first changed to those that its model takes."""

    @classmethod
    def applies_to(cls, model: BaseLlm) -> bool:
        return isinstance(model, Gemini) or is_litellm(model)

    def __init__(
        self, model: BaseLlm, request: LlmRequest, stream: bool, silence: SilenceLimit
    ) -> None:
        super().__init__(model, request, stream, silence)
        config, is_gemini = self._request.config, isinstance(model, Gemini)
        name = f"gemini/{model.model}" if is_gemini else model.model
        _leave_out_refused(config, name)
        params = _take_params(config)
        if is_gemini:
            _adapt_thinking_for_gemini(config, name)
            if params and config.http_options:
                config.http_options.extra_body = _as_gemini_body(params)
        else:
            edit = partial(_complete_litellm_arguments, config.thinking_config, params)
            self._model = with_edited_arguments(self._model, edit)


def _leave_out_refused(config: GenerateContentConfig, model: str) -> None:
    thinking = (config.thinking_config or ThinkingConfig()).model_copy()
    given = [n for n, f in SETTING_FIELDS.items() if getattr(config, f) is not None]
    # A budget of 0 is how ADK turns thinking off, with any provider.
    given += [n for n, f in _THINKING_FIELDS.items() if getattr(thinking, f)]
    for name in settings_left_out(model, given):
        _warn_once(f"{model} is not sent `{name}`, as it does not take it")
        if name in SETTING_FIELDS:
            setattr(config, SETTING_FIELDS[name], None)
        else:
            setattr(thinking, _THINKING_FIELDS[name], None)
    if thinking.thinking_budget == 0:
        thinking.thinking_level = None
        if settings_left_out(model, ["reasoningEffort"]):
            thinking.thinking_budget = None
    config.thinking_config = None if thinking == ThinkingConfig() else thinking
    most = most_stop_sequences(model)
    if most and config.stop_sequences and len(config.stop_sequences) > most:
        _warn_once(f"{model} is sent only the first {most} texts of `stop`")
        config.stop_sequences = config.stop_sequences[:most]


def _take_params(config: GenerateContentConfig) -> dict[str, Any]:
    """Removes `params` from the config, and returns them with their variables read."""
    if not (config.http_options and (params := config.http_options.extra_body)):
        return {}
    config.http_options = config.http_options.model_copy(update={"extra_body": None})
    return {name: with_variables_read(value) for name, value in params.items()}


def with_variables_read(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: with_variables_read(item) for name, item in value.items()}
    if isinstance(value, list):
        return [with_variables_read(item) for item in value]
    if not isinstance(value, str):
        return value
    for name in VARIABLE.findall(value):
        if name not in os.environ:
            raise Unusable(f"the environment variable {name} (in `params`) is not set")
    return VARIABLE.sub(lambda match: os.environ[match[1]], value)


def _adapt_thinking_for_gemini(config: GenerateContentConfig, model: str) -> None:
    """Gemini 2.5 takes only a budget. Only its Flash models can think not at all."""
    if not (thinking := config.thinking_config):
        return
    level, is_pro = thinking.thinking_level, "-pro" in model
    if re.search(r"gemini-2\b", model):
        if level:
            thinking.thinking_level = None
            thinking.thinking_budget = _BUDGETS.get(level.value)
        elif thinking.thinking_budget == 0 and is_pro:
            thinking.thinking_budget = _SMALLEST_PRO_BUDGET
    elif is_pro and (thinking.thinking_budget == 0 or level == ThinkingLevel.MINIMAL):
        thinking.thinking_budget, thinking.thinking_level = None, ThinkingLevel.LOW
    elif level == ThinkingLevel.XHIGH:
        thinking.thinking_level = ThinkingLevel.HIGH


def _as_gemini_body(params: dict[str, Any]) -> dict[str, Any]:
    """Puts each field of Gemini's `generationConfig` there, and any other at the top."""
    body = dict(params)
    for name in params:
        if to_snake(name) in GenerationConfig.model_fields:
            moved = {to_camel(to_snake(name)): body.pop(name)}
            body["generationConfig"] = body.get("generationConfig", {}) | moved
    return body


def _complete_litellm_arguments(
    thinking: ThinkingConfig | None, params: dict[str, Any], arguments: Arguments
) -> None:
    model = arguments["model"]
    body = dict(arguments.get("extra_body") or {})
    # ADK holds this as a float, and a strict server refuses `5.0` for an integer.
    if arguments.get("top_k"):
        arguments["top_k"] = int(arguments["top_k"])
    # ADK leaves out the thinking of a model that is not in LiteLLM's table.
    if thinking and not arguments.keys() & {"thinking", "reasoning_effort"}:
        body |= _thinking_in_body(thinking, model)
    if model.startswith(_OPENAI_API):
        body |= params
    elif model.startswith("ollama_chat/"):
        for name, value in params.items():
            if name in _OLLAMA_FIELDS:
                body[name] = value
            else:
                arguments.update(value if name == "options" else {name: value})
    else:
        # LiteLLM puts each argument that it does not know into the request.
        arguments.update(params, allowed_openai_params=list(params))
    if body:
        arguments["extra_body"] = body


def _thinking_in_body(thinking: ThinkingConfig, model: str) -> dict[str, Any]:
    if thinking.thinking_budget == 0:
        effort = "none"
    elif thinking.thinking_level:
        effort = thinking.thinking_level.value.lower()
    else:
        effort = ""
    if effort and model.startswith("ollama_chat/"):
        takes_level = "gpt-oss" in model and effort in ("low", "medium", "high")
        return {"think": effort if takes_level else effort != "none"}
    # ADK knows which of OpenAI's own models take the two lowest efforts.
    is_refused = is_from_openai(model) and effort in ("none", "minimal")
    if effort and model.startswith(_OPENAI_API) and not is_refused:
        return {"reasoning_effort": effort}
    if effort or (thinking.thinking_budget or 0) > 0:
        _warn_once(f"{model} is not known to take this bound on thinking, so gets none")
    return {}


@cache
def _warn_once(message: str) -> None:
    _log.warning("warning: %s", message)
