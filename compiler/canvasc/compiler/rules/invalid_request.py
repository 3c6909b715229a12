"""An `http` node's request cannot be sent as it is written.

`url` begins with `http://` or `https://`, with `${NAME}`, or with a placeholder that holds
a whole URL. A request has one body at most: `json`, `form` or `body`. Header names have
no spaces or colons, and the headers that frame the body are set for you.

These are warnings: a body on a GET, JSON that is written as text in `body` with values
in it, a `${NAME}` that has a key's name, and a variable that is sent to whichever host
the state names.
"""

import re
from collections.abc import Iterator

from ...shim.core.errors import Unusable
from ...shim.core.placeholders import VARIABLE
from ...shim.core.secret_detection import is_secret_name
from ...shim.http.urls import fill_url
from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.fields import NodeFields
from ..diagnostics import Code, Diagnostic, Label, Location, code_span
from ..nodes.field_types import TextOf
from ..nodes.http import HttpConfig
from ..nodes.spec import secret_fields
from ..syntax.templates import Template
from .rule import Rule, make_canvas, make_node

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
# This stands for a whole URL whose text is known only when the workflow runs.
_SOME_URL = "https://example.com/a/"
_SCHEME = re.compile(r"(?i)\s*https?://")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    written = (key for fields in analysis.fields.values() for key in fields.all_writes)
    keys = {"user_input", *analysis.canvas.inputs, *(key.name for key in written)}
    for node, fields in analysis.fields.items():
        if isinstance(node.config, HttpConfig):
            text_of = analysis.source.text_of
            if isinstance(url := fields.parsed.get("url"), Template) and url.text:
                # What Jinja makes of a URL is known only when it runs.
                if not url.is_jinja:
                    yield from _check_url(node, url)
                yield from _check_recipient(node, url, text_of)
            yield from _check_body(node, node.config, fields)
            yield from _check_headers(node, node.config)
            yield from _check_variables(node, keys, text_of)


def _check_url(node: Node, url: Template) -> Iterator[Diagnostic]:
    """Fills the URL in as a run would, with harmless values."""
    location = Location(node.field("url"))
    first, *others = [part for part in url.parts if part != ""] or [""]
    start, after = "", others[0] if others else ""
    if isinstance(first, str):
        start = first.lstrip()
        has_scheme = bool(_SCHEME.match(start) or VARIABLE.match(start))
    else:
        has_scheme = not (isinstance(after, str) and re.match(r"[\w.-]|://", after))
    if not has_scheme:
        message = f"the URL of {node.title} does not begin with `http://` or `https://`"
        hint = "write it in full, such as `https://api.example.com/orders/{id}`"
        yield _error(message, location, hint)
        return
    text = "".join(part for part in url.parts if isinstance(part, str))
    variables = dict.fromkeys(VARIABLE.findall(text), "1")
    if base := VARIABLE.match(start):
        # What follows the variable cannot be judged, as it may end anywhere in a URL.
        variables[base[1]] = _SOME_URL
    pieces = [(start, True) if start else (_SOME_URL, False)]
    pieces += [(p, True) if isinstance(p, str) else ("1", False) for p in others]
    try:
        fill_url(pieces, variables)
    except Unusable as fault:
        hint = "write it as `https://HOST/PATH`, with a `/` after the host"
        yield _error(f"in {node.title}, {fault}", location, hint)


def _check_recipient(
    node: Node, url: Template, text_of: TextOf
) -> Iterator[Diagnostic]:
    """Whoever can choose the whole URL, as a model can, is sent the request's secrets."""
    if not (url.reads and url.text.startswith("{")):
        return
    for path, text in secret_fields(node.config, text_of):
        for name in VARIABLE.findall(text):
            if is_secret_name(name) or is_secret_name(str(path[-1])):
                message = f"`${{{name}}}` is sent to whichever host the state names"
                hint = "write the host in `url`, and take only the path from the state"
                yield _warning(message, Location(node.field(*path)), hint)


def _check_body(
    node: Node, config: HttpConfig, fields: NodeFields
) -> Iterator[Diagnostic]:
    is_given = {
        "json": config.json_body is not None,
        "form": bool(config.form),
        "body": bool(config.body),
    }
    bodies = [name for name in is_given if is_given[name]]
    if not bodies:
        return
    first = Location(node.field(bodies[0]), on_name=True)
    for other in bodies[1:]:
        message = f"{node.title} has two bodies, `{bodies[0]}` and `{other}`"
        error = _error(message, Location(node.field(other), on_name=True), "keep one")
        yield error._replace(related=(Label(first, "the first"),))
    if config.method in ("GET", "HEAD"):
        message = f"{node.title} sends a body with {config.method}, and most servers ignore that"
        yield _warning(message, first, 'add `"method": "POST"`, or use `query`')
    template = fields.templates.get("body")
    is_json = isinstance(config.body, str) and re.match(r'[\s\[]*\{\s*"', config.body)
    if is_json and template and template.reads:
        message = "values in `body` are not escaped, so a quote in one breaks this JSON"
        hint = "write the same object in `json`, where values stay data"
        yield _warning(message, Location(node.field("body")), hint)


def _check_headers(node: Node, config: HttpConfig) -> Iterator[Diagnostic]:
    seen = set()
    for name, value in config.headers.items():
        location = Location(node.field("headers", name), on_name=True)
        header = code_span(name)
        if not _HEADER_NAME.fullmatch(name):
            hint = "use only letters, digits and `-`. A name cannot be a template"
            yield _error(f"{header} is not the name of a header", location, hint)
        elif name.lower() in _FRAMING_HEADERS:
            yield _error(f"{header} follows from the body", location, "remove it")
        elif name.lower() in seen:
            hint = "keep one: letter case does not matter in a header's name"
            yield _error(f"the header {header} is given twice", location, hint)
        elif isinstance(value, str) and re.search("[\r\n\0]", value.strip()):
            message = f"the header {header} has a line break in it"
            yield _error(message, location, "give each header an entry of its own")
        seen.add(name.lower())


def _check_variables(
    node: Node, keys: set[str], text_of: TextOf
) -> Iterator[Diagnostic]:
    for path, text in secret_fields(node.config, text_of):
        location = Location(node.field(*path))
        for name in VARIABLE.findall(text):
            if name in keys:
                message = (
                    f"`${{{name}}}` reads the environment, and not the key `{name}`"
                )
                hint = f"for the key, write `{{{name}}}` with no `$` just before it"
                yield _warning(message, location, hint)
        # A body may be a script or a query in which `${` means something else.
        if path[0] in ("url", "query", "headers") and "${" in VARIABLE.sub("", text):
            hint = "write `${NAME}`, with only letters, digits and `_` in the name"
            yield _error("this `${` names no environment variable", location, hint)


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_REQUEST, message, location, hint)


def _warning(message: str, location: Location, hint: str) -> Diagnostic:
    return _error(message, location, hint)._replace(severity="warning")


RULE = Rule(
    Code.INVALID_REQUEST,
    __doc__,
    example=make_canvas(make_node("find", "http", url="example.com/{user_input}")),
    fix=("example.com", "https://example.com"),
    check=check,
    severity="error or warning",
)
