"""An McpToolset, as one of `mcpServers` and entries of `tools`."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from ..secrets import Claim, in_setting, unclaimed, variable_name
from .conversion import Draft, Json
from .objects import AdkObject, Fields

_CONNECTIONS = (
    "connection_params",
    "stdio_server_params",
    "stdio_connection_params",
    "streamable_http_connection_params",
)


def server_tools(toolset: AdkObject, agent: Fields, draft: Draft) -> list[str]:
    fields = draft.fields_of(toolset, agent)
    given: Json = next(
        filter(None, (fields.take(name, dict) for name in _CONNECTIONS)), {}
    )
    given = {
        k: v
        for k, v in {**given, **(given.get("server_params") or {})}.items()
        if k != "server_params" and v is not None
    }
    if not (given.get("command") or given.get("url")):
        fields.lost("", "an MCP server that speaks neither stdio nor streamable HTTP")
        return []
    fields.left |= given
    only = fields.take("tool_filter", list, [])
    server = {
        name: value
        for name, kind in (
            ("command", str),
            ("args", list),
            ("env", dict),
            ("url", str),
            ("headers", dict),
            ("timeout", int | float),
        )
        if (value := fields.take(name, kind))
    }
    fields.report_rest()
    if os.environ.keys() <= server.get("env", {}).keys():
        fields.lost(
            "env",
            "the whole environment, as a server's `env`. List the variables that it needs",
        )
        server["env"] = {
            k: v for k, v in server["env"].items() if os.environ.get(k) != v
        }
    name = _name_for(_without_secrets(server, "", lambda field: unclaimed))
    server = _without_secrets(server, name, partial(draft.claim_for, fields))
    while draft.servers.setdefault(name, server) != server:
        name += "_"
    return [f"mcp:{name}/{tool}" for tool in only] or [f"mcp:{name}"]


def _name_for(server: Json) -> str:
    """From what is no secret: the host, the script or the package, or else the program."""
    programs = (
        str(a)
        for a in server.get("args", ())
        if re.search(r"\.(py|js)$|^@|^mcp|-mcp|-server", str(a))
    )
    host = re.search(r"://(?:[^/]*@)?([\w.-]+)", server.get("url", ""))
    text = host[1] if host else PurePath(next(programs, server.get("command", ""))).stem
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:40]
    return name if name[:1].isalpha() else "server"


def _without_secrets(
    server: Json, name: str, claim_for: Callable[[str], Claim]
) -> Json:
    def cleaned(field: str, label: Any, value: Any, *wanted: str) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return in_setting(str(label), text, variable_name(*wanted), claim_for(field))

    result = dict(server)
    for field in filter(server.get, ("url", "command")):
        result[field] = cleaned(field, field, server[field], name, "secret")
    if arguments := server.get("args"):
        result["args"] = [
            start + cleaned("args", label, value, name, label or "secret")
            for start, label, value in _labelled(arguments)
        ]
    for field in ("env", "headers"):
        if field in server:
            prefix = [name] * (field == "headers")
            result[field] = {
                str(k): cleaned(field, k, v, *prefix, str(k))
                for k, v in server[field].items()
            }
    return result


def _labelled(arguments: list[Any]) -> Iterator[tuple[str, str, Any]]:
    """For each argument: a start that is no secret, the option that names the rest, and the rest."""
    texts = list(map(str, arguments))
    # Beside a user, `-p` is a password and not a port or a package.
    has_user = any(re.match(r"-u|--user", text) for text in texts)
    for before, text, value in zip(["", *texts], texts, arguments, strict=False):
        if has_user and re.fullmatch(r"-p(?!ort|ath).+", text):
            yield "-p", "password", text[2:]
        elif has_user and before == "-p" and not re.fullmatch(r"[\d.:]+:\d+", text):
            yield "", "password", value
        elif before in ("-u", "--user") and (
            user := re.match(r"[^\d:]\S*?:(?!//)", text)
        ):
            yield user[0], "password", text[user.end() :]
        elif re.fullmatch(r"--?[\w-]+", before) and not re.match(
            r"--[a-z]|-\w$|\.\.?/", text
        ):
            yield "", before, value
        else:
            yield "", "", value
