"""An `http` node sends one request, and its result is the response."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from ..ir.schemas import (
    FILE,
    SERVICE_DATA,
    TEXT,
    Collection,
    Property,
    Record,
    Scalar,
    Schema,
)
from .config import Config
from .field_types import Count, Mark, Template, TemplateData
from .form_hints import MORE, control, one_of, only_if
from .spec import NodeSpec


def _upper_case(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
Fields = Annotated[dict[str, TemplateData], Mark.MAY_HOLD_SECRET]


class HttpConfig(Config):
    """A request. `${NAME}` or `${NAME:-default}` in its texts is read from the environment."""

    keeps_empty = frozenset(["json"])

    method: Annotated[Method, BeforeValidator(_upper_case)] = Field(
        "GET", description="A GET has no body."
    )
    url: Annotated[Template, Mark.REQUIRED, Mark.MAY_HOLD_SECRET, control("line")] = (
        Field("", description="Values in it are percent-encoded.")
    )
    query: Fields = Field(
        {}, title="Query parameters", description="They are added to the URL."
    )
    headers: Fields = Field({}, description="Write a secret as `${NAME}`.")
    # pydantic has taken the name `json`.
    json_body: Annotated[
        TemplateData,
        Mark.MAY_HOLD_SECRET,
        one_of("Body", "JSON", neither="None"),
        only_if(method=["POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
        control("json-body"),
    ] = Field(
        None,
        alias="json",
        title="JSON body",
        description="A lone `{key}` keeps its type.",
    )
    form: Annotated[
        Fields,
        one_of("Body", "Form"),
        only_if(method=["POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
    ] = Field({}, title="Form fields", description="They may be files.")
    body: Annotated[
        Template,
        Mark.MAY_HOLD_SECRET,
        one_of("Body", "Text or a file"),
        only_if(method=["POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
    ] = Field("", title="Text body", description="Text, or one file.")
    accept_any_status: Annotated[bool, MORE] = Field(
        False, description="Otherwise one outside 2xx fails the node."
    )
    allow_private: Annotated[bool, MORE] = Field(
        False,
        title="Allow private hosts",
        description="For a host from a key or a redirect.",
    )
    max_bytes: Annotated[Count, MORE] = Field(
        10_000_000, description="The largest response to take."
    )
    output_key: str = Field(
        "", description="Gets `status`, `headers`, `text`, `json` and any `file`."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_unset_json(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """`{}` and `[]` are bodies, but editors also save them for a field that is not set."""
        method = _upper_case(fields.get("method", "GET"))
        has_no_use = method in ("GET", "HEAD") or "form" in fields or "body" in fields
        data = fields.get("json")
        if data in (None, "") or (data in ({}, []) and has_no_use):
            return {name: value for name, value in fields.items() if name != "json"}
        return fields


def _always(schema: Schema) -> Property:
    return Property(schema, required=True, description="", default=None)


RESPONSE = Record(
    "Response",
    "",
    {
        "status": _always(Scalar("integer")),
        "headers": _always(Collection("object", TEXT)),
        "text": _always(TEXT),
        "json": _always(SERVICE_DATA),
        "file": Property(FILE, required=False, description="", default=None),
    },
    extra="forbid",
    keeps_nulls=True,
)

HTTP = NodeSpec(
    "http",
    HttpConfig,
    "Sends an HTTP request.",
    output=RESPONSE,
    voice="exact",
    effect="external",
    runs="nodes.http:HttpAgent",
    arguments={
        "method": "method",
        "url": "url",
        "query": "query",
        "headers": "headers",
        "json_body": "json",
        "form": "form",
        "body": "body",
        "accept_any_status": "acceptAnyStatus",
        "allow_private": "allowPrivate",
        "max_seconds": "timeout",
        "max_bytes": "maxBytes",
    },
    requires=("httpcore", "httpx"),
)
