"""A reference does not name usable Python code, or a subflow's file is not there.

`steps.py:clean` is a file, by its path from the canvas. It is read, never run, to see
that it defines `clean` and that `clean` can be called as a step, a router,
a tool or a callback is.
`package.module:clean` is an installed module, and is not checked.
"""

from collections.abc import Iterator
from itertools import chain
from posixpath import dirname, join

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from .rule import Rule, canvas, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    refs = (
        ref
        for contents in analysis.fields.values()
        for ref in (contents.ref, *chain(*contents.functions.values()))
    )
    for ref in (ref for ref in refs if ref and not ref.is_file):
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
    example=canvas(node("clean", "custom", function="shop.steps.clean")),
    fix=("steps.clean", "steps:clean"),
    check=check,
    severity="error or warning",
)
