"""A reference does not name usable Python code, or the file of a subflow or a template cannot be read.

`steps.py:clean` names a file, by its path from the canvas. The file is read, never run,
to check that it defines `clean` with the signature that a step, a router, a tool, a
callback or a retriever needs. `package.module:clean` names an installed module, and is
not checked. A node's `arguments` have to name its function's parameters, and all of them
that have no default.
"""

from collections.abc import Iterator
from posixpath import dirname, join

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from .invalid_arguments import check_arguments
from .rule import Rule, make_canvas, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    yield from check_arguments(analysis)
    for ref in analysis.refs:
        if ref.is_file:
            continue
        file = ref.source.replace(".", "/") + ".py"
        if analysis.source.user_code.exists(join(dirname(analysis.source.path), file)):
            message = f"`{ref.source}` is taken as an installed module, not as `{file}`"
            hint = f"to have the file copied, write `{file}:{'.'.join(ref.names)}`"
            yield Diagnostic(
                Code.INVALID_REF, message, Location(ref.path), hint, severity="warning"
            )


RULE = Rule(
    Code.INVALID_REF,
    __doc__,
    example=make_canvas(make_node("clean", "custom", function="shop.steps.clean")),
    fix=("steps.clean", "steps:clean"),
    check=check,
    severity="error or warning",
)
