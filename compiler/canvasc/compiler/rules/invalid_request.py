"""An `http` node's request cannot be sent as it is written.

`url` begins with `http://` or `https://`, with `${NAME}`, or with a placeholder that holds
a whole URL. A request has one body at most: `json`, `form` or `body`. Header names have
no spaces or colons, and the headers that frame the body are set for you.

These are warnings: a body on a GET, JSON that is written as text in `body` with values
in it, a `${NAME}` that has a key's name, a variable that is sent to whichever host the
state names, and a response's header that is not read in lower case.
"""

import re
from collections.abc import Iterator

from ...shim.core.errors import Unusable
from ...shim.core.placeholders import VARIABLE_WITH_DEFAULT
from ...shim.core.secret_detection import is_secret_name
from ...shim.http.defaults import names_in
from ...shim.http.urls import fill_url
from ..analysis import Analysis
from ..canvas.model import Node
from ..dataflow.fields import NodeFields
from ..dataflow.secret_texts import secret_texts
from ..diagnostics import Code, Diagnostic, Hint, Label, Location, code_span
from ..nodes.http import HttpConfig
from ..syntax.templates import Template
from .rule import Rule, make_canvas, make_node

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
# This stands for a whole URL whose text is known only when the workflow runs.
_SOME_URL = "https://example.com/a/"
_WHOLE_HOST = re.compile(r"(?i)\s*(?:https?://)?\{+[^{}]*\}+(?:[:/?#{]|\s*$)")
_SCHEME = re.compile(r"(?i)\s*https?://")


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    written = (key for fields in analysis.fields.values() for key in fields.all_writes)
    keys = {"user_input", *analysis.canvas.inputs, *(key.name for key in written)}
    for node, fields in analysis.fields.items():
        if isinstance(node.config, HttpConfig):
            if isinstance(url := fields.parsed.get("url"), Template):
                yield from _check_url(node, url)
                yield from _check_recipient(node, url, fields)
            yield from _check_body(node, node.config, fields)
            yield from _check_headers(node, node.config)
            yield from _check_variables(node, fields, keys)
    yield from _check_header_reads(analysis)


def _check_url(node: Node, url: Template) -> Iterator[Diagnostic]:
    """Fills the URL in as a run would, with harmless values."""
    location = url.location
    parts = [part for part in url.parts if part != ""]
    if not (parts or url.is_jinja):
        # Its file could not be read, which has been reported.
        return
    if not _may_have_scheme(url):
        message = f"the URL of {node.title} does not begin with `http://` or `https://`"
        hint = "write it in full, such as `https://api.example.com/orders/{id}`"
        yield _error(message, location, hint)
        return
    if url.is_jinja:
        return
    first, *others = parts
    start = first.lstrip() if isinstance(first, str) else ""
    text = "".join(part for part in url.parts if isinstance(part, str))
    variables = dict.fromkeys(names_in([text]), "1")
    if base := VARIABLE_WITH_DEFAULT.match(start):
        # What follows the variable cannot be judged, as it may end anywhere in a URL.
        variables[base[1]] = _SOME_URL
    pieces = [(start, True) if start else (_SOME_URL, False)]
    pieces += [(p, True) if isinstance(p, str) else ("1", False) for p in others]
    try:
        fill_url(pieces, variables)
    except Unusable as fault:
        hint = "write it as `https://HOST/PATH`, with a `/` after the host"
        yield _error(f"in {node.title}, {fault}", location, hint)


def _may_have_scheme(url: Template) -> bool:
    text = url.text.lstrip()
    if url.is_jinja:
        return bool(_SCHEME.match(text)) or text.startswith(("{", "${"))
    if url.parts[0] != "":
        return bool(_SCHEME.match(text) or VARIABLE_WITH_DEFAULT.match(text))
    # A value that a name goes on from, as in `{shop}.example.com`, is no whole URL.
    return not re.match(r"[\w.-]|://", str(url.parts[2]))


def _check_recipient(
    node: Node, url: Template, fields: NodeFields
) -> Iterator[Diagnostic]:
    """Whoever can choose the whole host, as a model can, is sent the request's secrets."""
    if not (url.reads and _WHOLE_HOST.match(url.text)):
        return
    for found in secret_texts(node, fields):
        for name in names_in([found.text]):
            if is_secret_name(name) or is_secret_name(found.name):
                message = f"`${{{name}}}` is sent to whichever host the state names"
                hint = "write the host in `url`, and take only the path from the state"
                yield _warning(message, found.location, hint)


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
        yield _warning(
            message,
            first,
            Hint(
                'add `"method": "POST"`, or use `query`',
                in_forms="set its `method` to `POST`, or use `query`",
            ),
        )
    template = fields.templates.get("body")
    # Jinja has `tojson`, with which the author may have escaped them.
    has_values = template and template.reads and "tojson" not in template.text
    if template and has_values and re.match(r'[\s\[]*\{\s*"', template.text):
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


def _check_header_reads(analysis: Analysis) -> Iterator[Diagnostic]:
    responses = {
        fields.output_key.name
        for node, fields in analysis.fields.items()
        if node.type == "http" and fields.output_key
    }
    points = analysis.flow.graph.points if analysis.flow and responses else []
    for read in (read for point in points for read in point.reads):
        match read.fields:
            case ["headers", str(name), *_] if read.key in responses:
                if name != name.lower():
                    message = "the names of a response's headers are in lower case"
                    yield _warning(
                        message, read.location, f"write {code_span(name.lower())}"
                    )


def _check_variables(
    node: Node, fields: NodeFields, keys: set[str]
) -> Iterator[Diagnostic]:
    for field, _, text, location, _ in secret_texts(node, fields):
        for name in names_in([text]):
            if name in keys:
                message = (
                    f"`${{{name}}}` reads the environment, and not the key `{name}`"
                )
                hint = f"for the key, write `{{{name}}}` with no `$` just before it"
                yield _warning(message, location, hint)
        # A body may be a script or a query in which `${` means something else.
        rest = VARIABLE_WITH_DEFAULT.sub("", text)
        if field in ("url", "query", "headers") and "${" in rest:
            hint = (
                "write `${NAME}` or `${NAME:-default}`, with no braces in the default"
            )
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
