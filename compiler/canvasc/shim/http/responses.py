"""Reads a response within a limit on its size, and turns it into JSON data."""

import codecs
import gzip
import io
import json
import re
import zlib
from typing import Any, TypedDict

import httpx
from pydantic_core import from_json

from ..core.errors import Unusable
from ..core.redaction import without_secrets

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# An HTML page or an XML document may declare its charset near its start.
_DECLARATION = re.compile(
    rb"(?i)<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)"
)
# Servers that declare one of these send its larger successor, as browsers expect.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Python has these codecs, and they are no charsets.
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
_TEXT_TYPE = re.compile(r"(?i)^$|^text/|json|xml|javascript|urlencoded|yaml")


class Result(TypedDict):
    status: int
    # The names are in lower case.
    headers: dict[str, str]
    text: str
    # It is None if the text is not JSON.
    json: Any


async def read_body(response: httpx.Response, max_bytes: int) -> bytes:
    """Returns the decompressed body. httpx would decompress it without any limit."""
    declared = response.headers.get("content-length", "")
    has_body = response.request.method != "HEAD" and response.status_code != 304
    if has_body and declared.isdecimal():
        _check_size(int(declared), max_bytes)
    received = bytearray()
    async for chunk in response.aiter_raw():
        received += chunk
        _check_size(len(received), max_bytes)
    body = bytes(received)
    for coding in reversed(response.headers.get_list("content-encoding", True)):
        if body:
            body = _decompressed(body, coding.lower(), max_bytes)
    return body


def result_of(response: httpx.Response, body: bytes, secrets: dict[str, str]) -> Result:
    """Returns the node's result, with `${NAME}` wherever the server has echoed a secret."""
    received = _text_of(response, body)
    text = without_secrets(received, secrets)
    data = None
    if canonical := _canonical_json(received):
        safe = without_secrets(canonical, secrets)
        data = parsed_json(safe)
        # The server may have written a secret with escapes, which only parsing undoes.
        if safe != canonical and parsed_json(text) != data:
            text = safe
    headers = without_secrets(dict(response.headers), secrets)
    return Result(status=response.status_code, headers=headers, text=text, json=data)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Unusable(
            f"was answered with more than {max_bytes:,} bytes. "
            "Raise the node's `maxBytes` to take more"
        )


def _decompressed(body: bytes, coding: str, max_bytes: int) -> bytes:
    try:
        if coding in ("gzip", "x-gzip"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes + 1)
        elif coding == "deflate":
            body = _inflated(body, max_bytes)
        elif coding in ("br", "zstd", "compress"):
            raise Unusable(f"was answered in the unrequested compression `{coding}`")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Unusable(f"was answered with damaged {coding} data") from None
    _check_size(len(body), max_bytes)
    return body


def _inflated(body: bytes, max_bytes: int) -> bytes:
    # Some servers leave out zlib's header, which is a multiple of 31 that names method 8.
    has_header = body[0] % 16 == 8 and int.from_bytes(body[:2]) % 31 == 0
    stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    inflated = stream.decompress(body, max_bytes + 1)
    if len(inflated) <= max_bytes and not stream.eof:
        raise EOFError
    return inflated


def _text_of(response: httpx.Response, body: bytes) -> str:
    if charset := _declared_charset(response, body):
        # Some charsets can spell half of a surrogate pair, which cannot be stored.
        return body.decode(charset, "replace").encode(errors="replace").decode()
    try:
        return body.decode()
    except UnicodeDecodeError:
        is_text = _TEXT_TYPE.search(response.headers.get("content-type", ""))
    if not is_text:
        return ""
    damaged = body.decode(errors="replace")
    # Text in Windows-1252 has next to nothing that is valid UTF-8 beyond ASCII.
    is_utf8 = not damaged.replace("\ufffd", "").isascii()
    return damaged if is_utf8 else body.decode("cp1252", "replace")


def _declared_charset(response: httpx.Response, body: bytes) -> str | None:
    for mark, charset in _BYTE_ORDER_MARKS.items():
        if body.startswith(mark):
            return charset
    name = response.charset_encoding
    is_markup = body[:1024].lstrip().startswith(b"<")
    if not name and is_markup and (found := _DECLARATION.search(body[:1024])):
        name = found[1].decode()
    try:
        charset = codecs.lookup(name or "").name
        # This refuses a codec that gives no text, such as `zlib`.
        b" ".decode(charset, "replace")
    except (LookupError, ValueError):
        return None
    return None if charset in _NOT_CHARSETS else _SUPERSETS.get(charset, charset)


def _canonical_json(text: str) -> str | None:
    """Returns JSON text without needless escapes, or None for any other text."""
    try:
        # Python's own servers write NaN, which no JSON reader or store would take.
        data = json.loads(text, parse_constant=lambda name: None)
        canonical = json.dumps(data, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return canonical.encode(errors="replace").decode()


def parsed_json(text: str) -> Any:
    """pydantic's parser refuses nesting that would overflow the stack later on."""
    try:
        return from_json(text)
    except ValueError:
        return None
