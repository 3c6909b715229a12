"""The private part of ADK that says which server a model is on."""

from google.adk.models import BaseLlm


def address_of(model: BaseLlm) -> str | None:
    """Returns the URL that the model was given, or None for its provider's usual one."""
    keywords = getattr(model, "_additional_args", {})
    given = keywords.get("api_base") or keywords.get("base_url")
    return given or getattr(model, "base_url", None)
