"""Imitates OpenAI's chat completions, which many other services speak too."""

import base64
import json
import re

from .calls import Attachment, Call, Refusal, Turn, json_or_text, text_in
from .replies import Stream, data_event, halves, words
from .schemas import constrained, is_untyped, types_of, walk

_FINISH_REASONS = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "SAFETY": "content_filter",
    "MALFORMED_FUNCTION_CALL": "stop",
    "refusal": "stop",
    "model_context_window_exceeded": "length",
}
_ERROR_CODES = {
    401: "invalid_api_key",
    404: "model_not_found",
    429: "rate_limit_exceeded",
}
_SYSTEM_ROLES = ("system", "developer")
_NOT_IN_STRICT_SCHEMAS = (
    "allOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentRequired",
    "dependentSchemas",
)


def _functions(body):
    return [tool["function"] for tool in body.get("tools") or [] if "function" in tool]


def _response_format(body):
    return (body.get("response_format") or {}).get("json_schema", {})


# Reading requests


def read(path, headers, body, server):
    everything = body.get("messages", [])
    system = [message for message in everything if message["role"] in _SYSTEM_ROLES]
    messages = [message for message in everything if message not in system]
    return Call(
        path,
        headers,
        body,
        model=body.get("model", ""),
        system=text_in(system),
        messages=[text_in(message) for message in messages],
        history=_history(messages),
        parameters={
            function.get("name", ""): function.get("parameters") or {}
            for function in _functions(body)
        },
        schema=_response_format(body).get("schema"),
        streamed=bool(body.get("stream")),
    )


def _history(messages):
    history = []
    for message in messages:
        if message["role"] != "tool":
            history.append(_turn(message))
            continue
        # The results of parallel calls share a turn, as they do on the other protocols.
        if not history or not history[-1].results:
            history.append(Turn("user"))
        history[-1].results.append(json_or_text(text_in(message)))
    return history


def _turn(message):
    """Reads a message of OpenAI's or of Ollama's, which differ in a few fields."""
    turn = Turn("model" if message["role"] == "assistant" else "user", text_in(message))
    if thought := message.get("reasoning_content") or message.get("thinking"):
        turn.thoughts.append(thought)
    for call in message.get("tool_calls") or []:
        arguments = call["function"].get("arguments", {})
        if isinstance(arguments, str):
            arguments = json_or_text(arguments)
        turn.calls.append((call["function"]["name"], arguments))
    if isinstance(message.get("content"), list):
        for part in message["content"]:
            if part["type"] != "text":
                turn.attachments.append(_attachment(part["type"], part[part["type"]]))
    for image in message.get("images") or []:
        turn.attachments.append(Attachment("", base64.b64decode(image)))
    return turn


def _attachment(kind, file):
    if kind == "input_audio":
        return Attachment(f"audio/{file['format']}", base64.b64decode(file["data"]))
    if isinstance(file, str):
        uri = file
    else:
        uri = file.get("url") or file.get("file_data") or file.get("file_id", "")
    if found := re.fullmatch("data:(.*?);base64,(.*)", uri):
        return Attachment(found[1], base64.b64decode(found[2]))
    return Attachment("", uri=uri)


# Writing replies


def whole(reply, call, server):
    choice = {
        "index": 0,
        "message": _message(reply, call, server),
        "finish_reason": _finish_reason(reply),
    }
    envelope = _envelope("chat.completion", call, server)
    return envelope | {"choices": [choice], "usage": _usage(reply)}


