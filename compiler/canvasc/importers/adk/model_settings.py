"""Converts the settings of a model, of a `generate_content_config` and of a planner.

A setting gets its own field of `modelConfig` if it has one, and goes into `params` if it is a
known field of the provider's request. Any other remains, and so is reported.
"""

from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel, to_snake
from pydantic_core import to_jsonable_python

from ...compiler.nodes.config import ModelConfig
from ..canvas.builder import CanvasBuilder
from ..result import Json
from ..secrets.patterns import replace_in_data, variable_name
from .conversion import FieldReader
from .objects import AdkObject

# This maps the settings of Gemini and LiteLLM to ours.
_OWN_FIELDS = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "reasoning_effort": "reasoningEffort",
    "max_output_tokens": "maxTokens",
    "max_tokens": "maxTokens",
    "max_completion_tokens": "maxTokens",
    "stop": "stop",
    "stop_sequences": "stop",
    "safety_settings": "safetySettings",
    "thinking_level": "reasoningEffort",
    "thinking_budget": "thinkingBudget",
    "timeout": "timeout",
}
# Of the other fields of a `generate_content_config`, ADK gives LiteLLM only these.
_PENALTIES = ["presence_penalty", "frequency_penalty"]
_GEMINI_PARAMS = [
    *_PENALTIES,
    *("candidate_count", "response_mime_type", "response_modalities", "logprobs"),
    *("response_logprobs", "media_resolution", "speech_config", "image_config"),
    *("tool_config", "response_json_schema"),
]
# These arguments of LiteLLM are fields of the request. Most others steer LiteLLM itself.
_LITELLM_PARAMS = [
    *_PENALTIES,
    *("logprobs", "top_logprobs", "logit_bias", "parallel_tool_calls", "tool_choice"),
    *("response_format", "user", "service_tier", "store", "verbosity", "thinking"),
    *("web_search_options", "prompt_cache_key", "safety_identifier"),
    *(
        "num_ctx",
        "keep_alive",
        "think",
        "repeat_penalty",
        "repetition_penalty",
        "min_p",
    ),
]
# canvasc always leaves out what a model refuses, and a runner decides whether to stream.
_WITHOUT_EFFECT = ("drop_params", "stream")
_OUR_ATTEMPTS = 5


def of_model(model: FieldReader, builder: CanvasBuilder) -> Json:
    """Returns the settings that a `Gemini` or a `LiteLlm` was made with."""
    for name in _WITHOUT_EFFECT:
        model.take(name)
    _take_retries(model)
    match model.remaining.get("thinking"):
        case {"type": "enabled", "budget_tokens": int(budget)}:
            model.remaining["thinking_budget"] = budget
            model.take("thinking")
    config = _own_fields(model)
    params = _take_params(model, _LITELLM_PARAMS) | model.take("extra_body", dict, {})
    return config | _without_secrets(params, model, builder)


def of_agent(agent: FieldReader, is_gemini: bool, builder: CanvasBuilder) -> Json:
    """Returns the settings in the agent's `generate_content_config` and in its planner."""
    source = agent.source
    given = agent.take("generate_content_config", AdkObject)
    settings = agent.part(
        given or AdkObject("", source.name, source.place_of("planner"))
    )
    settings.remaining = _in_snake_case(_data(settings.remaining))
    planner = agent.remaining.get("planner")
    if isinstance(planner, dict) and planner.keys() == {"thinking_config"}:
        settings.remaining |= _data(agent.take("planner"))
    for name in ("thinking_config", "http_options"):
        settings.remaining |= _in_snake_case(settings.take(name, dict, {}))
    # google-genai counts in milliseconds.
    if milliseconds := settings.take("timeout", int | float):
        settings.remaining["timeout"] = milliseconds / 1000
    _take_retries(settings)
    if "output_schema" in source.fields or not is_gemini:
        # A schema asks for JSON by itself, and ADK does not give this to LiteLLM.
        settings.take("response_mime_type")
    shows_thoughts = settings.take("include_thoughts")
    config = _own_fields(settings)
    params = _take_params(settings, _GEMINI_PARAMS if is_gemini else _PENALTIES)
    if is_gemini:
        params = {to_camel(name): value for name, value in params.items()}
        if shows_thoughts:
            params["thinkingConfig"] = {"includeThoughts": True}
    params |= settings.take("extra_body", dict, {})
    settings.report_remaining()
    return config | _without_secrets(params, settings, builder)


def _own_fields(settings: FieldReader) -> Json:
    """Takes each setting that has a field of its own, if a canvas accepts its value."""
    config: Json = {}
    for their_name, our_name in _OWN_FIELDS.items():
        if their_name not in settings.remaining:
            continue
        try:
            checked = ModelConfig.model_validate(
                {our_name: _data(settings.remaining[their_name])}
            )
        except ValidationError:
            continue
        settings.take(their_name)
        config |= checked.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return config


def _take_params(settings: FieldReader, names: list[str]) -> Json:
    data_types = (str, int, float, list, dict)
    values = {name: settings.take(name, data_types) for name in names}
    return {name: _data(value) for name, value in values.items() if value is not None}


def _without_secrets(
    params: Json, settings: FieldReader, builder: CanvasBuilder
) -> Json:
    """Returns the field `params`, if there are any."""
    origin = settings.origin("params")
    wanted = variable_name(origin.owner, "param")
    cleaned = replace_in_data(params, "", wanted, builder.vault.namer(origin))
    return {"params": cleaned} if params else {}


def _take_retries(settings: FieldReader) -> None:
    """Every call is retried on a canvas, so only a request for more attempts gets a note."""
    options = _data(settings.take("retry_options"))
    attempts = [options.get("attempts")] if isinstance(options, dict) else []
    attempts += [
        settings.take(name, int, 0) + 1 for name in ("num_retries", "max_retries")
    ]
    if any(isinstance(count, int) and count > _OUR_ATTEMPTS for count in attempts):
        settings.note_differs(
            "",
            "a call is made at most five times, where ADK was to try more often. Give the node a `retry`",
        )


def _in_snake_case(settings: Json) -> Json:
    """YAML may spell the names in camelCase."""
    return {to_snake(name): value for name, value in settings.items()}


def _data(value: object) -> Any:
    """Python gives objects of google-genai where YAML gives plain data."""
    return to_jsonable_python(value, exclude_none=True, by_alias=True, fallback=str)
