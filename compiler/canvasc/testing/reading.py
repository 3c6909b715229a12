"""Reading a scenario file, and checking what it names against its canvas."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ..compiler.canvas import json_text
from ..compiler.canvas.fields import read_object
from ..compiler.diagnostics import (
    Code,
    Diagnostic,
    JsonPath,
    Location,
    Report,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..run.mock.script import Scriptable, script_faults
from .format import EFFECTS, Expectation, PromptCheck, Scenario, ScenarioFile
from .target import Target


class Case(NamedTuple):
    name: str
    path: JsonPath
    scenario: Scenario
    expect: Expectation
    # Each with its node's id and its own place.
    prompts: list[tuple[str, JsonPath, PromptCheck]]


def read_cases(text: str, report: Report) -> tuple[str, list[Case]]:
    """The canvas that the file names, if it does, and its scenarios."""
    raw = json_text.parse(text, report)
    if not (report or isinstance(raw, dict)):
        hint = 'write {"scenarios": [...]}'
        report.append(
            Diagnostic(
                Code.INVALID_FIELD,
                "a scenario file must be an object",
                Location(()),
                hint,
            )
        )
    file = None if report else read_object(ScenarioFile, raw, (), report)
    cases: dict[str, Case] = {}
    for index, entry in enumerate(file.scenarios if file else ()):
        path = ("scenarios", index)
        if not (scenario := read_object(Scenario, entry, path, report)):
            continue
        name, expect = (
            scenario.name or f"scenario {index + 1}",
            scenario.expect or Expectation.model_validate({}),
        )
        if name in cases:
            message = f"two scenarios are called {code_span(name)}"
            report.append(
                Diagnostic(
                    Code.INVALID_FIELD, message, Location((*path, "name")), "rename one"
                )
            )
        prompts = list(_prompt_checks(expect, (*path, "expect", "prompts"), report))
        cases[name] = Case(name, path, scenario, expect, prompts)
    # An expectation that is passed over would be a check that cannot fail.
    report[:] = [fault._replace(severity="error") for fault in report]
    return file.canvas if file else "", list(cases.values())


def _prompt_checks(
    expect: Expectation, path: JsonPath, report: Report
) -> Iterator[tuple[str, JsonPath, PromptCheck]]:
    for node, given in expect.prompts.items():
        listed_ = list(enumerate(given)) if isinstance(given, list) else None
        for at, raw in (
            [((*path, node, i), one) for i, one in listed_]
            if listed_
            else [((*path, node), given)]
        ):
            check = read_object(PromptCheck, raw, at, report)
            if check and not (check.contains or check.not_contains):
                hint = "give it `contains` or `notContains`"
                report.append(
                    Diagnostic(
                        Code.MISSING_FIELD, "this checks nothing", Location(at), hint
                    )
                )
            elif check:
                yield node, at, check


def faults_in(case: Case, target: Target) -> Iterator[Diagnostic]:
    scenario, at, expected = case.scenario, case.path, (*case.path, "expect")
    callers = [
        *target.callers,
        *[*scenario.replies, *case.expect.prompts] * target.has_own_agents,
    ]
    yield from script_faults(
        scenario.replies, Scriptable(callers, target.steps), (*at, "replies")
    )
    for node in scenario.answers:
        yield from _unknown(
            node,
            target.askers,
            "`human` node or model with tools",
            (*at, "answers", node),
        )
    for key in scenario.inputs:
        if not key.startswith(("user:", "app:")):
            yield from _unknown(key, target.keys, "key", (*at, "inputs", key))
    for key in (key for key, value in case.expect.state.items() if value is None):
        yield from _unknown(key, target.keys, "key", (*expected, "state", key))
    for key in (key for key in case.expect.state if key.startswith("temp:")):
        message = f"{code_span(key)} is dropped when the run ends"
        location = Location((*expected, "state", key), on_name=True)
        yield Diagnostic(
            Code.INVALID_FIELD, message, location, "check a prompt that shows it"
        )
    for field, ids, known in (
        ("path", case.expect.path or (), target.leaves),
        ("notRun", case.expect.not_run, target.leaves_of),
        ("waitsAt", case.expect.waits_at, target.askers),
    ):
        kind = {
            "path": "node in a path",
            "notRun": "node",
            "waitsAt": "`human` node or model with tools",
        }[field]
        for index, node in enumerate(ids):
            yield from _unknown(node, known, kind, (*expected, field, index))
    for node in case.expect.prompts:
        yield from _unknown(
            node,
            callers,
            "node that calls a model",
            (*expected, "prompts", node),
        )
    for tool, results in scenario.tool_results.items():
        for index, result in enumerate(results):
            if not _is_result(result):
                hint = 'write {"returns": VALUE, "writes": {...}, "exits": true} or {"raises": TEXT}'
                location = Location((*at, "toolResults", tool, index))
                yield Diagnostic(
                    Code.INVALID_FIELD, "this is not a tool's result", location, hint
                )


def _is_result(result: Any) -> bool:
    match result:
        case {"returns": _, **rest}:
            return (
                rest.keys() <= EFFECTS | {"asks"}
                and isinstance(rest.get("writes", {}), dict)
                and isinstance(asks := rest.get("asks", {}), dict)
                and asks.keys() <= {"hint", "payload"}
            )
        case {"raises": cause, **rest}:
            return isinstance(cause, str) and not rest
        case dict() if result:
            return not result.keys() <= EFFECTS
    return True


def _unknown(
    name: str, known: Collection[str], kind: str, path: JsonPath
) -> Iterator[Diagnostic]:
    if name not in known:
        hint = did_you_mean(closest(name, known), f"the canvas has {listed(known)}")
        location = Location(path, on_name=path[-1] == name)
        yield Diagnostic(
            Code.INVALID_FIELD, f"there is no {kind} {code_span(name)}", location, hint
        )
