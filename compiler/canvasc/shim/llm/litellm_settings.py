"""Adapts the arguments of a call through LiteLLM to the settings that its model takes."""

import logging
import os
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from .provider_requests import Schema
from .retry import status_of

_log = logging.getLogger("canvasc")

# Claude took `temperature` and `top_p` together until 4.1.
_EARLY_CLAUDE = re.compile(r"claude-(v?[23]|instant|\w+-4(-0|[-@]\d{8}|$))")
_SAMPLING = ("top_p", "temperature", "top_k", "seed", "stop")
_NOT_TAKEN = re.compile(
    "unsupported|not support|deprecated|cannot both|not allowed|not permitted|"
    "unrecognized|unknown parameter",
    re.IGNORECASE,
)
_ABOUT_REPLY_SCHEMA = re.compile(
    "response_format|output_format|output_config.format|json_schema|"
    "schemas? (is too complex|contains too many)|compiled grammar",
    re.IGNORECASE,
)

_SMALLEST_OLLAMA_CONTEXT = 8192
_TOKENS_OF_A_REPLY, _TOKENS_OF_A_FILE, _BYTES_OF_A_TOKEN = 4096, 2048, 3
# Each of Ollama's models was last given this size. Another would make it load again.
_ollama_contexts: dict[str, int] = {}


def adapt_sampling(arguments: dict[str, Any], refused: Collection[str]) -> None:
    """Changes or leaves out the sampling settings that the model does not take."""
    model = arguments["model"]
    for name in _SAMPLING:
        if name in refused:
            _leave_out(name, arguments)
    if "claude" not in model.lower():
        return
    if (arguments.get("temperature") or 0) > 1:
        _warn_once(f"{model} takes no temperature above 1, so it is given 1")
        arguments["temperature"] = 1
    if {"temperature", "top_p"} <= arguments.keys() and not _EARLY_CLAUDE.search(model):
        _leave_out(
            "temperature" if arguments["temperature"] == 1 else "top_p", arguments
        )


def refused_setting(
    error: Exception, arguments: dict[str, Any], schema: Schema | None
) -> str | None:
    """Names the argument that LiteLLM or the provider has refused, if it can be spared."""
    if status_of(error) not in (400, 422):
        return None
    message = str(error)
    for name in _SAMPLING:
        if name in arguments and name in message and _NOT_TAKEN.search(message):
            return name
    has_format = schema and arguments.get("response_format")
    if has_format and _ABOUT_REPLY_SCHEMA.search(message):
        return "response_format"
    return None


def size_ollama_context(arguments: dict[str, Any]) -> None:
    """Makes room for the prompt. Ollama's default is small, and it cuts the rest silently."""
    model = arguments["model"]
    if not model.startswith("ollama_chat/") or "num_ctx" in arguments:
        return
    needed = _tokens_in([arguments["messages"], arguments["tools"]])
    needed += arguments.get("max_completion_tokens") or _TOKENS_OF_A_REPLY
    chosen = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    least = int(chosen) if chosen.isdecimal() else 0
    size = _ollama_contexts.get(model) or least or _SMALLEST_OLLAMA_CONTEXT
    while size < needed:
        size *= 2
    arguments["num_ctx"] = _ollama_contexts[model] = size
    # If the model itself cannot hold the prompt, that is to be an error.
    arguments["extra_body"] = {"truncate": False} | (arguments.get("extra_body") or {})


def _leave_out(name: str, arguments: dict[str, Any]) -> None:
    # Leaving out the default, which is 1 for both, changes nothing.
    if arguments.pop(name, 1) != 1:
        _warn_once(f"{arguments['model']} refuses this {name}, so it is left out")


def _tokens_in(value: Any) -> int:
    """Estimates the tokens on the high side, as each model has its own tokenizer."""
    if isinstance(value, dict):
        return sum(1 + _tokens_in(item) for item in value.values())
    if isinstance(value, list):
        return sum(map(_tokens_in, value))
    text = str(value)
    if re.match(r"data:[\w/+.-]+;base64,", text):
        return _TOKENS_OF_A_FILE
    return 1 + len(text.encode(errors="replace")) // _BYTES_OF_A_TOKEN


@cache
def _warn_once(message: str) -> None:
    _log.warning("warning: %s", message)
