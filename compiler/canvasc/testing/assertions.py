"""Comparing what a scenario expects with what happened."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..compiler.diagnostics import JsonPath, code_span, listed
from ..shim.core.state import as_text
from .reading import Case
from .runner import ScenarioRun
from .target import Target

_UNSET = "(unset)"


class Mismatch(NamedTuple):
    # From the scenario.
    path: JsonPath
    what: str
    expected: str = ""
    actual: str = ""


def mismatches(case: Case, played: ScenarioRun, target: Target) -> list[Mismatch]:
    """A run that went astray is reported as that, and not also for all that follows from it."""
    return (
        list(_missing(case, played))
        or list(_ending(case, played))
        or [
            *_route(case, played, target),
            *_values(case, played),
            *_prompts(case, played),
            *_unused(case, played),
        ]
    )


def as_path(path: list[str] | tuple[str, ...]) -> str:
    return " -> ".join(path) or "(none)"


def _missing(case: Case, played: ScenarioRun) -> Iterator[Mismatch]:
    scenario = case.scenario
    for name in played.trace.strangers[:1]:
        yield Mismatch(
            (),
            f"{code_span(name)} is made while the workflow runs, and would call a real model",
        )
    for node, tool, known in played.trace.unknown_tools:
        if tool not in scenario.unknown_tools:
            message = f"{code_span(node)} has no tool {code_span(tool)}"
            yield Mismatch(
                ("replies", node),
                message,
                listed(known, "or") if known else "no call",
                tool,
            )
    for field, script, what in (
        ("replies", scenario.replies, "reply"),
        ("toolResults", scenario.tool_results, "result"),
    ):
        for name, count in played.used[field].items():
            if count > (given := len(script.get(name, ()))) and not (
                scenario.mock and field == "replies"
            ):
                yield Mismatch(
                    (field, name),
                    f"call {given + 1} of {code_span(name)} has no scripted {what}",
                )
    if played.refusal:
        yield Mismatch(("answers", played.refusal[0]), played.refusal[1])


def _ending(case: Case, played: ScenarioRun) -> Iterator[Mismatch]:
    expect, error, at = case.expect, played.error, ("expect", "failure")
    waiting = [question.node for question in played.result.questions]
    if error is not None and not expect.failure:
        yield Mismatch((), "the run failed", "no failure", error)
    elif expect.failure:
        part = expect.failure if isinstance(expect.failure, str) else ""
        wanted = (
            f"a failure with {_shown(part)} in its message" if part else "a failure"
        )
        if error is None:
            yield Mismatch(
                at,
                "the run did not fail",
                wanted,
                f"the output {_shown(played.result.output)}",
            )
        elif part not in error:
            yield Mismatch(at, "the run failed for another reason", wanted, error)
    elif waiting and not expect.waits_at:
        question = played.result.questions[0]
        yield Mismatch(
            ("answers", question.node),
            f"{code_span(question.node)} has no scripted answer to {_shown(question.prompt)}",
        )
    elif sorted(waiting) != sorted(expect.waits_at):
        yield Mismatch(
            ("expect", "waitsAt"),
            "the run does not wait there",
            listed(expect.waits_at),
            listed(waiting),
        )


def _route(case: Case, played: ScenarioRun, target: Target) -> Iterator[Mismatch]:
    expect, path, trace = case.expect, played.result.path, played.trace
    if expect.path is not None and list(expect.path) != path:
        yield Mismatch(
            ("expect", "path"), "the path differs", as_path(expect.path), as_path(path)
        )
    for index, node in enumerate(expect.not_run):
        if target.leaves_of[node] & trace.nodes or any(
            way.node == node for way in trace.branches
        ):
            yield Mismatch(
                ("expect", "notRun", index),
                f"{code_span(node)} ran, and should not have",
            )


def _values(case: Case, played: ScenarioRun) -> Iterator[Mismatch]:
    expect, state, output = case.expect, played.result.state, played.result.output
    for key, value in expect.state.items():
        if not _is_same(value, state.get(key)):
            actual = _shown(state[key]) if key in state else _UNSET
            yield Mismatch(
                ("expect", "state", key),
                f"the key {code_span(key)} differs",
                _shown(value),
                actual,
            )
    if "output" in expect.model_fields_set and not _is_same(expect.output, output):
        yield Mismatch(
            ("expect", "output"),
            "the output differs",
            _shown(expect.output),
            _shown(output),
        )
    for index, text in enumerate(expect.output_contains):
        if text not in as_text(output):
            yield Mismatch(
                ("expect", "outputContains", index),
                "the output lacks this text",
                _shown(text),
                _shown(output),
            )


def _prompts(case: Case, played: ScenarioRun) -> Iterator[Mismatch]:
    for node, path, check in case.prompts:
        at, who = path[len(case.path) :], code_span(node)
        prompts = played.trace.prompts[node]
        if not (
            chosen := prompts[check.call - 1 : check.call] if check.call else prompts
        ):
            yield Mismatch(
                at,
                f"{who} was not shown such a prompt",
                f"call {check.call or 1}",
                f"{len(prompts)} calls",
            )
            continue
        for index, text in enumerate(check.contains):
            if not any(text in prompt for prompt in chosen):
                yield Mismatch(
                    (*at, "contains", index),
                    f"the prompt of {who} lacks this text",
                    _shown(text),
                    chosen[-1],
                )
        for index, text in enumerate(check.not_contains):
            if having := next((prompt for prompt in chosen if text in prompt), None):
                yield Mismatch(
                    (*at, "notContains", index),
                    f"the prompt of {who} has this text",
                    f"no {_shown(text)}",
                    having,
                )


def _unused(case: Case, played: ScenarioRun) -> Iterator[Mismatch]:
    scenario = case.scenario
    for field, script, what in (
        ("replies", scenario.replies, "reply"),
        ("toolResults", scenario.tool_results, "result"),
        ("answers", scenario.answers, "answer"),
    ):
        for name, given in () if scenario.allow_unused else script.items():
            if (count := played.used[field][name]) < len(given):
                yield Mismatch(
                    (field, name, count),
                    f"{what} {count + 1} of {code_span(name)} was never used",
                )


def _is_same(left: Any, right: Any) -> bool:
    """As JSON, in which true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            _is_same(left[key], right[key]) for key in left
        )
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_is_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
