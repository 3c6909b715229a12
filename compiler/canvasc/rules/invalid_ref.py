"""A `function`, `agentClass` or `router` does not name usable Python code.

`steps.py:clean` is a file, by its path from the canvas. It is read, never run, to see
that it defines `clean` and that `clean` can be called with the state.
`package.module:clean` is an installed module, and is not checked.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Spot
from .rule import Rule, canvas, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for contents in analysis.contents.values():
        if not (ref := contents.ref) or ref.is_file:
            continue
        file = ref.source.replace(".", "/") + ".py"
        if analysis.user_code.exists(file):
            message = f"`{ref.source}` is taken as an installed module, not as `{file}`"
            hint = f"to have the file copied, write `{file}:{'.'.join(ref.names)}`"
            yield Diagnostic(
                Code.INVALID_REF, message, Spot(ref.path), hint, severity="warning"
            )


RULE = Rule(
    Code.INVALID_REF,
    __doc__,
    example=canvas(node("clean", "custom", function="shop.steps.clean")),
    fix=("steps.clean", "steps:clean"),
    check=check,
    severity="error or warning",
)
