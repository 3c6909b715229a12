"""Loads a provider's client ahead of its first call, which that would delay by seconds."""

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from google.adk.models import BaseLlm, Gemini
from google.genai import Client

from ..adk_compat.lite_llm import import_litellms_late_modules
from .api_keys import NO_KEY
from .litellm_arguments import is_litellm


def load_clients(models: Iterable[BaseLlm]) -> None:
    for model in models:
        if is_litellm(model):
            _load_litellm()
        elif isinstance(model, Gemini):
            _load_gemini()


@cache
def _load_gemini() -> None:
    """The first client that is made imports the HTTP libraries. This one calls nothing."""
    Client(api_key=NO_KEY, enterprise=False).close()


@cache
def _load_litellm() -> None:
    """This takes seconds. LiteLLM would load its client and tokenizer in its first call."""
    # In its default mode LiteLLM loads a `.env` file by itself. ADK turns that off too.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    import_module("openai.resources")
    litellm.token_counter(text=".")
    import_litellms_late_modules()
