"""Converts an http-request node."""

import re
from typing import Any

from ...result import Json
from ..converter import Converter
from ..fields import as_flag, as_number, as_object, as_objects, as_text
from ..helpers.requests import basic_credentials
from ..json_bodies import json_body
from ..request_texts import has_secret, missing_setting, request_text, url_template
from ..texts import Piece, Template
from ..values import Output, Value

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These follow from the body.
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
# Dify waits for so many seconds by default. A canvas has one limit for the whole request.
_TIMEOUTS = {"connect": 10, "read": 600}
_SCHEMES = {"bearer": "Bearer ", "basic": "Basic ", "custom": ""}


class HttpRequest(Converter):
    def outputs(self) -> dict[str, Output]:
        key = self._key = self.new_key()
        return {
            "status_code": Output(key, "number", ("status",)),
            "headers": Output(key, "object", ("headers",)),
            "body": Output(key, "string", ("text",)),
            "files": Output(
                key, "array[file]", formula="[{0}['file']] if 'file' in {0} else []"
            ),
        }

    def draw(self) -> None:
        data = self.data
        method = as_text(data.get("method")).strip().upper()
        url, query = self._url_and_query()
        self._headers: dict[str, Template] = {}
        self._add_headers()
        self._add_authorization()
        body = self._body()
        is_retried = as_flag(as_object(data.get("retry_config")).get("retry_enabled"))
        config = {
            "method": method if method in _METHODS[1:] else None,
            "url": url,
            "query": query,
            "headers": self._headers,
            **body,
            "acceptAnyStatus": None
            if is_retried or data.get("error_strategy")
            else True,
            "timeout": self._timeout(),
            "outputKey": self._key,
        }
        self.add("http", config)
        is_plain_http = as_text(data.get("url")).startswith("http://")
        if not (as_flag(data.get("ssl_verify"), default=True) or is_plain_http):
            text = "the server's certificate is always checked. Name your own in `SSL_CERT_FILE`"
            self.note("differs", text)

    def _url_and_query(self) -> tuple[Template, Json]:
        url = self.pieces(self.data.get("url"))
        values: dict[str, list[Template]] = {}
        for name, value in _lines(self.data.get("params")):
            name_pieces, pieces = self.pieces(name), self.pieces(value)
            if name_pieces == [name]:
                values.setdefault(name, []).append(request_text(self, pieces))
            else:
                # A name in `query` is no template, but the URL is one.
                has_query = any(isinstance(part, str) and "?" in part for part in url)
                url += ["&" if has_query else "?", *name_pieces, "=", *pieces]
        if values and "?" in as_text(self.data.get("url")):
            text = "its params are added to the URL's own query, which newer versions of Dify drop"
            self.note("differs", text)
        query = {
            name: all_[0] if len(all_) == 1 else all_ for name, all_ in values.items()
        }
        return url_template(self, url), query

    def _add_headers(self) -> None:
        for name, value in _lines(self.data.get("headers")):
            if name.lower() not in _FRAMING_HEADERS:
                self._set_header(name, request_text(self, self.pieces(value)))

    def _set_header(self, name: str, value: Template) -> None:
        if not _HEADER_NAME.fullmatch(name):
            text = "a header's name is a variable or is not valid, so it is left out. Add it to `headers`"
            self.note("to do", text, "headers")
            return
        for other in list(self._headers):
            if other.lower() == name.lower():
                del self._headers[other]
        self._headers[name] = value

    def _set_content_type(self, media_type: str) -> None:
        if "content-type" not in map(str.lower, self._headers):
            self._headers["Content-Type"] = media_type

    def _add_authorization(self) -> None:
        authorization = as_object(self.data.get("authorization"))
        if authorization.get("type") != "api-key":
            return
        settings = as_object(authorization.get("config"))
        kind = as_text(settings.get("type"))
        key = self.pieces(as_text(settings.get("api_key")).strip())
        if kind == "basic":
            key = self._basic_credentials(key)
        name = as_text(settings.get("header")).strip() or "Authorization"
        self._set_header(
            name, request_text(self, [_SCHEMES.get(kind, "Bearer "), *key])
        )

    def _basic_credentials(self, key: list[Piece]) -> list[Piece]:
        """A secret must stay out of the state, so its variable has to hold it encoded."""
        encoded = "`user:password` in base64"
        if len(key) > 1 and has_secret(self, key):
            return [missing_setting(self, "BASIC_AUTH_CREDENTIALS", encoded)]
        if key and isinstance(key[0], Value) and key[0].secret:
            self.note("secret", f"`{key[0].secret}` has to hold {encoded}")
        if has_secret(self, key):
            return key
        output = Output(self.new_key("credentials"), "string")
        config = {
            "function": self.steps.helper(basic_credentials),
            "arguments": {"text": self.expression_of(key)},
            "outputKey": output.key,
        }
        self.add("custom", config, f"Credentials for {self.node.title}")
        return [Value((), output, "string", False)]

    def _body(self) -> Json:
        body = as_object(self.data.get("body"))
        kind, entries = body.get("type"), as_objects(body.get("data"))
        first = entries[0] if entries else {}
        text = as_text(first.get("value"))
        if kind == "json":
            data = json_body(self, text)
            if data not in (None, "", [], {}):
                return {"json": data}
            # A canvas reads these as no body at all.
            self._set_content_type("application/json")
            return {"body": "" if data in (None, "") else str(data)}
        if kind == "raw-text":
            self._set_content_type("text/plain")
            return {"body": request_text(self, self.pieces(text))}
        if kind == "binary":
            return {"body": self._file(first.get("file"), is_required=True)}
        if kind == "form-data":
            self._set_header("Content-Type", "multipart/form-data")
        if kind in ("form-data", "x-www-form-urlencoded"):
            return {"form": self._form(entries, has_files=kind == "form-data")}
        return {}

    def _form(self, entries: list[Json], has_files: bool) -> Json:
        form: Json = {}
        for entry in entries:
            name = as_text(entry.get("key"))
            if not name:
                continue
            if self.pieces(name) != [name]:
                text = "a field of its form is named by a variable, so it is left out. Add it to `form`"
                self.note("to do", text, "body")
            elif has_files and entry.get("type") == "file":
                form[name] = self._file(entry.get("file"), is_required=False)
            else:
                form[name] = request_text(self, self.pieces(entry.get("value")))
        return form

    def _file(self, selector: Any, is_required: bool) -> str:
        """Returns the placeholder for a file or a list of them. A form leaves out a null."""
        value = self.read(selector)
        if value.key and all(step.isidentifier() for step in value.plain.split(".")):
            if not value.may_be_missing:
                return f"{{{value.plain}}}"
            if not is_required:
                return f"{{{value.plain}?}}"
        key = self.new_key("file")
        config = {"assign": {key: value.required if is_required else value.or_null}}
        self.add("custom", config, f"File for {self.node.title}")
        return f"{{{key}}}"

    def _timeout(self) -> float:
        given = as_object(self.data.get("timeout"))
        return sum(
            seconds
            if 0 < (seconds := as_number(given.get(phase)) or 0) < 1e6
            else usual
            for phase, usual in _TIMEOUTS.items()
        )


def _lines(written: Any) -> list[tuple[str, str]]:
    """Splits `name:value` lines at their first colon, and leaves out those with no name."""
    pairs = (line.partition(":") for line in as_text(written).splitlines())
    return [(name.strip(), value.strip()) for name, _, value in pairs if name.strip()]
