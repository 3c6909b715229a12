"""A case or a comparison names a value that the schema's `enum` does not have.

The case or the comparison can never match.
"""

from collections.abc import Iterator

from ...shim.core.loose import as_case
from ..analysis import Analysis
from ..cfg.regions import Choice
from ..dataflow.types import Value
from ..diagnostics import (
    Code,
    Diagnostic,
    Location,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..ir.schemas import NULL, Scalar, options_of
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for point, typed in analysis.typed_conditions.items():
        for literal, values in typed.matches:
            assert point.condition
            location = Location(point.condition.path, literal.span)
            yield from _check_case(str(literal.value), location, values)
    if not analysis.flow:
        return
    for region in analysis.regions:
        if not (isinstance(region, Choice) and (subject := region.branching.subject)):
            continue
        if switch := analysis.typed_condition(region, subject):
            for branch, _ in region.arms:
                if branch.label:
                    yield from _check_case(
                        branch.label.name, branch.location, switch.values
                    )


def _check_case(
    case: str, location: Location, values: list[Value]
) -> Iterator[Diagnostic]:
    """Warns if all the possible values are known, and the case is none of them."""
    choices: list[str] = []
    for option in (option for value in values for option in options_of(value.schema)):
        if option == NULL:
            choices.append("null")
        elif isinstance(option, Scalar) and option.choices:
            choices += map(as_case, option.choices)
        elif option == Scalar("boolean"):
            choices += ["true", "false"]
        else:
            return
    if set(choices) - {"null"} and as_case(case) not in choices:
        message = f"the value is never {code_span(case)}"
        hint = did_you_mean(closest(case, choices), f"it is {listed(choices, 'or')}")
        yield Diagnostic(Code.UNKNOWN_CASE, message, location, hint, severity="warning")


_MOOD = {"properties": {"mood": {"enum": ["glad", "sad"]}}}

RULE = Rule(
    Code.UNKNOWN_CASE,
    __doc__,
    example=make_canvas(
        make_node("again", "loop", "rate", until="rating.mood == 'happy'"),
        make_llm("rate", "Rate it.", outputKey="rating", outputSchema=_MOOD),
    ),
    fix=("happy", "glad"),
    check=check,
    severity="warning",
)
