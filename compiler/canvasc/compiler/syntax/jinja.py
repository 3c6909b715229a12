"""Parses a Jinja template, and reports whatever would keep it from running.

Jinja's tree has only line numbers. So its parser is given tokens that have their offset in
the place of their line, and each node's `lineno` then says exactly where the node is.
"""

import re
from collections.abc import Container, Iterator

from jinja2 import TemplateSyntaxError, nodes
from jinja2.lexer import TokenStream
from jinja2.parser import Parser

from ...shim.core.jinja_sandbox import Sandbox, shared_sandbox
from ...shim.core.jinja_unset import LENIENT
from ..diagnostics import (
    Code,
    Diagnostic,
    Location,
    Report,
    closest,
    code_span,
    did_you_mean,
)
from ..limits import MAX_JINJA_TOKENS
from .jinja_reads import reads_of, word_at
from .reads import Read
from .templates import Template

_LOADS = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
# These filters take the name of a test or of another filter, as the argument at this index.
_TEST_ARGUMENT = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_SYNTAX_HINT = (
    "to keep such text as it is, put it between `{% raw %}` and `{% endraw %}`"
)


class _TooManyTokens(ValueError):
    pass


def parse_jinja(
    text: str, location: Location, keys: Container[str], report: Report
) -> Template:
    """Parses a template. `keys` are all the keys that the canvas is known to have."""
    template, sandbox = Template((), text, location, is_jinja=True), shared_sandbox()

    def add_error(offset: int, message: str, hint: str) -> None:
        where = location._replace(span=word_at(text, offset))
        report.append(Diagnostic(Code.INVALID_TEMPLATE, message, where, hint))

    try:
        tree = _tree_of(text, sandbox)
        reads, uses = reads_of(tree, text, location, keys, {*sandbox.globals, "self"})
        unknown = list(_unknown_functions(tree, reads))
        if unknown:
            # They would be reported once more, as keys that nothing writes.
            reads = []
        if LENIENT.match(text):
            reads = [read._replace(optional=True, fields=()) for read in reads]
        template = template._replace(
            jinja_reads=tuple(reads),
            jinja_uses=tuple(uses),
            leading_key=_leading_key(tree),
        )
        faults = [*_faults_in(tree, sandbox), *unknown]
        for fault in faults:
            add_error(*fault)
        if not faults:
            sandbox.template_for(tree)
    except TemplateSyntaxError as error:
        message = f"this is not valid Jinja: {_in_our_style(error.message or '')}"
        add_error(error.lineno or 0, message, _SYNTAX_HINT)
    except SyntaxError as error:
        # Python refuses what Jinja has made of it, such as an argument that is given twice.
        add_error(0, f"Jinja cannot compile this template: {error.msg}", "simplify it")
    except RecursionError:
        add_error(0, "the template is nested too deeply", "split it, or use `set`")
    except _TooManyTokens:
        message = f"a Jinja template has more than {MAX_JINJA_TOKENS:,} tokens"
        report.append(Diagnostic(Code.LIMIT_EXCEEDED, message, location, "split it"))
    except ValueError:
        add_error(0, "a number in the template has too many digits", "shorten it")
    return template


def outline_of(text: str, keys: Container[str]) -> tuple[nodes.Template, list[Read]]:
    """Returns a template's tree and its reads, whatever faults it has beyond its syntax."""
    sandbox = shared_sandbox()
    tree = _tree_of(text, sandbox)
    return tree, reads_of(tree, text, Location(None), keys, {*sandbox.globals, "self"})[
        0
    ]


def _tree_of(text: str, sandbox: Sandbox) -> nodes.Template:
    # Jinja would drop each carriage return, and so move the tokens after it.
    text = text.replace("\r\n", "\n ").replace("\r", "\n")
    parser = Parser(sandbox, "")
    tokens = sandbox.lexer.wrap(_tokens_with_offsets(text, sandbox))
    parser.stream = TokenStream(tokens, None, None)
    return parser.parse()


def _tokens_with_offsets(text: str, sandbox: Sandbox) -> Iterator[tuple[int, str, str]]:
    offset = 0
    try:
        for count, (_, kind, token) in enumerate(sandbox.lexer.tokeniter(text, None)):
            if count == MAX_JINJA_TOKENS:
                raise _TooManyTokens
            # The white space that `{%-` strips is in no token.
            offset = text.index(token, offset)
            yield offset, kind, token
            offset += len(token)
    except TemplateSyntaxError as error:
        raise TemplateSyntaxError(error.message or "", offset) from None


def _leading_key(tree: nodes.Template) -> str | None:
    match tree.body:
        case [nodes.Output(nodes=[nodes.Name(name=key), *_]), *_]:
            return key
    return None


def _faults_in(
    tree: nodes.Template, sandbox: Sandbox
) -> Iterator[tuple[int, str, str]]:
    """Yields the offset, the message and the hint of each fault."""
    for load in tree.find_all(_LOADS):
        hint = "copy that file's text here, or render it with a `template` node"
        yield load.lineno, "a template cannot load another file", hint
    for kind, name, offset in _filters_and_tests(tree):
        known = sandbox.filters if kind == "filter" else sandbox.tests
        names = [known_name for known_name in known if " " not in known_name]
        if name == "random":
            hint = "choose in a step, whose result is stored"
            yield (
                offset,
                "`random` would give another text when a run is replayed",
                hint,
            )
        elif name not in names:
            hint = did_you_mean(closest(name, names), f"use one of Jinja's own {kind}s")
            yield offset, f"Jinja has no {kind} {code_span(name)}", hint


def _unknown_functions(
    tree: nodes.Template, reads: list[Read]
) -> Iterator[tuple[int, str, str]]:
    """A key holds data, so a name that would be a key and is called is a mistake."""
    offsets = {read.location.span[0] for read in reads if read.location.span}
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.lineno in offsets:
            message = f"Jinja has no function {code_span(call.node.name)}"
            hint = "use a filter, as in `rows | length`, or compute the value in a step"
            yield call.node.lineno, message, hint


def _filters_and_tests(tree: nodes.Template) -> Iterator[tuple[str, str, int]]:
    """Yields the kind, the name and the offset of each. Jinja finds some only as it runs."""
    for test in tree.find_all(nodes.Test):
        yield "test", test.name, test.lineno
    for use in tree.find_all(nodes.Filter):
        yield "filter", use.name, use.lineno
        index = 0 if use.name == "map" else _TEST_ARGUMENT.get(use.name)
        if index is None:
            continue
        match use.args[index:]:
            case [nodes.Const(value=str(name)) as argument, *_]:
                yield "filter" if use.name == "map" else "test", name, argument.lineno


def _in_our_style(message: str) -> str:
    message = re.sub(r" at \d+$", "", message).rstrip(".")
    message = re.sub(r"(?<!\w)'([^']*)'", r"`\1`", message)
    return message[:1].lower() + message[1:300]
