"""The private parts of LiteLLM that the shim needs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

# Without this LiteLLM looks among a model's tools for ones that it could run itself, and
# imports its proxy server's packages to do so. Those are not installed.
LITELLM_RUNS_NO_TOOLS = {"_skip_mcp_handler": True}

_is_our_litellm_call = ContextVar("is_our_litellm_call", default=False)


@contextmanager
def single_litellm_attempt() -> Iterator[None]:
    """Makes LiteLLM send a request only once, even if the connection is reset."""
    _patch_litellm()
    # LiteLLM imports this only for the providers that need it, which takes long.
    if openai_chat := sys.modules.get("openai.resources.chat.completions.completions"):
        _patch_openai(openai_chat)
    token = _is_our_litellm_call.set(True)
    try:
        yield
    finally:
        _is_our_litellm_call.reset(token)


def watch_litellm_chunks(stream: Any, watch: Callable[[Any], None]) -> None:
    """Shows each chunk as the provider sent it, before LiteLLM drops parts of it."""
    convert = stream.chunk_creator

    def watched(chunk: Any) -> Any:
        watch(chunk)
        return convert(chunk)

    stream.chunk_creator = watched


def import_litellms_late_modules() -> None:
    """Imports the large modules that LiteLLM would import during its first call."""
    import_module("litellm.proxy._types")
    import_module("litellm._service_logger")


def has_finish_reason(stream: Any) -> bool:
    """Says whether the provider has sent one. If not, LiteLLM makes up a "stop"."""
    return bool(stream.received_finish_reason or stream.intermittent_finish_reason)


def has_usage(stream: Any) -> bool:
    """Says whether the provider has sent its counts. If not, LiteLLM makes some up."""
    usages = (getattr(chunk, "usage", None) for chunk in stream.chunks)
    return any(getattr(usage, "prompt_tokens", 0) for usage in usages)


@cache
def _patch_litellm() -> None:
    # LiteLLM takes a reason that it does not know for "stop", and keeps no trace of it.
    reasons = import_module("litellm.litellm_core_utils.core_helpers")
    reasons._FINISH_REASON_MAP.setdefault("model_context_window_exceeded", "length")

    handler = import_module("litellm.llms.custom_httpx.http_handler").AsyncHTTPHandler
    send_again = handler.single_connection_post_request

    async def send_again_unless_ours(*args: Any, **kwargs: Any) -> Any:
        # LiteLLM calls this while it handles the error of the first request.
        if _is_our_litellm_call.get() and (error := sys.exception()):
            raise error
        return await send_again(*args, **kwargs)

    handler.single_connection_post_request = send_again_unless_ours


@cache
def _patch_openai(chat: Any) -> None:
    """Keeps OpenAI's client from trying each message and tool against every type.

    That is a third of a call's time or more, and changes nothing in what is plain JSON.
    """
    # No version of this client is pinned, and a call is the same without the patch.
    if not (transform := getattr(chat, "async_maybe_transform", None)):
        return

    async def transform_the_rest(body: Any, *args: Any, **kwargs: Any) -> Any:
        if not (_is_our_litellm_call.get() and isinstance(body, dict)):
            return await transform(body, *args, **kwargs)
        lists = (name for name in ("messages", "tools") if name in body)
        plain = {name: body[name] for name in lists if _is_json(body[name])}
        return await transform(body | dict.fromkeys(plain), *args, **kwargs) | plain

    chat.async_maybe_transform = transform_the_rest


def _is_json(value: object) -> bool:
    if type(value) is dict:
        return all(map(_is_json, value.values()))
    if type(value) is list:
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)
