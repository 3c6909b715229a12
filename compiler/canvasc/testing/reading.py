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
from .format import EFFECTS, Expectation, PromptCheck, Scenario, ScenarioFile, Turn
from .target import Target

_WAITING_NODE = "`human` node or model with tools"


class CaseTurn(NamedTuple):
    """A turn that has been read, with its place in the file."""

    path: JsonPath
    turn: Turn
    expect: Expectation
    expect_path: JsonPath
    # Each check comes with the id of its node and its own place in the file.
    prompts: list[tuple[str, JsonPath, PromptCheck]]


class Case(NamedTuple):
    """A scenario that has been read, with its place in the file."""

    name: str
    path: JsonPath
    scenario: Scenario
    # A scenario without `turns` is its own only turn.
    turns: list[CaseTurn]

    @property
    def shared(self) -> Turn:
        """Holds the inputs, replies, results and answers that serve all turns."""
        return self.scenario if self.scenario.turns else Turn.model_validate({})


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
        turns = list(_turns_in(scenario, path, report))
        cases[name] = Case(name, path, scenario, turns)
    return list(cases.values())


def _turns_in(scenario: Scenario, at: JsonPath, report: Report) -> Iterator[CaseTurn]:
    if not scenario.turns:
        yield _case_turn(scenario, at, scenario.expect, at, report)
        return
    if scenario.message:
        message = "a scenario with `turns` has no message of its own"
        location = Location((*at, "message"), on_name=True)
        report.append(_invalid(message, location, "move it into the first turn"))
    if scenario.files:
        message = "a scenario with `turns` has no files of its own"
        location = Location((*at, "files"), on_name=True)
        report.append(_invalid(message, location, "move them into the first turn"))
    for index, entry in enumerate(scenario.turns):
        path = (*at, "turns", index)
        if not (turn := read_object(Turn, entry, path, report)):
            continue
        if scenario.expect is None or index < len(scenario.turns) - 1:
            yield _case_turn(turn, path, turn.expect, path, report)
            continue
        if turn.expect is not None:
            message = "the scenario's `expect` is for its last turn, which has its own"
            location = Location((*at, "expect"), on_name=True)
            report.append(_invalid(message, location, "merge the two"))
        yield _case_turn(turn, path, scenario.expect, at, report)


def _case_turn(
    turn: Turn,
    path: JsonPath,
    given: Expectation | None,
    holder: JsonPath,
    report: Report,
) -> CaseTurn:
    """`holder` is the place of the turn or the scenario that has the expectation."""
    expect, at = given or Expectation.model_validate({}), (*holder, "expect")
    prompts = list(_prompt_checks(expect, (*at, "prompts"), report))
    return CaseTurn(path, turn, expect, at, prompts)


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
        models += case.shared.replies
        for turn in case.turns:
            models += [*turn.turn.replies, *turn.expect.prompts]
    yield from _faults_in_script(case.shared, case.path, target, models)
    for turn in case.turns:
        yield from _faults_in_script(turn.turn, turn.path, target, models)
        yield from _faults_in_expectation(turn.expect, turn.expect_path, target, models)


def _faults_in_script(
    turn: Turn, at: JsonPath, target: Target, models: list[str]
) -> Iterator[Diagnostic]:
    scriptable = Scriptable(models, target.steps)
    yield from script_faults(turn.replies, scriptable, (*at, "replies"))
    for node in turn.answers:
        yield from _unknown(
            node, target.waiting_nodes, _WAITING_NODE, (*at, "answers", node)
        )
    for key in turn.inputs:
        if not key.startswith(("user:", "app:")):
            yield from _unknown(key, target.keys, "key", (*at, "inputs", key))
    for tool, results in turn.tool_results.items():
        for index, result in enumerate(results):
            if not _is_result(result):
                hint = 'write {"returns": VALUE, "writes": {...}, "exits": true} or {"raises": TEXT}'
                location = Location((*at, "toolResults", tool, index))
                yield _invalid("this is not a tool's result", location, hint)


def _faults_in_expectation(
    expect: Expectation, at: JsonPath, target: Target, models: list[str]
) -> Iterator[Diagnostic]:
    for key, value in expect.state.items():
        # A misspelt key is always unset, so expecting that could never fail.
        if value is None:
            yield from _unknown(key, target.keys, "key", (*at, "state", key))
        if key.startswith("temp:"):
            message = f"{code_span(key)} is dropped when the run ends"
            location = Location((*at, "state", key), on_name=True)
            yield _invalid(message, location, "check a prompt that shows it")
    waiting = () if isinstance(expect.waits_at, bool) else expect.waits_at
    for field, nodes, known, kind in (
        ("path", expect.path or (), target.leaves, "node in a path"),
        ("notRun", expect.not_run, target.leaves_of, "node"),
        ("waitsAt", waiting, target.waiting_nodes, _WAITING_NODE),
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
