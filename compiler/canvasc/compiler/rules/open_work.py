"""A function has yet to be written, or a knowledge base's folder to be filled.

`canvasc import` leaves these wherever an export lacks a tool's code or a data set. A
function is open while all that it does is `raise NotImplementedError("TODO: ...")`.
The canvas builds, and `--mock` makes up the function's result from its return annotation,
but a real run refuses to start.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import Code, Diagnostic, Location
from ..open_work import open_work_in
from .rule import Rule, make_canvas, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for work in open_work_in(analysis):
        yield Diagnostic(
            Code.OPEN_WORK,
            work.what,
            Location(work.path),
            work.what_to_do,
            severity="warning",
        )


RULE = Rule(
    Code.OPEN_WORK,
    __doc__,
    example=make_canvas(make_node("search", "custom", function="steps.py:to_do")),
    fix=("to_do", "done"),
    check=check,
    severity="warning",
    files={
        "steps.py": (
            'def to_do(state):\n    raise NotImplementedError("TODO: search the web")\n\n\n'
            'def done(state):\n    return {"result": "Nothing was found."}\n'
        )
    },
)
