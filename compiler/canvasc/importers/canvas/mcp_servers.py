"""Names an MCP server, and takes the secrets out of its settings.

The settings are those of an entry in a canvas's `mcpServers`.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from ..result import Json
from ..secrets.patterns import (
    VariableNamer,
    as_wanted,
    replace_in_setting,
    variable_name,
)

_SERVER_PROGRAM = re.compile(r"\.(py|js)$|^@|^mcp|-mcp|-server")


def name_for(settings: Json) -> str:
    """Names a server after its host, its script or package, or else its command."""
    # The name is shown, so no part of a secret may get into it.
    server = replace_secrets(settings, "", lambda field: as_wanted)
    if host := re.search(r"://(?:[^/]*@)?([\w.-]+)", server.get("url", "")):
        text = host[1]
    else:
        programs = filter(_SERVER_PROGRAM.search, server.get("args", ()))
        text = PurePath(next(programs, server.get("command", ""))).stem
    return plain_name(text)


def plain_name(text: str) -> str:
    """Makes a name that `mcp:NAME` can have from any text."""
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:40]
    return name if name[:1].isalpha() else "server"


def replace_secrets(
    settings: Json, server_name: str, namer_for: Callable[[str], VariableNamer]
) -> Json:
    """Returns the settings with variables for secrets. `namer_for` is given a field's name."""

    def clean(field: str, name: str, value: Any, *variable_words: str) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        wanted = variable_name(*variable_words)
        return replace_in_setting(name, text, wanted, namer_for(field))

    result = dict(settings)
    for field in ("url", "command"):
        if settings.get(field):
            result[field] = clean(field, field, settings[field], server_name, "secret")
    if settings.get("args"):
        result["args"] = [
            prefix + clean("args", name, value, server_name, name or "secret")
            for prefix, name, value in _named_arguments(settings["args"])
        ]
    if "env" in settings:
        result["env"] = {
            str(name): clean("env", str(name), value, str(name))
            for name, value in settings["env"].items()
        }
    if "headers" in settings:
        result["headers"] = {
            str(name): clean("headers", str(name), value, server_name, str(name))
            for name, value in settings["headers"].items()
        }
    return result


class _Argument(NamedTuple):
    """A command-line argument, split into a prefix that is no secret and a value that may be."""

    prefix: str
    # This says what the value is, as far as the option before it tells.
    name: str
    value: Any


def _named_arguments(arguments: list[Any]) -> Iterator[_Argument]:
    texts = list(map(str, arguments))
    # Beside a user, `-p` is a password and not a port or a package.
    has_user = any(re.match(r"-u|--user", text) for text in texts)
    for before, text, value in zip(["", *texts], texts, arguments, strict=False):
        user = re.match(r"[^\d:]\S*?:(?!//)", text)
        is_option_or_path = re.match(r"--[a-z]|-\w$|\.\.?/", text)
        if has_user and re.fullmatch(r"-p(?!ort|ath).+", text):
            yield _Argument("-p", "password", text[2:])
        elif has_user and before == "-p" and not re.fullmatch(r"[\d.:]+:\d+", text):
            yield _Argument("", "password", value)
        elif before in ("-u", "--user") and user:
            yield _Argument(user[0], "password", text[user.end() :])
        elif re.fullmatch(r"--?[\w-]+", before) and not is_option_or_path:
            yield _Argument("", before, value)
        else:
            yield _Argument("", "", value)
