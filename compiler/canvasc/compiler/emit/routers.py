"""Writes a condition or a switch as a short function under `@rt.router`."""

from collections.abc import Iterable, Sequence

from ..ir import module as ir
from ..ir.expressions import FunctionCall
from ..ir.names import Names
from .expressions import TEST, python_for
from .imports import Imports
from .layout import short_call, statement
from .literals import WIDTH, data, string


def router_function(
    names: Names, decision: ir.Tests | ir.Cases, fields: Sequence[str], use: Imports
) -> str:
    """`fields` has the agent's keyword arguments, apart from its name."""
    use("State")
    heading = {
        "comment": names.comment,
        "decorator": short_call(f"@{use('router')}", [string(names.agent), *fields]),
        "name": names.variable,
    }
    if isinstance(decision, ir.Tests):
        return _tests(heading, decision, use)
    return _switch(heading, decision, use)


def _tests(heading: dict[str, str], decision: ir.Tests, use: Imports) -> str:
    tests = tuple(
        (python_for(test, use, TEST), data(branch))
        for test, branch in decision.branches
    )
    answers = [branch for _, branch in decision.branches]
    if decision.otherwise is None or isinstance(decision.otherwise, str):
        answers.append(decision.otherwise)
        otherwise = data(decision.otherwise)
    else:
        otherwise = python_for(decision.otherwise, use)
    if len(tests) == 1:
        ((test, branch),) = tests
        one_line = f"{branch} if {test} else {otherwise}"
        if len(f"    return {one_line}") <= WIDTH:
            tests, otherwise = (), one_line
    returns = _return_type(answers)
    return statement(
        "tests.py", **heading, returns=returns, tests=tests, otherwise=otherwise
    )


def _switch(heading: dict[str, str], switch: ir.Cases, use: Imports) -> str:
    match switch.subject:
        case FunctionCall("exact", (expression,)):
            as_case = use("as_exact_case")
        case expression:
            as_case = use("as_case")
    subject, value = python_for(expression, use), ""
    answers = [branch for _, branch in switch.branches]
    if switch.has_default:
        answers.append(switch.default)
        otherwise = f"return {data(switch.default)}"
    else:
        # The error quotes the subject's value, so that is kept in a variable.
        subject, value = "value", subject
        cases = [case for cases, _ in switch.branches for case in cases]
        arguments = f"value, {string(switch.subject_text)}, {data(cases)}"
        otherwise = f"raise {use('no_case_for')}({arguments})"
    return statement(
        "switch.py",
        **heading,
        returns=_return_type(answers),
        value=value,
        subject=f"{as_case}({subject})",
        cases=tuple(
            (" | ".join(map(string, cases)), data(branch))
            for cases, branch in switch.branches
        ),
        otherwise=otherwise,
    )


def _return_type(answers: Iterable[str | None]) -> str:
    return "str | None" if None in answers else "str"
