"""The agent of an `http` node sends one request, and gives the response as data."""

from collections.abc import Mapping
from typing import Any, ClassVar

import httpx
from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from pydantic import Field

from ..core.errors import Unusable
from ..core.events import Notes, new_event
from ..core.redaction import without_secrets
from ..core.state import as_text
from ..core.template import Template
from ..core.variables import without_values
from ..files.objects import is_file
from ..files.storage import save_bytes
from ..http.defaults import required_in
from ..http.exchange import Reach, exchange
from ..http.requests import RequestBuilder
from ..http.responses import Result, download_in, parsed_json, result_of
from ..http.secrets import Setting, secrets_of, settings_in
from ..http.variables import (
    check_all_variables,
    is_checked_by_host,
    needed_by,
    read_variables,
    set_variables_in,
)
from .leaf import LeafAgent

DEFAULT_SECONDS = 30
# An error quotes this many characters of a response.
_QUOTED = 500


class HttpAgent(LeafAgent):
    """Its result is `{"status", "headers", "text", "json"}`, and perhaps a `file`."""

    # canvasc's runtimes reach this package's copy of it through the class.
    is_checked_by_host: ClassVar = is_checked_by_host

    # `adk web` fails on a field that it cannot write as JSON, unless it is excluded.
    method: str = "GET"
    url: Template = Field(exclude=True)
    query: Mapping[str, Any] = Field(default={}, exclude=True)
    headers: Mapping[str, Any] = Field(default={}, exclude=True)
    json_body: Any = Field(default=None, exclude=True)
    form: Mapping[str, Any] = Field(default={}, exclude=True)
    body: Template | None = Field(default=None, exclude=True)
    accept_any_status: bool = False
    allow_private: bool = False
    # This is the node's `timeout`, which replaces the default.
    max_seconds: float | None = None
    max_bytes: int = 10_000_000

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        needed_by[self.name] = self.variables

    @property
    def variables(self) -> list[str]:
        """Lists the environment variables that the request needs."""
        return required_in(text for _, text in self._settings())

    @property
    def is_safe_to_repeat(self) -> bool:
        """A second PUT or DELETE could undo what somebody else has done in between."""
        return self.method in ("GET", "HEAD", "OPTIONS")

    async def work(self, context: ReadonlyContext) -> Result:
        check_all_variables()
        variables = read_variables(self.name, self.variables)
        variables |= set_variables_in(text for _, text in self._settings())
        try:
            builder = RequestBuilder.with_features()(context, variables)
            return await self._send(builder)
        except (Unusable, UnicodeEncodeError) as error:
            message = without_values(str(error), variables)
        # The first exception may hold the request, so it is not kept as the cause.
        raise Unusable(message)

    def scripted_result(self, given: Any) -> Result:
        """Completes a result from a script or a mock, and judges it like a real one."""
        if not _is_response(given):
            given = {"text" if isinstance(given, str) else "json": given}
        status = given.get("status", 200)
        if type(status) is not int:
            raise Unusable(f"a scripted `status` must be a number, not {status!r}")
        text = as_text(given.get("text", given.get("json")))
        headers = given.get("headers") or {}
        result = Result(
            status=status,
            headers={name.lower(): as_text(value) for name, value in headers.items()},
            text=text,
            json=given["json"] if "json" in given else parsed_json(text),
        )
        return self._accepted(result, "the scripted request")

    async def scripted_work(self, context: ReadonlyContext, given: Any) -> Result:
        """Also saves a scripted `file`, which is `{"name", "text"}`."""
        result = self.scripted_result(given)
        file = given.get("file") if _is_response(given) else None
        if is_file(file):
            result["file"] = file
        elif isinstance(file, Mapping):
            data, name = as_text(file.get("text")).encode(), as_text(file.get("name"))
            result["file"] = await save_bytes(context, data, name)
        return result

    def event_for(self, ctx: InvocationContext, result: Any) -> Event:
        """Later models are shown the body once, and not as both `text` and `json`."""
        writes = {self.output_key: result} if self.output_key else {}
        text = result["text"]
        if not (text and httpx.codes.is_success(result["status"])):
            text = f"HTTP {result['status']}\n{text}".strip()
        notes: Notes = {"output": result}
        return new_event(ctx, self.name, text=text, writes=writes, notes=notes)

    async def _send(self, builder: RequestBuilder) -> Result:
        url, is_host_from_state = await builder.url(self.url, self.query)
        request = await self._request(builder, url)
        secrets = secrets_of(self._settings(), builder.variables, url)
        reach = Reach.PUBLIC if is_host_from_state else Reach.NAMED_HOST
        # The query and the user are left out, as they are where credentials go.
        name = f"{self.method} {url.copy_with(query=None, userinfo=b'')}"
        try:
            response, body = await exchange(
                request,
                Reach.ANY if self.allow_private else reach,
                secrets,
                self.max_seconds or DEFAULT_SECONDS,
                self.max_bytes,
            )
        except Unusable as error:
            raise Unusable(without_secrets(f"{name} {error}", secrets)) from None
        result = self._accepted(result_of(response, body, secrets), name)
        if download := download_in(response, body, result["text"], secrets):
            result["file"] = await save_bytes(builder.context, *download)
        return result

    async def _request(self, builder: RequestBuilder, url: httpx.URL) -> httpx.Request:
        headers = await builder.headers(self.headers)
        content = {}
        if self.json_body is not None:
            content = await builder.json(self.json_body, headers)
        elif self.form:
            content = await builder.form(self.form, headers)
        elif self.body:
            content = await builder.body(self.body, headers)
        request = httpx.Request(self.method, url, headers=headers, **content)
        # A redirect may need the body again.
        await request.aread()
        return request

    def _accepted(self, result: Result, name: str) -> Result:
        status = result["status"]
        if self.accept_any_status or httpx.codes.is_success(status):
            return result
        reason = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        quoted = " ".join(result["text"][:_QUOTED].split())
        raise Unusable(f"{name} was answered with {reason}: {quoted}".rstrip(": "))

    def _settings(self) -> list[Setting]:
        parts = [self.url, self.query, self.headers, self.json_body, self.form]
        return list(settings_in([*parts, self.body]))


def _is_response(given: Any) -> bool:
    """Says whether a scripted result has a response's fields, and is not just its body."""
    if not (isinstance(given, Mapping) and given):
        return False
    has_other_file = "file" in given and not isinstance(given["file"], Mapping)
    return given.keys() <= Result.__annotations__.keys() and not has_other_file
