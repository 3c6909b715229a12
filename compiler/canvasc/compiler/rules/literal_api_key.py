"""The canvas holds an API key or a password.

Canvases and their code are committed, so a key in one is a key that has leaked. Put it
in an environment variable, and give that variable's name in `apiKeyEnvVar`, or for an MCP
server or an `http` node as `${NAME}`. Messages show such keys as asterisks.
"""

import re
from collections.abc import Iterator

from ...shim.core.placeholders import VARIABLE_WITH_DEFAULT
from ...shim.core.secret_detection import (
    find_api_keys,
    is_secret,
    is_secret_name,
    secrets_in_prose,
    secrets_in_setting,
)
from ..analysis import Analysis
from ..canvas.document import McpServer
from ..dataflow.secret_texts import secret_texts
from ..diagnostics import Code, Diagnostic, JsonPath, Location
from .invalid_model import VARIABLE, model_configs
from .rule import Rule, make_canvas, make_llm

_HINT = "revoke it, and name an environment variable in `apiKeyEnvVar` instead"
_PLACEHOLDER = re.compile(r"(?<!\$)\{[\w:.?\[\]-]+\}|\{\{[^{}]*\}\}")
_IN_MODEL_FIELD = re.compile(
    r'(?i)"model_?config"[^}]*"(api_?key(_?env_?var)?|base_?url)"\s*:\s*"[^"]*$'
)


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for config, path in model_configs(analysis):
        name = config.api_key_env_var.strip()
        if name and (find_api_keys(name) or not VARIABLE.fullmatch(name.strip("${}"))):
            message = "`apiKeyEnvVar` takes the name of an environment variable, and this is not one"
            hint = "write a name such as `MY_API_KEY`. If this is a key, revoke it"
            yield _error(message, Location((*path, "apiKeyEnvVar")), hint)
        if secrets_in_prose(config.base_url):
            yield _error(
                "`baseUrl` has credentials in it", Location((*path, "baseUrl")), _HINT
            )
    for location, name, text in _possible_secrets(analysis):
        has_secret_name = "${" not in text and is_secret(name, text)
        if (has_secret_name or secrets_in_setting(text)) and not find_api_keys(text):
            hint = (
                "revoke it, and write `${NAME}` to read it from an environment variable"
            )
            yield _error("a canvas must not hold a secret", location, hint)
    # A key in a model's own fields is reported above, or when the field is read.
    for key in find_api_keys(analysis.source.text):
        before = analysis.source.text[max(key.start() - 300, 0) : key.start()]
        if not _IN_MODEL_FIELD.search(before):
            yield _error(
                "this looks like an API key", Location(None, key.span()), _HINT
            )
    yield from _keys_in_template_files(analysis)


def _keys_in_template_files(analysis: Analysis) -> Iterator[Diagnostic]:
    """A file's text is compiled into the package, so it must not hold a key either."""
    locations = {
        template.location.file: template.location
        for fields in analysis.fields.values()
        for template in fields.templates.values()
        if template.location.file
    }
    for file, location in locations.items():
        for key in find_api_keys(file.text):
            where = location._replace(span=key.span())
            yield _error("this looks like an API key", where, _HINT)


def _possible_secrets(analysis: Analysis) -> Iterator[tuple[Location, str, str]]:
    """Yields the place, the name and the text of each value that may hold a secret."""
    for name, server in analysis.canvas.servers.items():
        for path, text in server.texts():
            yield Location(("mcpServers", name, *path)), _name_of(path, server), text
    for config, path in model_configs(analysis):
        yield from _texts_in(config.params, (*path, "params"))
    for node, fields in analysis.fields.items():
        for _, name, text, location, reads_state in secret_texts(node, fields):
            for variable, default in VARIABLE_WITH_DEFAULT.findall(text):
                if default:
                    yield location, name if is_secret_name(name) else variable, default
            text = VARIABLE_WITH_DEFAULT.sub(r"${\1}", text)
            if reads_state:
                # A value that comes from the state is no literal secret, whatever its name.
                yield location, "", _PLACEHOLDER.sub("{key}", text)
            else:
                yield location, name, text


def _texts_in(data: object, path: JsonPath) -> Iterator[tuple[Location, str, str]]:
    """Yields each text in some JSON data, with the name of the field that it is in."""
    if isinstance(data, str):
        yield (
            Location(path),
            next(step for step in reversed(path) if isinstance(step, str)),
            data,
        )
    elif isinstance(data, dict | list):
        for step, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _texts_in(item, (*path, step))


def _name_of(path: tuple[str | int, ...], server: McpServer) -> str:
    """Returns the variable, the header or the option that a server's value is for."""
    match path:
        case ("env" | "headers", str(name)):
            return name
        case ("args", int(index)) if index and not server.args[index].startswith("--"):
            option = server.args[index - 1]
            return option if re.fullmatch(r"--?[\w-]+", option) else ""
    return ""


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.LITERAL_API_KEY, message, location, hint)


RULE = Rule(
    Code.LITERAL_API_KEY,
    __doc__,
    example=make_canvas(
        make_llm(
            "reply",
            "Be brief.",
            modelConfig={"model": "openai/gpt-5", "apiKey": "secret"},
        )
    ),
    fix=('"apiKey": "secret"', '"apiKeyEnvVar": "TEAM_OPENAI_KEY"'),
    check=check,
)
