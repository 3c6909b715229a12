"""Reads what a request holds: its JSON, its files and its idempotency key."""

import binascii
import codecs
import math
import re
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from ...compiler.limits import MAX_DEPTH
from ...service.hosting import FileData
from .errors import invalid

_Model = TypeVar("_Model", bound=BaseModel)

_DATA_URL = re.compile(r"data:([^,]{0,1000}),", re.IGNORECASE)
# Unquoting takes 200 bytes for each escape, so it is done in pieces that end before one.
_PIECE = re.compile(r".{1,65536}[^%]*", re.DOTALL)
# Some encoders break their lines, and some use the alphabet for URLs.
_TO_PLAIN_BASE64 = str.maketrans("-_", "+/", "\r\n")


async def read_json(request: Request) -> dict[str, Any]:
    """Returns the body's object. Its content type is ignored, as `curl -d` sends a wrong one.

    The object has no lone surrogate, no infinite number and no great depth.
    """
    data = (await request.body()).removeprefix(codecs.BOM_UTF8)
    try:
        value = from_json(data, allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise invalid(f"the body is not valid JSON in UTF-8: {error}") from None
    if not isinstance(value, dict):
        raise invalid("the body must be a JSON object")
    _check_values(value, depth=1)
    return value


async def read_body(request: Request, model: type[_Model]) -> _Model:
    """Returns the body as this model, or refuses it and names the first field at fault."""
    try:
        return model.model_validate(await read_json(request))
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
    steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in fault["loc"])
    place = "".join(steps).removeprefix(".")
    if fault["type"] == "extra_forbidden":
        raise invalid(f"there is no field `{place}`", place)
    if fault["type"] == "model_type":
        raise invalid(f"`{place}` must be an object", place)
    raise invalid(f"`{place}`: {fault['msg']}", place)


def idempotency_key_of(request: Request) -> str | None:
    return request.headers.get("idempotency-key")


def decoded_file(
    text: str, place: str, name: str = "", mime_type: str = ""
) -> FileData:
    """Reads base64 or a data URL. Text is never taken for a path or for a URL to fetch."""
    if header := _DATA_URL.match(text):
        media_type, *parameters = header[1].lower().split(";")
        mime_type, text = mime_type or media_type, text[header.end() :]
        if "base64" not in parameters:
            pieces = (unquote_to_bytes(piece[0]) for piece in _PIECE.finditer(text))
            return FileData(name, b"".join(pieces), mime_type)
    text = text.translate(_TO_PLAIN_BASE64)
    try:
        data = binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        raise invalid(
            f"`{place}` must be the file's bytes, in base64 or as a data URL: "
            "the server opens no path and fetches no URL",
            place,
        ) from None
    return FileData(name, data, mime_type)


def _check_values(container: dict[str, Any] | list[Any], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise invalid(f"the body is nested more than {MAX_DEPTH} levels deep")
    for value in container.values() if isinstance(container, dict) else container:
        if isinstance(value, dict | list):
            _check_values(value, depth + 1)
        elif isinstance(value, float) and math.isinf(value):
            raise invalid("the body has a number that is too large")
