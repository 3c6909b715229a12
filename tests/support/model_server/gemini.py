"""Imitates the Gemini API's generateContent and cachedContents.

A rule that names only a repository has its message from error reports there.
"""

import base64
import json
import re
from datetime import UTC, datetime, timedelta

from google.genai import types

from .calls import Attachment, Call, Refusal, Turn, text_in
from .replies import Stream, data_event, words

_FINISH_REASONS = {"refusal": "SAFETY", "model_context_window_exceeded": "MAX_TOKENS"}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_CACHED_SETTINGS = ("systemInstruction", "tools", "toolConfig")
_PART_FIELDS = {field.alias for field in types.Part.model_fields.values()}
# The client's Schema has three more fields, which only Vertex AI takes.
_SCHEMA_FIELDS = {field.alias for field in types.Schema.model_fields.values()} - {
    "additionalProperties",
    "defs",
    "ref",
}
_BUILT_IN_TOOLS = {
    "codeExecution",
    "fileSearch",
    "googleMaps",
    "googleSearch",
    "urlContext",
}
# ADK and LiteLLM put this on a call that no Gemini model made.
_NO_SIGNATURE = "skip_thought_signature_validator"


def _fields(message):
    """Returns a message's fields in camel case, as the API takes snake case too."""
    return {
        re.sub("_([a-z])", lambda found: found[1].upper(), name): value
        for name, value in (message or {}).items()
    }


def _parts(content):
    return [_fields(part) for part in content.get("parts", [])]


def _having(field, content):
    return [part for part in _parts(content) if field in part]


def _declarations(body):
    return [
        _fields(declaration)
        for tool in body.get("tools", [])
        for declaration in _fields(tool).get("functionDeclarations", [])
    ]


def _generation(model):
    """Returns the model's major version, or 0 if its name does not tell."""
    found = re.match(r"gemini-(\d+)", model)
    return int(found[1]) if found else 0


def _decoded(text):
    return base64.urlsafe_b64decode(text + "==")


# Reading requests


def read(path, headers, body, server):
    if cache := server.caches.get(body.get("cachedContent")):
        settings = {name: cache[name] for name in _CACHED_SETTINGS if name in cache}
        contents = cache.get("contents", []) + body.get("contents", [])
        body = body | settings | {"contents": contents}
    contents = body.get("contents", [])
    config = _fields(body.get("generationConfig"))
    return Call(
        path,
        headers,
        body,
        model=re.search(r"([^/]*):\w*[gG]enerateContent", path)[1],
        system=text_in(body.get("systemInstruction")),
        messages=[text_in(content) for content in contents],
        history=[_turn(content) for content in contents],
        parameters={
            declaration.get("name", ""): _schema_in(declaration, "parameters") or {}
            for declaration in _declarations(body)
        },
        schema=_schema_in(config, "responseSchema"),
        streamed=":streamGenerateContent" in path,
    )


def _turn(content):
    turn = Turn(content.get("role", "user"))
    for part in _parts(content):
        if part.get("thought"):
            turn.thoughts.append(part.get("text", ""))
        else:
            turn.text += part.get("text", "")
        if call := part.get("functionCall"):
            turn.calls.append((call.get("name"), call.get("args", {})))
        if response := part.get("functionResponse"):
            turn.results.append(response.get("response"))
            for inner in _parts(response):
                turn.attachments += _attachments(inner)
        turn.attachments += _attachments(part)
    return turn


def _attachments(part):
    if blob := _fields(part.get("inlineData")):
        return [Attachment(blob.get("mimeType", ""), _decoded(blob.get("data", "")))]
    if file := _fields(part.get("fileData")):
        return [Attachment(file.get("mimeType", ""), uri=file.get("fileUri", ""))]
    return []


def _schema_in(message, field):
    """Reads a field that holds Gemini's own kind of schema, or its JSON Schema twin."""
    if field in message:
        return _as_json_schema(message[field])
    return message.get(field.removesuffix("Schema") + "JsonSchema")


def _as_json_schema(schema):
    schema = _fields(schema)
    if "type" in schema:
        schema["type"] = schema["type"].lower()
    if "items" in schema:
        schema["items"] = _as_json_schema(schema["items"])
    if "anyOf" in schema:
        schema["anyOf"] = [_as_json_schema(option) for option in schema["anyOf"]]
    if "properties" in schema:
        schema["properties"] = {
            name: _as_json_schema(inner) for name, inner in schema["properties"].items()
        }
    if schema.pop("nullable", False):
        return {"anyOf": [schema, {"type": "null"}]}
    return schema


# Caches


def create_cache(body, server):
    _check_parts(body.get("contents", []))
    _check_declarations(body)
    name = server.new_id("cachedContents/cache-")
    server.caches[name] = body
    lifetime = timedelta(seconds=float(body.get("ttl", "3600s").removesuffix("s")))
    return {
        "name": name,
        "model": body.get("model"),
        "expireTime": (datetime.now(UTC) + lifetime).isoformat(),
    }


