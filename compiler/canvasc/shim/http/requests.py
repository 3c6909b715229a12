"""Builds a request from a node's templates, so that each value stays data in its place."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import httpx
from google.adk.agents.readonly_context import ReadonlyContext

from ..core.errors import Unusable
from ..core.features import Extensible
from ..core.placeholders import VARIABLE_WITH_DEFAULT
from ..core.state import as_text
from ..core.template import Template
from .defaults import value_of
from .urls import fill_url

_NOT_IN_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_USUAL_HEADERS = {"Accept": "*/*", "User-Agent": f"python-httpx/{httpx.__version__}"}

# These are keyword arguments of `httpx.Request`.
Content = dict[str, Any]


class Upload(NamedTuple):
    name: str
    data: bytes
    media_type: str


@dataclass(frozen=True)
class RequestBuilder(Extensible):
    """Fills in the parts of one request, from the state and the environment."""

    context: ReadonlyContext
    variables: Mapping[str, str]

    async def url(
        self, template: Template, query: Mapping[str, Any]
    ) -> tuple[httpx.URL, bool]:
        """Returns the URL with its query, and whether its host has come from the state."""
        target = fill_url(await template.pieces(self.context), self.variables)
        fields = [(name, as_text(item)) for name, item in await self._fields(query)]
        # httpx would drop the URL's own query in favour of these fields.
        text = target.url.partition("#")[0]
        if fields:
            text += ("&" if "?" in text else "?") + urlencode(fields, quote_via=quote)
        try:
            url = httpx.URL(text)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Unusable(f"the URL is not valid: {error}") from None
        if url.port is not None and not 0 < url.port < 65536:
            raise Unusable(f"the URL is not valid: there is no port {url.port}")
        return url, target.is_host_from_state

    async def headers(self, given: Mapping[str, Any]) -> httpx.Headers:
        headers = httpx.Headers(_USUAL_HEADERS, encoding="utf-8")
        for name, template in given.items():
            if (value := await self._value(template)) is None:
                continue
            text = as_text(value).strip()
            if _NOT_IN_HEADER.search(text):
                raise Unusable(
                    f"the value of the header `{name}` has a line break or another "
                    "control character. Send such text in the body"
                )
            headers[name] = text
        # Only these can be decompressed within a limit.
        headers["Accept-Encoding"] = "gzip, deflate"
        return headers

    async def json(self, data: Any, headers: httpx.Headers) -> Content:
        headers.setdefault("Content-Type", "application/json")
        text = json.dumps(await self._value(data), ensure_ascii=False, allow_nan=False)
        return {"content": text}

    async def form(self, given: Mapping[str, Any], headers: httpx.Headers) -> Content:
        """A form is multipart if it has a file, or if its `Content-Type` says so."""
        fields = await self._fields(given)
        uploads = [await self.upload_of(item) for _, item in fields]
        is_multipart = headers.get("Content-Type", "").lower().startswith("multipart/")
        if not (is_multipart or any(uploads)):
            headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
            return {"content": urlencode([(n, as_text(item)) for n, item in fields])}
        # httpx writes this header, with a boundary that no value can know.
        headers.pop("Content-Type", None)
        parts = [
            (name, upload or (None, as_text(item).encode(), None))
            for (name, item), upload in zip(fields, uploads, strict=True)
        ]
        return {"files": parts}

    async def body(self, template: Template, headers: httpx.Headers) -> Content:
        value = await self._value(template)
        if upload := await self.upload_of(value):
            headers.setdefault("Content-Type", upload.media_type)
            return {"content": upload.data}
        headers.setdefault("Content-Type", "text/plain; charset=utf-8")
        charset = httpx.Response(200, headers=headers).encoding or "utf-8"
        return {"content": as_text(value).encode(charset)}

    async def upload_of(self, value: Any) -> Upload | None:
        """Returns the file that the value stands for, if any. `uploads` implements it."""
        return None

    async def _fields(self, given: Mapping[str, Any]) -> list[tuple[str, Any]]:
        """A list gives one field for each item, and null gives none."""
        fields = []
        for name, value in (await self._value(given)).items():
            items = value if isinstance(value, list) else [value]
            fields += [(name, item) for item in items if item is not None]
        return fields

    async def _value(self, data: Any) -> Any:
        """Fills in JSON data. `${NAME}` is read only in the canvas's own text."""
        if isinstance(data, str):
            return self._expanded(data)
        if isinstance(data, Mapping):
            return {name: await self._value(item) for name, item in data.items()}
        if isinstance(data, list):
            return [await self._value(item) for item in data]
        if not isinstance(data, Template):
            return data
        pieces = await data.pieces(self.context)
        if len(pieces) == 1 and not pieces[0].is_literal:
            return await data.value(self.context)
        return "".join(
            self._expanded(text) if is_literal else text for text, is_literal in pieces
        )

    def _expanded(self, text: str) -> str:
        return VARIABLE_WITH_DEFAULT.sub(
            lambda use: value_of(use, self.variables), text
        )
