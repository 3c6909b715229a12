"""Turns the `model` of a Dify node or app into a `modelConfig`."""

import json
import re
from contextlib import suppress
from typing import Any

from ..canvas.builder import CanvasBuilder
from ..models import providers
from ..result import Json, Origin
from ..secrets.patterns import variable_name
from .fields import as_object

# Dify's plugin for Bedrock names a family as the model, and the model in a setting.
_BEDROCK_FAMILY = re.compile(r"[a-z0-9 ]+")
_CLAUDE_RELEASES = {
    "Claude 3 Haiku": "claude-3-haiku-20240307-v1:0",
    "Claude 3 Opus": "claude-3-opus-20240229-v1:0",
    "Claude 3 Sonnet": "claude-3-sonnet-20240229-v1:0",
    "Claude 3.5 Haiku": "claude-3-5-haiku-20241022-v1:0",
    "Claude 3.5 Sonnet": "claude-3-5-sonnet-20240620-v1:0",
    "Claude 3.5 Sonnet V2": "claude-3-5-sonnet-20241022-v2:0",
    "Claude 3.7 Sonnet": "claude-3-7-sonnet-20250219-v1:0",
    "Claude 4.0 Opus": "claude-opus-4-20250514-v1:0",
    "Claude 4.0 Sonnet": "claude-sonnet-4-20250514-v1:0",
    "Claude 4.1 Opus": "claude-opus-4-1-20250805-v1:0",
    "Claude 4.5 Haiku": "claude-haiku-4-5-20251001-v1:0",
    "Claude 4.5 Opus": "claude-opus-4-5-20251101-v1:0",
    "Claude 4.5 Sonnet": "claude-sonnet-4-5-20250929-v1:0",
    "Claude 4.6 Opus": "claude-opus-4-6-v1",
    "Claude 4.6 Sonnet": "claude-sonnet-4-6",
}
_NOVA = re.compile(r"Nova (Micro|Lite|Pro|Premier)( V1)?")


def model_config(
    builder: CanvasBuilder, origin: Origin, model: Any, *, has_schema: bool = False
) -> Json:
    """Returns the `modelConfig` for a `model` object, which may be missing or malformed.

    If the node `has_schema`, its `outputSchema` replaces any format in the settings.
    """
    model = as_object(model)
    # A plugin's id is `AUTHOR/PLUGIN/PROVIDER`, and an old export has only the provider.
    vendor = str(model.get("provider") or "").rpartition("/")[2]
    # An agent's model selector says `model` where other nodes say `name`.
    name = str(model.get("name") or model.get("model") or "")
    settings = dict(as_object(model.get("completion_params")))
    own_model = ""
    if vendor == "bedrock" and _BEDROCK_FAMILY.fullmatch(name):
        own_model = _bedrock_model(str(settings.pop("model_name", None) or name))
        settings.pop("cross-region", None)

    if vendor == "volcengine_maas":
        text = "Dify keeps a Volcengine model's endpoint id apart from its name. If the name is no model's id, put the endpoint's in `model`"
        builder.note("differs", origin, text)
    if has_schema:
        for setting in ("response_format", "format", "json_schema"):
            settings.pop(setting, None)
    schema = _response_schema(settings.pop("json_schema", None))
    if settings.get("response_format") == "json_schema":
        del settings["response_format"]
    elif providers.vendor_name(vendor) != "gemini":
        # The editor keeps a schema after another format is chosen. Gemini has no such choice.
        schema = None
    config = providers.model_config(
        builder, origin, vendor, name, settings, own_model=own_model
    )
    if schema:
        config["params"] = config.get("params", {}) | _schema_params(vendor, schema)
    return config


def _bedrock_model(title: str) -> str:
    """Returns a model's id as the default of a variable, since the id depends on the region."""
    variable = variable_name("bedrock", title)
    if release := _CLAUDE_RELEASES.get(title):
        return f"${{{variable}:-us.anthropic.{release}}}"
    if nova := _NOVA.fullmatch(title):
        return f"${{{variable}:-us.amazon.nova-{nova[1].lower()}-v1:0}}"
    return f"${{{variable}}}"


def _response_schema(written: Any) -> Json | None:
    """Reads the setting `json_schema`, which is a schema, or OpenAI's wrapper around one."""
    if isinstance(written, str):
        with suppress(ValueError, RecursionError):
            written = json.loads(written)
    if not isinstance(written, dict) or not written:
        return None
    if isinstance(written.get("schema"), dict):
        return {"name": "reply"} | written
    return {"name": "reply", "schema": written}


def _schema_params(vendor: str, schema: Json) -> Json:
    """Asks for the schema in `params`, and not as an `outputSchema`, as the reply stays text."""
    if providers.vendor_name(vendor) == "gemini":
        return {
            "responseMimeType": "application/json",
            "responseJsonSchema": schema["schema"],
        }
    return {"response_format": {"type": "json_schema", "json_schema": schema}}