def delete_cache(name, server):
    _check_cache_exists(name, server)
    del server.caches[name]
    return {}


def _check_cache_exists(name, server):
    # The service gives 403 for this, and neither 400 nor 404.
    if name not in server.caches:
        raise Refusal("CachedContent not found (or permission denied)", status=403)


# Writing replies


def whole(reply, call, server):
    parts = _reply_parts(reply, call, server, lambda text: [text] if text else [])
    return _response(parts, reply, call, is_last=True)


def stream(reply, call, server):
    pieces = [
        data_event(_response([part], reply, call, is_last=False))
        for part in _reply_parts(reply, call, server, words)
    ]
    return Stream(pieces, data_event(_response([], reply, call, is_last=True)))


def _reply_parts(reply, call, server, split):
    parts = [{"text": text, "thought": True} for text in split(reply.thought)]
    parts += [{"text": text} for text in split(reply.text)]
    if reply.image:
        data = base64.b64encode(reply.image).decode()
        parts.append({"inlineData": {"mimeType": "image/png", "data": data}})
    if reply.finish == "MALFORMED_FUNCTION_CALL":
        return parts
    for index, (name, arguments) in enumerate(reply.tool_calls):
        part = {"functionCall": {"name": name, "args": arguments}}
        # Earlier models give no ids. Of parallel calls, only the first is signed.
        if _generation(call.model) >= 3:
            part["functionCall"]["id"] = server.new_id("call_")
            if index == 0:
                signature = server.new_id("gemini-signature-").encode()
                server.signatures[signature] = None
                part["thoughtSignature"] = base64.b64encode(signature).decode()
        parts.append(part)
    return parts


def _response(parts, reply, call, is_last):
    candidate = {}
    if parts:
        candidate["content"] = {"role": "model", "parts": parts}
    elif reply.thought_tokens:
        candidate["content"] = {"role": "model"}
    if is_last and reply.finish:
        candidate["finishReason"] = _FINISH_REASONS.get(reply.finish, reply.finish)
    total = reply.prompt_tokens + reply.output_tokens + reply.thought_tokens
    counts = {
        "promptTokenCount": reply.prompt_tokens,
        "candidatesTokenCount": reply.output_tokens,
        "thoughtsTokenCount": reply.thought_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "totalTokenCount": total,
    }
    if "cachedContent" in call.body:
        counts["cachedContentTokenCount"] = reply.prompt_tokens
    # Protocol Buffers leave out a count of zero.
    usage = {name: count for name, count in counts.items() if count}
    if not reply.has_usage:
        return {"candidates": [candidate]}
    return {"candidates": [candidate], "usageMetadata": usage}


def error(reply):
    status = _STATUSES.get(reply.status, "UNKNOWN")
    fields = {"code": reply.status, "message": reply.message, "status": status}
    if reply.retry_delay is not None:
        kind = "type.googleapis.com/google.rpc.RetryInfo"
        fields["details"] = [{"@type": kind, "retryDelay": f"{reply.retry_delay:g}s"}]
    return {"error": fields}


def error_event(reply):
    # It comes as bare lines of JSON (google-genai's _api_client.py).
    return json.dumps(error(reply), indent=2) + "\n"


# Refusing requests


def check(call, sent, server):
    if "cachedContent" in sent:
        _check_cache_exists(sent["cachedContent"], server)
        # langchain-ai/langchain-google
        if any(sent.get(name) for name in _CACHED_SETTINGS):
            raise Refusal(
                "CachedContent can not be used with GenerateContent request setting "
                "system_instruction, tools or tool_config."
            )
    # vercel/ai
    if not sent.get("contents"):
        raise Refusal("* GenerateContentRequest.contents: contents is not specified")
    contents = call.body["contents"]
    _check_parts(contents)
    _check_function_turns(call.history)
    if _generation(call.model) in (1, 2):
        _check_results_have_no_files(contents)
    if _generation(call.model) >= 3:
        _check_signatures(contents, server)
    _check_declarations(call.body)
    config = _fields(call.body.get("generationConfig"))
    _check_schema(config.get("responseSchema", {}), "generation_config.response_schema")
    _check_combinations(call, config)


def _check_fields(message, known, field_path):
    # Protocol Buffers' JSON parser does this. The fields are in google-genai's types.py.
    for name in _fields(message):
        if name not in known:
            raise Refusal(
                f'Invalid JSON payload received. Unknown name "{name}" at '
                f"'{field_path}': Cannot find field."
            )


