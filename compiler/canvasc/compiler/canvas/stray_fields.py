"""What to say about a field that its object does not have: nothing is just dropped."""

from functools import cache, lru_cache

from pydantic.alias_generators import to_camel

from ..diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    SpellChecker,
    code_span,
    listed,
)
from ..limits import MAX_UNKNOWN_FIELDS
from ..nodes.config import Config, ModelConfig
from ..nodes.field_types import JsonModel
from ..nodes.registry import SPECS
from .document import Defaults, Document, EdgeData, EdgeEntry, NodeData, NodeEntry


def judge_stray(
    model: type[JsonModel], written: str, path: JsonPath, report: Report
) -> str | None:
    """Reports the field, and returns the name that it is a misspelling of, if any."""
    # No field has a long name, and a message shows only the start of one.
    fault, meant = _verdict(model, written[:100])
    report.append(fault._replace(location=Location((*path, written), on_name=True)))
    return meant


@lru_cache(maxsize=MAX_UNKNOWN_FIELDS)
def _verdict(model: type[JsonModel], written: str) -> tuple[Diagnostic, str | None]:
    """An editor may save the same unknown field on each of thousands of nodes."""
    name, quoted, location = to_camel(written), code_span(written), Location(None)
    unknown = Diagnostic(Code.UNKNOWN_FIELD, f"unknown field {quoted}", location, "")

    if name.lower() == "apikey":
        message = "a canvas must not hold an API key"
        hint = "revoke it, and name an environment variable in `apiKeyEnvVar` instead"
        return Diagnostic(Code.LITERAL_API_KEY, message, location, hint), None
    if home := _home_of(name, model):
        message = f"{quoted} is in the wrong place"
        return unknown._replace(message=message, hint=f"move it into `{home}`"), None
    if issubclass(model, Config) and (types := _types_with(name)):
        message = f"{quoted} has no effect on this type of node"
        hint = f"remove it: it belongs to {listed(types)} nodes"
        return unknown._replace(message=message, hint=hint, severity="warning"), None
    if meant := _vocabulary(model).closest(written):
        return unknown._replace(hint=f"did you mean `{meant}`?"), meant
    hint = f"remove it: it has no effect. The fields here are {listed(_names(model))}"
    return unknown._replace(hint=hint, severity="warning"), None


def _home_of(name: str, model: type[JsonModel]) -> str | None:
    """Where a real field belongs, if it was put a level too high or too low."""
    # A node has a `timeout` too, so a stray one need not be meant for the model.
    is_for_model = name in _names(ModelConfig) and name != "timeout"
    if is_for_model and (issubclass(model, Config) or model is Defaults):
        return "modelConfig"
    if model is Document and name == "modelConfig":
        return "defaults"
    if model is EdgeEntry and name in _names(EdgeData):
        return "data"
    if model is NodeEntry and name in _names(NodeData):
        return "data"
    if issubclass(model, Config) and name == "children":
        return "data"
    if model in (NodeEntry, NodeData) and name not in ("description", "isActive"):
        return "data.config" if _types_with(name) else None
    return None


def _types_with(name: str) -> list[str]:
    return [spec.type for spec in SPECS.values() if name in _names(spec.config)]


@cache
def _names(model: type[JsonModel]) -> list[str]:
    return [field.alias for field in model.model_fields.values() if field.alias]


@cache
def _vocabulary(model: type[JsonModel]) -> SpellChecker:
    return SpellChecker(_names(model))
