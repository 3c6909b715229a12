"""Imitates Ollama's /api/chat, whose requests are much like OpenAI's."""

import json
from dataclasses import replace

from . import openai
from .replies import Stream, words


def read(path, headers, body, server):
    # The format is either a schema or the word "json".
    schema = body["format"] if isinstance(body.get("format"), dict) else None
    call = openai.read(path, headers, body, server)
    return replace(call, schema=schema, streamed=body.get("stream", True))


def check(call, sent, server):
    """Ollama is held to no rules."""


def whole(reply, call, server):
    message = {"content": reply.text}
    if reply.thought:
        message["thinking"] = reply.thought
    if reply.tool_calls:
        message["tool_calls"] = _tool_calls(reply)
    return _response(message, call) | _outcome(reply)


def stream(reply, call, server):
    messages = [{"thinking": word} for word in words(reply.thought)]
    messages += [{"content": word} for word in words(reply.text)]
    if reply.tool_calls:
        messages.append({"tool_calls": _tool_calls(reply)})
    return Stream(
        [_line(_response(message, call)) for message in messages],
        _line(_response({}, call) | _outcome(reply)),
        content_type="application/x-ndjson",
    )


def _tool_calls(reply):
    return [
        {"function": {"index": index, "name": name, "arguments": arguments}}
        for index, (name, arguments) in enumerate(reply.tool_calls)
    ]


def _response(message, call):
    message = {"role": "assistant", "content": ""} | message
    return {"model": call.model, "message": message, "done": False}


def _outcome(reply):
    is_cut = reply.finish in ("MAX_TOKENS", "model_context_window_exceeded")
    return {
        "done": True,
        "done_reason": "length" if is_cut else "stop",
        "prompt_eval_count": reply.prompt_tokens,
        "eval_count": reply.output_tokens + reply.thought_tokens,
    }


def _line(value):
    return json.dumps(value) + "\n"


def error(reply):
    return {"error": reply.message}


def error_event(reply):
    return _line(error(reply))
