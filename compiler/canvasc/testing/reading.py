"""Reads a scenario file, and checks the names in it against its canvas."""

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

_WAITING_NODE = "`human` node or model with tools"


class Case(NamedTuple):
    """A scenario that has been read, with its place in the file."""

    name: str
    path: JsonPath
    scenario: Scenario
    expect: Expectation
    # Each check comes with the id of its node and its own place in the file.
    prompts: list[tuple[str, JsonPath, PromptCheck]]


def read_cases(text: str, report: Report) -> tuple[str, list[Case]]:
    """Returns the canvas that the file names, which may be empty, and its scenarios."""
    raw = json_text.parse(text, report)
    if not (report or isinstance(raw, dict)):
        hint = 'write {"scenarios": [...]}'
        report.append(_invalid("a scenario file must be an object", Location(()), hint))
    file = None if report else read_object(ScenarioFile, raw, (), report)
    cases = _cases_in(file, report) if file else []
    # An expectation that is passed over would be a check that cannot fail.
    report[:] = [fault._replace(severity="error") for fault in report]
    return file.canvas if file else "", cases


def _cases_in(file: ScenarioFile, report: Report) -> list[Case]:
    cases: dict[str, Case] = {}
    for index, entry in enumerate(file.scenarios):
        path = ("scenarios", index)
        if not (scenario := read_object(Scenario, entry, path, report)):
            continue
        name = scenario.name or f"scenario {index + 1}"
        if name in cases:
            message = f"two scenarios are called {code_span(name)}"
            report.append(_invalid(message, Location((*path, "name")), "rename one"))
        expect = scenario.expect or Expectation.model_validate({})
        prompts = list(_prompt_checks(expect, (*path, "expect", "prompts"), report))
        cases[name] = Case(name, path, scenario, expect, prompts)
    return list(cases.values())


def _prompt_checks(
    expect: Expectation, path: JsonPath, report: Report
) -> Iterator[tuple[str, JsonPath, PromptCheck]]:
    for node, given in expect.prompts.items():
        entries: dict[JsonPath, Any] = {(*path, node): given}
        if given and isinstance(given, list):
            entries = {(*path, node, index): raw for index, raw in enumerate(given)}
        for at, raw in entries.items():
            check = read_object(PromptCheck, raw, at, report)
            if check and (check.contains or check.not_contains):
                yield node, at, check
            elif check:
                message, hint = (
                    "this checks nothing",
                    "give it `contains` or `notContains`",
                )
                report.append(
                    Diagnostic(Code.MISSING_FIELD, message, Location(at), hint)
                )


def faults_in(case: Case, target: Target) -> Iterator[Diagnostic]:
    """Reports what the scenario names and the canvas lacks, and results that are malformed."""
    models = list(target.model_nodes)
    if target.has_own_agents:
        models += [*case.scenario.replies, *case.expect.prompts]
    yield from _faults_in_script(case, target, models)
    yield from _faults_in_expectation(case, target, models)


def _faults_in_script(
    case: Case, target: Target, models: list[str]
) -> Iterator[Diagnostic]:
    scenario, at = case.scenario, case.path
    scriptable = Scriptable(models, target.steps)
    yield from script_faults(scenario.replies, scriptable, (*at, "replies"))
    for node in scenario.answers:
        yield from _unknown(
            node, target.waiting_nodes, _WAITING_NODE, (*at, "answers", node)
        )
    for key in scenario.inputs:
        if not key.startswith(("user:", "app:")):
            yield from _unknown(key, target.keys, "key", (*at, "inputs", key))
    for tool, results in scenario.tool_results.items():
        for index, result in enumerate(results):
            if not _is_result(result):
                hint = 'write {"returns": VALUE, "writes": {...}, "exits": true} or {"raises": TEXT}'
                location = Location((*at, "toolResults", tool, index))
                yield _invalid("this is not a tool's result", location, hint)


def _faults_in_expectation(
    case: Case, target: Target, models: list[str]
) -> Iterator[Diagnostic]:
    expect, at = case.expect, (*case.path, "expect")
    for key, value in expect.state.items():
        # A misspelt key is always unset, so expecting that could never fail.
        if value is None:
            yield from _unknown(key, target.keys, "key", (*at, "state", key))
        if key.startswith("temp:"):
            message = f"{code_span(key)} is dropped when the run ends"
            location = Location((*at, "state", key), on_name=True)
            yield _invalid(message, location, "check a prompt that shows it")
    for field, nodes, known, kind in (
        ("path", expect.path or (), target.leaves, "node in a path"),
        ("notRun", expect.not_run, target.leaves_of, "node"),
        ("waitsAt", expect.waits_at, target.waiting_nodes, _WAITING_NODE),
    ):
        for index, node in enumerate(nodes):
            yield from _unknown(node, known, kind, (*at, field, index))
    for node in expect.prompts:
        yield from _unknown(
            node, models, "node that calls a model", (*at, "prompts", node)
        )


def _is_result(result: Any) -> bool:
    match result:
        case {"returns": _, **rest}:
            asks = rest.get("asks", {})
            return (
                rest.keys() <= EFFECTS | {"asks"}
                and isinstance(rest.get("writes", {}), dict)
                and isinstance(asks, dict)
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
        yield _invalid(f"there is no {kind} {code_span(name)}", location, hint)


def _invalid(message: str, location: Location, hint: str) -> Diagnostic:
    return Diagnostic(Code.INVALID_FIELD, message, location, hint)
