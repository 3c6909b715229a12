"""An McpToolset, as one of `mcpServers` and entries of `tools`."""

import os
import re
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from .draft import Draft, Json
from .found import Fields, Found
from .secrets import in_setting, variable_name

_CONNECTIONS = (
    "connection_params",
    "stdio_server_params",
    "stdio_connection_params",
    "streamable_http_connection_params",
)


def server_tools(toolset: Found, agent: Fields, draft: Draft) -> list[str]:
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
    name = _name_for(server)
    server = _without_secrets(server, name, fields, draft)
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
    host = urlsplit(server["url"]).hostname if "url" in server else None
    text = host or PurePath(next(programs, server.get("command", ""))).stem
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:40]
    return name if name[:1].isalpha() else "server"


def _without_secrets(server: Json, name: str, fields: Fields, draft: Draft) -> Json:
    def cleaned(field: str, label: Any, value: Any, *wanted: str) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return in_setting(
            str(label), text, variable_name(*wanted), draft.claim_for(fields, field)
        )

    result = dict(server)
    if "url" in server:
        result["url"] = cleaned("url", "url", server["url"], name, "secret")
    if arguments := server.get("args"):
        # An argument is named by the option before it.
        options = [
            "",
            *(a if re.fullmatch(r"--?[\w-]+", str(a)) else "" for a in arguments),
        ]
        result["args"] = [
            cleaned(
                "args",
                "" if str(value).startswith("-") else option,
                value,
                name,
                option or "secret",
            )
            for option, value in zip(options, arguments, strict=False)
        ]
    for field in ("env", "headers"):
        if field in server:
            prefix = [name] * (field == "headers")
            result[field] = {
                str(k): cleaned(field, k, v, *prefix, str(k))
                for k, v in server[field].items()
            }
    return result
