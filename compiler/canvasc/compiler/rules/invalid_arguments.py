"""Checks a node's `arguments` against its function, for the rule INVALID_REF.

The function is called with those keywords, and with `read_file` and `save_file` if it asks.
So each has to be one of its parameters, and each other parameter that has no default has to
be given. A decorated function, or one in an installed module, is not checked until it is called.
"""

import ast
from collections.abc import Iterator

from ...shim.files.objects import FILE_PARAMETERS
from ..analysis import Analysis
from ..canvas.model import Node
from ..diagnostics import (
    Code,
    Diagnostic,
    Location,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..user_code.symbols import signature_of


def check_arguments(analysis: Analysis) -> Iterator[Diagnostic]:
    for node, fields in analysis.fields.items():
        if not ("arguments" in fields.parsed and fields.ref and fields.ref.is_file):
            continue
        module = analysis.source.user_code.load(fields.ref.source)
        if signature := signature_of(module, fields.ref):
            given = list(fields.parsed["arguments"])
            yield from _check_call(node, fields.ref.names[0], signature, given)


def _check_call(
    node: Node, function: str, signature: ast.arguments, given: list[str]
) -> Iterator[Diagnostic]:
    accepted = [parameter.arg for parameter in signature.args + signature.kwonlyargs]
    filled = {*given, *FILE_PARAMETERS}
    missing = [name for name in _required(signature) if name not in filled]
    positional = [parameter.arg for parameter in signature.posonlyargs]
    if set(positional) & set(_required(signature)):
        message = f"`{function}` takes {listed(positional)} only by position"
        hint = "remove the `/` from its parameters, as `arguments` are keywords"
        yield _error(message, Location(node.field("function")), hint)
        return
    for name in given:
        if name in accepted or signature.kwarg:
            continue
        meant = closest(name, accepted)
        if meant in missing:
            missing.remove(meant)
        otherwise = f"it takes {listed(accepted)}" if accepted else "it takes none"
        message = f"`{function}` has no parameter {code_span(name)}"
        location = Location(node.field("arguments", name), on_name=True)
        yield _error(message, location, did_you_mean(meant, otherwise))
    if missing:
        hint = f'give each in `arguments`, as in `"{missing[0]}": "an_expression"`'
        if missing[0] == "state":
            hint = "to have it called with the state, remove `arguments`"
        location = Location(node.field("arguments"))
        yield _error(f"`{function}` needs {listed(missing)}", location, hint)


def _required(signature: ast.arguments) -> list[str]:
    positional = signature.posonlyargs + signature.args
    required = positional[: len(positional) - len(signature.defaults)]
    keywords = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    required += (parameter for parameter, default in keywords if default is None)
    return [parameter.arg for parameter in required]


def _error(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_REF, message, location, hint)