def _check_parts(contents):
    for index, content in enumerate(contents):
        # vercel/ai
        if not content.get("parts"):
            raise Refusal(
                f"* GenerateContentRequest.contents[{index}].parts: "
                "contents.parts must not be empty."
            )
        for position, part in enumerate(_parts(content)):
            field_path = f"contents[{index}].parts[{position}]"
            _check_fields(part, _PART_FIELDS, field_path)
            # boldsoftware/sketch
            if part.keys() <= {"thought", "partMetadata"}:
                raise Refusal(
                    f"* GenerateContentRequest.{field_path}.data: required oneof field "
                    "'data' must have one initialized field"
                )


def _check_function_turns(history):
    # All three are from google-gemini/gemini-cli.
    nothing = Turn("")
    for before, turn in zip([nothing, *history], [*history, nothing], strict=True):
        if turn.results and not before.calls:
            raise Refusal(
                "Please ensure that function response turn comes immediately after a "
                "function call turn."
            )
        if len(turn.results) != len(before.calls):
            raise Refusal(
                "Please ensure that the number of function response parts is equal to "
                "the number of function call parts of the function call turn."
            )
        if turn.calls and before.role != "user" and not before.results:
            raise Refusal(
                "Please ensure that function call turn comes immediately after a user "
                "turn or after a function response turn."
            )


def _check_results_have_no_files(contents):
    # google-gemini/gemini-cli
    for content in contents:
        for part in _having("functionResponse", content):
            if part["functionResponse"].get("parts"):
                raise Refusal(
                    "Unable to submit request because `function_response.parts` is not "
                    "supported for this model."
                )


def _check_signatures(contents, server):
    # ai.google.dev/gemini-api/docs/thought-signatures: only the current turn is checked.
    # It begins at the last user message that is more than function responses.
    for content in reversed(contents):
        is_only_responses = _having("functionResponse", content) == _parts(content)
        if content.get("role") != "model" and not is_only_responses:
            return
        for first in _having("functionCall", content)[:1]:
            signature = first.get("thoughtSignature")
            if not signature:
                raise Refusal(
                    "Function call is missing a thought_signature in functionCall "
                    "parts. Additional data, function call "
                    f"`default_api:{first['functionCall'].get('name')}`."
                )
            if not _is_valid(signature, server):
                raise Refusal("Corrupted thought signature.")


def _is_valid(signature, server):
    if signature == _NO_SIGNATURE:
        return True
    try:
        decoded = _decoded(signature)
    except ValueError:
        return False
    return decoded == _NO_SIGNATURE.encode() or decoded in server.signatures


def _check_declarations(body):
    seen = set()
    for index, declaration in enumerate(_declarations(body)):
        field_path = f"tools[0].function_declarations[{index}]"
        name = declaration.get("name", "")
        # FunctionDeclaration.name, in google-genai's types.py
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", name):
            raise Refusal(
                f"* GenerateContentRequest.{field_path}.name: Invalid function name. Must "
                "start with a letter or an underscore. Must be a-z, A-Z, 0-9, or contain "
                "underscores, dots, colons and dashes, with a maximum length of 128."
            )
        # Many projects on GitHub quote this message.
        if name in seen:
            raise Refusal(f"Duplicate function declaration found: {name}")
        seen.add(name)
        _check_schema(declaration.get("parameters", {}), f"{field_path}.parameters")


def _check_schema(schema, field_path):
    _check_fields(schema, _SCHEMA_FIELDS, field_path)
    schema = _fields(schema)
    for index, inner in enumerate(schema.get("properties", {}).values()):
        _check_schema(inner, f"{field_path}.properties[{index}].value")
    for index, option in enumerate(schema.get("anyOf", [])):
        _check_schema(option, f"{field_path}.any_of[{index}]")
    if "items" in schema:
        _check_schema(schema["items"], f"{field_path}.items")


def _check_combinations(call, config):
    offered = {name for tool in call.body.get("tools", []) for name in _fields(tool)}
    wants_json = config.get("responseMimeType") == "application/json"
    if _generation(call.model) in (1, 2):
        # googleapis/go-genai
        if call.tools and "googleSearch" in offered:
            raise Refusal("Tool use with function calling is unsupported")
        # googleapis/python-genai
        if call.tools and wants_json:
            raise Refusal(
                "Function calling with a response mime type: 'application/json' is "
                "unsupported"
            )
        # snailyp/gemini-balance
        if "googleSearch" in offered and (wants_json or call.schema is not None):
            raise Refusal(
                "Tool use with a response mime type: 'application/json' is unsupported"
            )
    # ADK's google_llm.py sets this flag, for these tools.
    if _generation(call.model) >= 3 and call.tools and offered & _BUILT_IN_TOOLS:
        tool_config = _fields(call.body.get("toolConfig"))
        if not tool_config.get("includeServerSideToolInvocations"):
            raise Refusal(
                "Please enable tool_config.include_server_side_tool_invocations to use "
                "Built-in tools with Function calling."
            )
