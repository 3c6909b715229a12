"""The schemas of what our own routes take and send, as `shapes` reads and writes it."""

from typing import Any, get_args

from ....run.names import MAX_NAME_LENGTH, NAME_PATTERN
from ....service.hosting import Audience, RunStatus

Schema = dict[str, Any]


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def of_type(type_: str, description: str = "", **keywords: Any) -> Schema:
    described = {"description": description} if description else {}
    return {"type": type_, **described, **keywords}


def optional(type_: str, description: str = "", **keywords: Any) -> Schema:
    return of_type(type_, description, **keywords) | {"type": [type_, "null"]}


def array_of(items: Schema, description: str = "") -> Schema:
    return of_type("array", description, items=items)


def record(**properties: Schema) -> Schema:
    """Returns the schema of an object that always has all these fields."""
    return of_type("object", properties=properties, required=list(properties))


def body(properties: dict[str, Schema], required: list[str]) -> Schema:
    """Returns the schema of an object that may have no other fields."""
    return of_type(
        "object", properties=properties, required=required, additionalProperties=False
    )


NAME: Schema = {"maxLength": MAX_NAME_LENGTH, "pattern": NAME_PATTERN}
_DIGIT = "[A-Za-z0-9+/_-]"
_BASE64 = f"(?:{_DIGIT}{{4}})*(?:{_DIGIT}{{2}}==|{_DIGIT}{{3}}=)?"
_MIME_TYPE = "(?:[A-Za-z0-9_.+-]{1,127}/[A-Za-z0-9_.+-]{1,127})?(?:;[^,]*)?"
DATA_URL = f"data:{_MIME_TYPE};base64,{_BASE64}"
FILE_BYTES = f"^(?:{_BASE64}|{DATA_URL})$"

FILE = {
    "anyOf": [
        body(
            {
                "name": optional(
                    "string", "A label, and never a path.", maxLength=MAX_NAME_LENGTH
                ),
                "mimeType": optional(
                    "string",
                    "By default that of the name.",
                    pattern=f"^{_MIME_TYPE}$",
                    examples=["text/plain"],
                ),
                "data": of_type(
                    "string",
                    "The bytes, in base64 or as a data URL.",
                    pattern=FILE_BYTES,
                    examples=["SGVsbG8="],
                ),
            },
            required=["data"],
        ),
        of_type("string", "A data URL.", pattern=f"^{DATA_URL}$"),
    ]
}

_EXAMPLES: Schema = {
    "string": "",
    "integer": 0,
    "number": 0,
    "boolean": False,
    "array": [],
    "object": {},
}
_FOLLOWING = {
    "stream": optional("boolean", "Answer with server-sent events.", default=False),
    "wait": optional("boolean", "If false, answer at once.", default=True),
}
ANSWER_BODY = body(
    {
        "answer": of_type("string", "One of the question's choices, if it has any."),
        "user": optional("string", "Another user's question is not found.", **NAME),
        **_FOLLOWING,
    },
    required=["answer"],
) | {"examples": [{"answer": "yes"}]}


def run_body(inputs: Schema) -> Schema:
    needs_inputs = bool(inputs.get("required"))
    properties = {
        "message": optional("string", "What the user says."),
        "inputs": inputs if needs_inputs else inputs | {"type": ["object", "null"]},
        "files": optional("array", "They are attached to the message.", items=FILE),
        "conversation": optional("string", "It goes on, or begins.", **NAME),
        "user": optional("string", "Whose conversation and memory it has.", **NAME),
        **_FOLLOWING,
    }
    example: Schema = {"message": "Hello"}
    if needs_inputs:
        example["inputs"] = {
            key: _example_of(inputs["properties"][key]) for key in inputs["required"]
        }
    required = ["inputs"] if needs_inputs else []
    # Without an example, the page would fill in every field with made-up text.
    return body(properties, required) | {"examples": [example]}


def _example_of(schema: Schema) -> Any:
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return {"name": "hello.txt", "data": "SGVsbG8="}
    return _EXAMPLES.get(schema.get("type", "string"))


_TEXT, _COUNT = of_type("string"), of_type("integer")
_RUN = {
    "runId": _TEXT,
    "status": of_type("string", enum=list(get_args(RunStatus))),
    "output": {"description": "Any JSON value. It is null until the run has finished."},
    "usage": ref("Usage"),
    "questions": array_of(ref("Question"), "The open questions for the user."),
    "error": optional("string", "It says that the run has failed, and never why."),
    "workflow": _TEXT,
    "conversation": optional("string"),
    "waitsForReviewer": of_type("boolean"),
    "said": of_type("string", "While it waits, what it has said of its output so far."),
    "files": array_of(
        record(name=_TEXT, mimeType=_TEXT, data=of_type("string", "In base64.")),
        "The images and other files of the output.",
    ),
}

COMPONENTS = {
    "Run": record(**_RUN),
    "Usage": record(
        calls=_COUNT,
        inputTokens=_COUNT,
        outputTokens=_COUNT,
        cost=optional("number", "In US dollars, or null if it is not known."),
    ),
    "Question": record(
        id=_TEXT,
        prompt=_TEXT,
        choices=array_of(_TEXT, "There are none if any text will do."),
        ask=of_type("string", enum=list(get_args(Audience))),
        secret=of_type("boolean", "Whether the answer is a credential."),
        runId=_TEXT,
        workflow=_TEXT,
        conversation=optional("string"),
        user=optional("string"),
    ),
    "Conversation": record(
        id=_TEXT,
        workflow=_TEXT,
        user=optional("string"),
        turns=array_of(ref("Turn"), "The earliest comes first."),
    ),
    "Turn": record(
        message=_TEXT,
        createdAt=of_type("number", "In seconds since 1970."),
        answers=array_of(
            record(prompt=_TEXT, answer=_TEXT), "What the user has answered."
        ),
        **_RUN,
    ),
    "Health": record(status=of_type("string", enum=["ok", "draining", "unavailable"])),
    "Error": record(
        error=record(message=_TEXT, type=_TEXT, param=optional("string"), code=_TEXT)
    ),
}
