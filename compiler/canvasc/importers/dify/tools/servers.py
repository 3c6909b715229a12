"""Adds the MCP servers that Dify's tools and agents use to the canvas."""

import re
from typing import Any

from ....shim.core.placeholders import VARIABLE
from ...canvas.mcp_servers import plain_name
from ...result import Json
from ...secrets.patterns import variable_name
from ..converter import Converter
from ..fields import as_number, as_object, as_text
from ..helpers.requests import parse_json
from ..request_texts import missing_setting
from ..texts import Piece
from ..values import Value
from .arguments import pieces_of
from .uses import Given


def registered_server(converter: Converter, label: str) -> str:
    """Returns the name of a server that is set up in Dify, so that the export lacks its URL."""
    builder, made = converter.builder, converter.context.shared
    if ("server", label) not in made:
        name = plain_name(label)
        variable = variable_name(name.removesuffix("_mcp"), "mcp_url")
        description = "the URL of an MCP server, which the export lacks"
        settings = {"url": missing_setting(converter, variable, description)}
        made["server", label] = builder.add_mcp_server(
            settings, converter.node.origin, name
        )
        text = 'the export does not say whether its MCP server needs `headers` or `"type": "sse"` in `mcpServers`'
        converter.note("differs", text)
    return str(made["server", label])


def configured_servers(converter: Converter, given: Given | None) -> list[str]:
    """Returns the names of the servers in a plugin's setting: a URL, or JSON with several."""
    pieces = pieces_of(converter, given) if given else []
    text = "".join(_constant_text(converter, piece) for piece in pieces).strip()
    entries: Any = {"": {"url": text}}
    if given and isinstance(given.value, dict):
        entries = given.value
    elif text.startswith("{"):
        entries = as_object(parse_json(text))
    entries = as_object(entries.get("mcpServers")) or entries
    if "url" in entries:
        entries = {"": entries}
    names = []
    for label, entry in (entries or {"": {}}).items():
        if settings := _settings(converter, as_object(entry)):
            names.append(
                converter.builder.add_mcp_server(settings, converter.node.origin)
            )
        else:
            names.append(
                registered_server(converter, str(label) or converter.node.title)
            )
    return list(dict.fromkeys(names))


def _constant_text(converter: Converter, piece: Piece) -> str:
    """Writes out a constant or a secret. A server cannot depend on any other value."""
    if not isinstance(piece, Value):
        return str(piece)
    if piece.secret:
        return f"${{{piece.secret}}}"
    for entry in converter.context.app.environment_variables:
        if piece.selector == ("env", entry.get("name")):
            return as_text(entry.get("value"))
    return "${}"


def _settings(converter: Converter, entry: Json) -> Json | None:
    """Returns None unless the entry has a URL, and reads only the import's own variables."""
    url = as_text(entry.get("url")).strip()
    headers = {
        str(k): as_text(v) for k, v in as_object(entry.get("headers")).items() if k
    }
    text = " ".join([url, *headers.values()])
    is_known = all(map(converter.steps.vault.has_variable, VARIABLE.findall(text)))
    if not (re.match(r"(?i)https?://\S|\$\{", url) and is_known):
        return None
    if "${" in VARIABLE.sub("", text):
        return None
    settings: Json = {"url": url}
    transport = as_text(entry.get("transport") or entry.get("type")).lower()
    if transport == "sse" or (not transport and not re.search(r"/mcp/?(\?|$)", url)):
        # The plugins began when there was only this transport.
        settings["type"] = "sse"
    if headers:
        settings["headers"] = headers
    if (seconds := as_number(entry.get("timeout")) or 0) > 0:
        settings["timeout"] = seconds
    return settings
