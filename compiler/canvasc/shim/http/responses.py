"""Reads a response within a limit on its size, and turns it into JSON data."""

import codecs
import gzip
import io
import json
import re
import zlib
from email.message import Message
from typing import Any, NamedTuple, NotRequired, TypedDict
from urllib.parse import unquote

import httpx
from pydantic_core import from_json

from ..core.errors import Unusable
from ..core.redaction import without_secrets
from ..files.objects import File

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
_TEXT_TYPE = re.compile(
    r"(?i)|text/.*|(?!image/).*(?:json|jsonl|json-seq|xml|javascript|urlencoded|yaml)"
)


class Result(TypedDict):
    status: int
    # The names are in lower case.
    headers: dict[str, str]
    text: str
    # It is None if the text is not JSON.
    json: Any
    # Only a binary body or a download has it.
    file: NotRequired[File]


class Download(NamedTuple):
    data: bytes
    name: str
    media_type: str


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


def download_in(
    response: httpx.Response, body: bytes, text: str, secrets: dict[str, str]
) -> Download | None:
    """Returns the body if it is a file: if it is binary, or is sent as an attachment."""
    media_type = response.headers.get("content-type", "")
    disposition = Message()
    disposition["Content-Disposition"] = response.headers.get("content-disposition", "")
    name = disposition.get_filename()
    is_attachment = name or disposition.get_content_disposition() == "attachment"
    if not body or (text and _is_text_type(media_type) and not is_attachment):
        return None
    for value in sorted(secrets, key=len, reverse=True):
        body = body.replace(value.encode(), f"${{{secrets[value]}}}".encode())
    name = unquote(name) if name else response.request.url.path
    if not (is_attachment or "." in name.rpartition("/")[2]):
        # The file is then named after its type, with the extension that readers go by.
        name = ""
    name = name.encode(errors="replace").decode()
    return Download(body, *without_secrets([name, media_type], secrets))


def _is_text_type(content_type: str) -> bool:
    return bool(_TEXT_TYPE.fullmatch(content_type.partition(";")[0].strip()))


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
    charset = _declared_charset(response, body)
    is_text = _is_text_type(response.headers.get("content-type", ""))
    try:
        # Some servers declare a charset for every body, an image included.
        text = body.decode(
            charset or "utf-8", "replace" if charset and is_text else "strict"
        )
        # Some charsets can spell half of a surrogate pair, which cannot be stored.
        return text.encode(errors="replace").decode()
    except UnicodeError:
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
