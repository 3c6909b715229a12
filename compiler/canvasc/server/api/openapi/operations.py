"""The parts of which the document's operations are made."""

from collections.abc import Iterable, Sequence

from .schemas import NAME, Schema, of_type, ref

_REFUSALS = {
    400: "The request cannot be used. `param` names the field at fault.",
    401: "The key is missing or wrong.",
    403: "This needs the API key, and the request has the reviewer's.",
    404: "There is no such thing, or it is another's.",
    409: "The request contradicts what has happened before. `code` says how.",
    413: "The body, or a file in it, is too large.",
    429: "As many runs are in flight as the limit allows.",
    500: "The server has failed. Its log has the cause.",
    503: "The server is shutting down, or cannot reach what it keeps its runs in.",
}
# Any operation that needs a key may answer with one of these.
_USUAL_REFUSALS = (401, 413, 500, 503)
_RETRY_AFTER = {"Retry-After": {"schema": of_type("integer", "In seconds.")}}


def operation(
    id_: str,
    summary: str,
    *,
    tag: str,
    answer: Schema,
    refusals: Iterable[int] = (),
    parameters: Sequence[Schema] = (),
    request: Schema | None = None,
) -> Schema:
    """Returns an operation that needs a key. `answer` has its responses by their status."""
    refused = {str(n): _refusal(n) for n in sorted({*refusals, *_USUAL_REFUSALS})}
    described: Schema = {
        "operationId": id_,
        "summary": summary,
        "tags": [tag],
        "parameters": list(parameters),
        "responses": answer | refused,
    }
    if request:
        described["requestBody"] = {"required": True, "content": as_json(request)}
    return described


def as_json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def json_answer(description: str, schema: Schema) -> Schema:
    return {"200": {"description": description, "content": as_json(schema)}}


def json_or_events(description: str, schema: Schema) -> Schema:
    content: Schema = as_json(schema) | {"text/event-stream": {}}
    return {"200": {"description": description, "content": content}}


def in_path(name: str) -> Schema:
    schema = of_type("string", minLength=1)
    return {"name": name, "in": "path", "required": True, "schema": schema}


def in_query(name: str, description: str, **keywords: object) -> Schema:
    schema = {"type": "string", **keywords}
    return {"name": name, "in": "query", "description": description, "schema": schema}


IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that is repeated with the same key is one run.",
    "schema": {"type": "string", **NAME},
}


def _refusal(status: int) -> Schema:
    response = {"description": _REFUSALS[status], "content": as_json(ref("Error"))}
    if status in (429, 503):
        response["headers"] = _RETRY_AFTER
    return response