def stream(reply, call, server):
    envelope = _envelope("chat.completion.chunk", call, server)

    def chunk(delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return data_event(envelope | {"choices": [choice]})

    message = _message(reply, call, server)
    pieces = []
    for field in ("content", "refusal"):
        pieces += [chunk({field: word}) for word in words(message[field] or "")]
    for index, tool_call in enumerate(message.get("tool_calls", [])):
        first, rest = halves(tool_call["function"]["arguments"])
        function = tool_call["function"] | {"arguments": first}
        start = tool_call | {"index": index, "function": function}
        end = {"index": index, "function": {"arguments": rest}}
        pieces += [chunk({"tool_calls": [start]}), chunk({"tool_calls": [end]})]
    ending = chunk({}, _finish_reason(reply))
    if (call.body.get("stream_options") or {}).get("include_usage"):
        ending += data_event(envelope | {"choices": [], "usage": _usage(reply)})
    opening = chunk({"role": "assistant", "content": ""})
    return Stream(pieces, ending + "data: [DONE]\r\n\r\n", opening)


def _envelope(kind, call, server):
    return {
        "id": server.new_id("chatcmpl-"),
        "object": kind,
        "created": 1,
        "model": call.model,
        "service_tier": "default",
    }


def _message(reply, call, server):
    message = {"role": "assistant", "content": None, "refusal": None}
    if reply.finish == "refusal":
        return message | {"refusal": reply.text or "I can't help with that."}
    if reply.text and _response_format(call.body).get("strict"):
        message["content"] = constrained(reply.text, call.schema or {})
    elif reply.text:
        message["content"] = reply.text
    for name, arguments in reply.tool_calls:
        text = json.dumps(arguments)
        # OpenAI has no finish reason for this, and sends the broken arguments.
        if reply.finish == "MALFORMED_FUNCTION_CALL":
            text = text[:-1]
        function = {"name": name, "arguments": text}
        message.setdefault("tool_calls", []).append(
            {"id": server.new_id("call_"), "type": "function", "function": function}
        )
    return message


def _finish_reason(reply):
    if reply.tool_calls and reply.finish in ("STOP", "MALFORMED_FUNCTION_CALL"):
        return "tool_calls"
    return _FINISH_REASONS.get(reply.finish, reply.finish or None)


def _usage(reply):
    if not reply.has_usage:
        return None
    completion_tokens = reply.output_tokens + reply.thought_tokens
    return {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": completion_tokens,
        "total_tokens": reply.prompt_tokens + completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": reply.thought_tokens},
    }


def error(reply):
    kind = "invalid_request_error"
    if reply.status == 429:
        kind = reply.code or "requests"
    elif reply.status >= 500:
        kind = "server_error"
    code = reply.code or _ERROR_CODES.get(reply.status)
    fields = {"message": reply.message, "type": kind, "param": None, "code": code}
    return {"error": fields}


def error_event(reply):
    return data_event(error(reply))


# Refusing requests


def check(call, sent, server):
    _check_tool_messages(sent.get("messages", []))
    for index, function in enumerate(_functions(sent)):
        name = function.get("name", "")
        _check_name(name, f"tools[{index}].function.name")
        # Many projects on GitHub quote this message, for functions that are not strict.
        for path, inner in walk(function.get("parameters")):
            if "array" in types_of(inner) and "items" not in inner:
                raise Refusal(
                    f"Invalid schema for function '{name}': In context={path}, array "
                    "schema missing items."
                )
        if function.get("strict") and "parameters" in function:
            _check_strict(function["parameters"], f"function '{name}'")
    if response_format := _response_format(sent):
        name = response_format.get("name", "")
        _check_name(name, "response_format.json_schema.name")
        if response_format.get("strict"):
            _check_strict(call.schema or {}, f"response_format '{name}'")
    _check_reasoning_model(call.model, sent)


def _check_tool_messages(messages):
    # Both messages are from error reports in Abraxas-365/langchain-rust.
    unanswered = []
    for message in [*messages, {"role": "the end"}]:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                raise Refusal(
                    "Invalid parameter: messages with role 'tool' must be a response "
                    "to a preceding message with 'tool_calls'."
                )
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            raise Refusal(
                "An assistant message with 'tool_calls' must be followed by tool "
                "messages responding to each 'tool_call_id'. The following "
                f"tool_call_ids did not have response messages: {', '.join(unanswered)}"
            )
        else:
            unanswered = [call["id"] for call in message.get("tool_calls") or []]


def _check_name(name, field_path):
    # openai-python's types/shared_params
    if not re.fullmatch("[a-zA-Z0-9_-]+", name):
        raise Refusal(
            f"Invalid '{field_path}': string does not match pattern. Expected a string that "
            "matches the pattern '^[a-zA-Z0-9_-]+$'."
        )
    if len(name) > 64:
        raise Refusal(
            f"Invalid '{field_path}': string too long. Expected a string with maximum "
            f"length 64, but got a string with length {len(name)} instead."
        )


def _check_strict(schema, subject):
    # developers.openai.com/api/docs/guides/structured-outputs, "Supported schemas"
    if schema.get("type") != "object":
        raise Refusal(
            f"Invalid schema for {subject}: schema must be a JSON Schema of "
            "'type: \"object\"'."
        )
    for path, inner in walk(schema):
        if fault := _strict_fault(inner):
            raise Refusal(f"Invalid schema for {subject}: In context={path}, {fault}.")


def _strict_fault(schema):
    for keyword in _NOT_IN_STRICT_SCHEMAS:
        if keyword in schema:
            return f"'{keyword}' is not permitted"
    # ADK's utils/_schema_utils.py
    if "$ref" in schema and len(schema) > 1:
        return f"$ref cannot have keywords {schema.keys() - {'$ref'}}"
    if is_untyped(schema):
        return "schema must have a 'type' key"
    if "array" in types_of(schema) and "items" not in schema:
        return "array schema missing items"
    if "object" not in types_of(schema):
        return None
    if schema.get("additionalProperties") is not False:
        return "'additionalProperties' is required to be supplied and to be false"
    for name in schema.get("properties", {}):
        if name not in schema.get("required", []):
            return (
                "'required' is required to be supplied and to be an array including "
                f"every key in properties. Missing '{name}'"
            )
    return None


def _check_reasoning_model(model, body):
    # LiteLLM's gpt_5_transformation.py, o_series_transformation.py and table of models
    if not re.match(r"o\d|gpt-[56]", model) or model.startswith("gpt-5-chat"):
        return
    if body.get("max_tokens") is not None:
        raise Refusal(
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    usual_effort = "none" if re.match(r"gpt-5\.[124]\b", model) else "medium"
    if body.get("reasoning_effort", usual_effort) == "none":
        return
    for name in ("temperature", "top_p"):
        if body.get(name) not in (None, 1):
            raise Refusal(
                f"Unsupported value: '{name}' does not support {body[name]} with this "
                "model. Only the default (1) value is supported."
            )
