"""Imitates Anthropic's Messages API. The pages named below are under platform.claude.com/docs."""

import base64
import json
import re
from typing import NamedTuple

from .calls import Attachment, Call, Refusal, Turn, json_or_text, text_in
from .replies import Stream, data_event, halves, words
from .schemas import constrained, is_recursive, is_untyped, types_of, walk

_STOP_REASONS = {
    "STOP": "end_turn",
    "MAX_TOKENS": "max_tokens",
    "SAFETY": "refusal",
    "MALFORMED_FUNCTION_CALL": "end_turn",
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
# For a model that it does not know to have structured outputs, LiteLLM sends the schema
# as this tool, and turns the tool's input back into text.
_SCHEMA_TOOL = "json_tool_call"
_THINKING = ("thinking", "redacted_thinking")
_NOT_IN_SCHEMAS = re.compile(
    "oneOf|not|if|then|else|multipleOf|(exclusiveM|m)(inimum|aximum)"
    "|(min|max)(Length|Properties|Contains)|maxItems|uniqueItems|prefixItems|contains"
    "|(pattern|unevaluated)Properties|propertyNames|dependent(Required|Schemas)"
)


class _Prefix(NamedTuple):
    """A thinking block is bound to all this, which came before it."""

    system: list
    tools: list
    # These are the blocks with their roles, leaving out thinking.
    blocks: list
    last_signature: str | None


def _blocks(content):
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def _of_type(kind, message):
    return [block for block in _blocks(message["content"]) if block["type"] == kind]


def _version(model):
    """Returns the model's major and minor version, or zeros if its name does not tell."""
    found = re.search(r"claude-(?:[a-z]+-)?(\d+)(?:-(\d)\b)?", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def _output_schema(body):
    config = body.get("output_config") or {}
    return (config.get("format") or body.get("output_format") or {}).get("schema")


def _signature(block):
    return block.get("signature") or block.get("data")


def _prefix(body, blocks):
    def plain(block):
        # A marker for the prompt cache moves on with each request.
        return {key: value for key, value in block.items() if key != "cache_control"}

    thinking = [block for _, block in blocks if block["type"] in _THINKING]
    return _Prefix(
        [plain(block) for block in _blocks(body.get("system"))],
        [plain(tool) for tool in body.get("tools", [])],
        [(role, plain(block)) for role, block in blocks if block not in thinking],
        _signature(thinking[-1]) if thinking else None,
    )


# Reading requests


def read(path, headers, body, server):
    messages = body.get("messages", [])
    system = [message for message in messages if message["role"] == "system"]
    messages = [message for message in messages if message["role"] != "system"]
    parameters = {
        tool.get("name", ""): tool["input_schema"]
        for tool in body.get("tools", [])
        if "input_schema" in tool
    }
    schema = parameters.pop(_SCHEMA_TOOL, _output_schema(body))
    return Call(
        path,
        headers,
        body,
        model=body.get("model", ""),
        system=text_in([body.get("system"), system]),
        messages=[text_in(message) for message in messages],
        history=[_turn(message) for message in messages],
        parameters=parameters,
        schema=schema,
        streamed=bool(body.get("stream")),
    )


def _turn(message):
    turn = Turn("model" if message["role"] == "assistant" else "user")
    for block in _blocks(message["content"]):
        match block["type"]:
            case "text":
                turn.text += block["text"]
            case "thinking" | "redacted_thinking":
                turn.thoughts.append(block.get("thinking", ""))
            case "tool_use":
                turn.calls.append((block["name"], block["input"]))
            case "tool_result":
                turn.results.append(json_or_text(text_in(block)))
                for inner in _blocks(block.get("content")):
                    if "source" in inner:
                        turn.attachments.append(_attachment(inner["source"]))
            case "image" | "document":
                turn.attachments.append(_attachment(block["source"]))
    return turn


def _attachment(source):
    if source["type"] == "base64":
        return Attachment(source["media_type"], base64.b64decode(source["data"]))
    if source["type"] == "text":
        return Attachment(source["media_type"], source["data"].encode())
    return Attachment("", uri=source.get("url") or source.get("file_id", ""))


# Writing replies


def whole(reply, call, server):
    content = _content(reply, call, server)
    stop_reason = _STOP_REASONS.get(reply.finish, reply.finish or None)
    if reply.finish == "STOP" and content and content[-1]["type"] == "tool_use":
        stop_reason = "tool_use"
    return {
        "id": server.new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.prompt_tokens
            - reply.cached_tokens
            - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "output_tokens": reply.output_tokens + reply.thought_tokens,
        },
    }


def _content(reply, call, server):
    content = []
    if reply.thought or reply.thought_tokens:
        signature = _sign(call.body, server)
        content.append(
            {"type": "thinking", "thinking": reply.thought, "signature": signature}
        )
    text, tool_calls = reply.text, reply.tool_calls
    if reply.finish == "MALFORMED_FUNCTION_CALL":
        tool_calls = []
    if _output_schema(call.body) is not None:
        text = constrained(text, call.schema)
    elif call.schema is not None and isinstance(json_or_text(text), dict):
        text, tool_calls = "", [(_SCHEMA_TOOL, json.loads(text)), *tool_calls]
    if text:
        content.append({"type": "text", "text": text})
    for name, arguments in tool_calls:
        id_ = server.new_id("toolu_")
        content.append(
            {"type": "tool_use", "id": id_, "name": name, "input": arguments}
        )
    return content


def _sign(body, server):
    signature = base64.b64encode(server.new_id("claude-signature-").encode()).decode()
    blocks = [
        (message["role"], block)
        for message in body["messages"]
        for block in _blocks(message["content"])
    ]
    server.signatures[signature] = _prefix(body, blocks)
    return signature


def stream(reply, call, server):
    message = whole(reply, call, server)
    pieces = []
    for index, block in enumerate(message["content"]):
        pieces += _block_pieces(index, block)
    usage = message["usage"]
    start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
    outcome = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    return Stream(
        pieces,
        _event("message_delta", delta=outcome, usage=usage) + _event("message_stop"),
        _event("message_start", message=message | start) + _event("ping"),
    )


def _block_pieces(index, block):
    def delta(kind, **fields):
        return _event("content_block_delta", index=index, delta={"type": kind} | fields)

    if block["type"] == "thinking":
        empty = {"thinking": "", "signature": ""}
        pieces = [
            delta("thinking_delta", thinking=word)
            for word in words(block["thinking"]) or [""]
        ]
        pieces[-1] += delta("signature_delta", signature=block["signature"])
    elif block["type"] == "text":
        empty = {"text": ""}
        pieces = [delta("text_delta", text=word) for word in words(block["text"])]
    else:
        empty = {"input": {}}
        pieces = [
            delta("input_json_delta", partial_json=half)
            for half in halves(json.dumps(block["input"]))
        ]
    start = _event("content_block_start", index=index, content_block=block | empty)
    pieces[0] = start + pieces[0]
    pieces[-1] += _event("content_block_stop", index=index)
    return pieces


def _event(kind, **fields):
    return f"event: {kind}\r\n" + data_event({"type": kind} | fields)


def error(reply):
    kind = _ERROR_TYPES.get(reply.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": reply.message}}


def error_event(reply):
    return _event("error", error=error(reply)["error"])


# Refusing requests


def check(call, sent, server):
    messages = sent.get("messages", [])
    _check_text(sent.get("system"), "system")
    for message in messages:
        _check_text(message["content"], "messages")
    _check_tool_results(messages)
    _check_tools(sent.get("tools", []))
    _check_settings(call.model, sent)
    _check_thinking(call.model, sent, server)
    if (schema := _output_schema(sent)) is not None:
        _check_schema(schema, "output_format.schema")


def _check_text(content, field_path):
    # LiteLLM's llms/anthropic/common_utils.py
    for block in _blocks(content):
        if block["type"] == "text" and not block["text"]:
            raise Refusal(f"{field_path}: text content blocks must be non-empty")
        if block["type"] == "text" and block["text"].isspace():
            raise Refusal(
                f"{field_path}: text content blocks must contain non-whitespace text"
            )


def _check_tool_results(messages):
    # LiteLLM quotes these in prompt_templates/factory.py and its Anthropic pass-through.
    seen, awaited = set(), []
    for index, message in enumerate([*messages, {"content": []}]):
        answered = [block["tool_use_id"] for block in _of_type("tool_result", message)]
        for id_ in answered:
            if id_ not in awaited:
                raise Refusal(
                    f"messages.{index}: unexpected `tool_use_id` found in `tool_result` "
                    f"blocks: {id_}. Each `tool_result` block must have a corresponding "
                    "`tool_use` block in the previous message."
                )
        if missing := [id_ for id_ in awaited if id_ not in answered]:
            raise Refusal(
                f"messages.{index - 1}: `tool_use` ids were found without `tool_result` "
                f"blocks immediately after: {', '.join(missing)}."
            )
        awaited = [block["id"] for block in _of_type("tool_use", message)]
        for id_ in awaited:
            if id_ in seen:
                raise Refusal(f"messages.{index}: `tool_use` ids must be unique")
            seen.add(id_)


def _check_tools(tools):
    names = [tool["name"] for tool in tools if "name" in tool]
    # Error reports in anthropics/claude-code give this, and the rule for input_schema.
    if len(set(names)) < len(names):
        raise Refusal("tools: Tool names must be unique.")
    for index, tool in enumerate(tools):
        if "input_schema" not in tool:
            continue
        field_path = f"tools.{index}.custom"
        # LiteLLM's llms/anthropic/chat/transformation.py
        pattern = "^[a-zA-Z0-9_-]{1,128}$"
        if not re.fullmatch(pattern, tool.get("name", "")):
            raise Refusal(f"{field_path}.name: String should match pattern '{pattern}'")
        if tool["input_schema"].keys() & {"oneOf", "allOf", "anyOf"}:
            raise Refusal(
                f"{field_path}.input_schema: input_schema does not support oneOf, allOf, or "
                "anyOf at the top level"
            )
        # Many projects on GitHub quote this message.
        pattern = "^[a-zA-Z0-9_.-]{1,64}$"
        for key in tool["input_schema"].get("properties", {}):
            if not re.fullmatch(pattern, key):
                raise Refusal(
                    f"{field_path}.input_schema.properties: Property keys should match "
                    f"pattern '{pattern}'"
                )
        if tool.get("strict"):
            _check_schema(tool["input_schema"], field_path)


def _check_settings(model, body):
    # open-webui/pipelines has this for Claude 4.1, and langfuse/langfuse for 4.5.
    if _version(model) >= (4, 1) and "temperature" in body and "top_p" in body:
        raise Refusal(
            "`temperature` and `top_p` cannot both be specified for this model. "
            "Please use only one."
        )
    # supports_sampling_params, in LiteLLM's table of models
    if _version(model) >= (4, 7):
        for name, allowed in {"temperature": 1, "top_p": None, "top_k": None}.items():
            if body.get(name, allowed) != allowed:
                raise Refusal(f"`{name}` is deprecated for this model.")
    # supports_assistant_prefill, in the same table
    roles = [message["role"] for message in body.get("messages", [])]
    if _version(model) >= (4, 6) and roles[-1:] == ["assistant"]:
        raise Refusal(
            "This model does not support assistant message prefill. The conversation "
            "must end with a user message."
        )
    # LiteLLM's cap_thinking_budget_to_max_tokens
    budget = (body.get("thinking") or {}).get("budget_tokens")
    if budget and body.get("max_tokens", 0) <= budget:
        raise Refusal("`max_tokens` must be greater than `thinking.budget_tokens`.")


def _check_thinking(model, body, server):
    # build-with-claude/preserved-thinking, and its page prefix-checks for the models
    first_version = (5, 1) if re.search("fable|mythos", model) else (5, 5)
    binding = (body.get("thinking") or {}).get("block_binding", {})
    is_bound = (
        _version(model) >= first_version
        and binding.get("prefix_mismatch_behavior") != "drop_block"
    )
    before = []
    for index, message in enumerate(body.get("messages", [])):
        for position, block in enumerate(_blocks(message["content"])):
            if block["type"] in _THINKING:
                fault = (
                    f"messages.{index}.content.{position}: "
                    "Invalid `signature` in `thinking` block."
                )
                signed = server.signatures.get(_signature(block))
                if signed is None:
                    raise Refusal(fault)
                if is_bound and (change := _change(signed, _prefix(body, before))):
                    raise Refusal(
                        f"{fault} The block is bound to a different conversation. "
                        f"What changed: {change}."
                    )
            before.append((message["role"], block))


def _change(signed, sent):
    if sent.system != signed.system:
        return "the system prompt"
    if sent.tools != signed.tools:
        return "the tools"
    if sent.blocks != signed.blocks:
        return "an earlier message"
    # The oldest thinking may be left out, but none between other thinking blocks.
    if sent.last_signature not in (None, signed.last_signature):
        return "an earlier thinking block"
    return None


def _check_schema(schema, field_path):
    # build-with-claude/structured-outputs/schema-rules, with the keywords from LiteLLM's
    # filter_anthropic_output_schema
    optional = unions = 0
    for _, inner in walk(schema):
        if fault := _schema_fault(inner):
            raise Refusal(f"{field_path}: {fault}")
        for name, field in inner.get("properties", {}).items():
            if name not in inner.get("required", []):
                optional += 1
            if "anyOf" in field or len(types_of(field)) > 1:
                unions += 1
    if is_recursive(schema, schema):
        raise Refusal(
            f"{field_path}: Circular reference detected in schema definitions"
        )
    if optional > 24:
        raise Refusal(
            f"Schemas contains too many optional parameters ({optional}) (limit: 24)."
        )
    if unions > 16:
        raise Refusal(
            f"Schemas contains too many parameters with union types ({unions}) "
            "(limit: 16)."
        )


def _schema_fault(schema):
    for keyword in schema:
        if _NOT_IN_SCHEMAS.fullmatch(keyword):
            return f"property '{keyword}' is not supported"
    if schema.get("minItems", 0) > 1:
        return "'minItems' values other than 0 or 1 are not supported"
    if is_untyped(schema):
        return "Empty schema ({}) that accepts any JSON value is not supported."
    if "anyOf" in schema and schema.keys() & {"type", "properties"}:
        return "For 'anyOf', 'properties, type' is not supported"
    if any(isinstance(choice, dict | list) for choice in schema.get("enum", [])):
        return "Complex types within enums are not supported"
    if not schema.get("$ref", "#").startswith("#"):
        return "External schema references are not supported"
    if "object" in types_of(schema) and schema.get("additionalProperties") is not False:
        return "'additionalProperties' must be explicitly set to false"
    return None
