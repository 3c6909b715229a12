"""A condition node as a small BaseAgent subclass."""

from typing import assert_never

from ..ir import module as ir
from .expressions import python_for
from .imports import Imports
from .layout import statement
from .literals import data, string


def choice_class(choice: ir.Choice, imports: Imports) -> str:
    for name in ("BaseAgent", "InvocationContext", "Events"):
        imports(name)
    decision, name = choice.decision, choice.class_name
    if isinstance(decision, ir.Routes):
        imports("Router")
        imports("run_routed")
        reads = [f"reads={data(decision.reads)}"] if decision.reads else []
        arguments = (imports.symbol(decision.router), data(decision.branches), *reads)
        return statement("router.py", name=name, arguments=arguments)
    imports("State")
    run = imports("take_route" if choice.gives_route else "run_chosen")
    match decision:
        case ir.Tests(branches, otherwise):
            tests = tuple(
                (python_for(test, imports), data(to)) for test, to in branches
            )
            return statement(
                "tests.py", name=name, run=run, tests=tests, otherwise=data(otherwise)
            )
        case ir.Cases():
            return _switch_class(name, run, decision, imports)
        case _:
            assert_never(decision)


def _switch_class(name: str, run: str, switch: ir.Cases, imports: Imports) -> str:
    otherwise = f"return {data(switch.default)}"
    if not switch.has_default:
        cases = [case for cases, _ in switch.branches for case in cases]
        arguments = f"value, {string(switch.subject_text)}, {data(cases)}"
        otherwise = f"raise {imports('no_case_for')}({arguments})"
    imports("as_case")
    return statement(
        "switch.py",
        run=run,
        name=name,
        subject=python_for(switch.subject, imports),
        cases=tuple(
            (" | ".join(map(string, cases)), data(to)) for cases, to in switch.branches
        ),
        otherwise=otherwise,
    )
