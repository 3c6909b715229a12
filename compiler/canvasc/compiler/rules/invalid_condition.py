"""A condition does not parse, is not allowed, or cannot mean what it seems to.

Conditions are a subset of Python. A model's text cannot be a truth value, since the
reply "false" would count as true: compare it, or give the node an `outputSchema` with a
boolean. A map's `over` that cannot be a list gets a warning. A `document` node's `file`
and a model's `attach` have to give files, and a path or other text is no file. An optional
input or parameter gets a warning where it is computed with before anything has tested it.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..dataflow.file_types import may_hold_files
from ..dataflow.left_out import points_before_a_test, unguarded_keys
from ..dataflow.reaching_definitions import Point
from ..dataflow.types import kinds_of
from ..diagnostics import Code, Diagnostic, Location, code_span
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for point, typed in analysis.typed_conditions.items():
        assert point.condition
        needs_list = point.node and point.condition.path == point.node.field("over")
        if needs_list and not kinds_of(typed.values) & {"array", "any"}:
            yield Diagnostic(
                Code.INVALID_CONDITION,
                f"{code_span(point.condition.text)} is not a list, so the map will fail",
                Location(point.condition.path),
                "name a list, such as an array in a model's `outputSchema`",
                severity="warning",
            )
        if _needs_files(point) and not may_hold_files(typed.values):
            yield Diagnostic(
                Code.INVALID_CONDITION,
                f"{code_span(point.condition.text)} is not a file or a list of files",
                Location(point.condition.path),
                "name `user_files`, or an input of type `file` or `files`",
            )
        for message, location, hint, code in typed.misuses:
            yield Diagnostic(code, message, location, hint)
    yield from _untested_optional_keys(analysis)


def _untested_optional_keys(analysis: Analysis) -> Iterator[Diagnostic]:
    untested_at: dict[str, set[Point]] = {}
    for point, typed in analysis.typed_conditions.items():
        assert point.condition and analysis.flow
        if not any(analysis.may_be_left_out(read.key, point) for read in point.reads):
            continue
        for key in unguarded_keys(typed.expression, set()):
            name = key.name
            if not analysis.may_be_left_out(name, point):
                continue
            if name not in untested_at:
                untested_at[name] = points_before_a_test(name, analysis.flow.graph)
            if point in untested_at[name]:
                yield Diagnostic(
                    Code.INVALID_CONDITION,
                    f"{code_span(name)} is optional, and this fails if it is left out",
                    Location(point.condition.path, key.span),
                    f"give it a `default`, or test `{name} is not None` first",
                    severity="warning",
                )


def _needs_files(point: Point) -> bool:
    if not (point.node and point.condition and point.condition.expression):
        return False
    name = {"document": "file", "llm": "attach"}.get(point.node.type)
    field = point.node.field(name) if name else ()
    return bool(field) and point.condition.path[: len(field)] == field


RULE = Rule(
    Code.INVALID_CONDITION,
    __doc__,
    example=make_canvas(
        make_node("again", "loop", "judge", until="done"),
        make_llm("judge", "Is it done? Say yes or no.", outputKey="done"),
    ),
    fix=('"until": "done"', '"until": "done == \'yes\'"'),
    check=check,
    severity="error or warning",
)
