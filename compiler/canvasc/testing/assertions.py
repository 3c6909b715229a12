"""Compares what a scenario expects with what happened."""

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
    # This leads from the scenario to the field that was not borne out.
    path: JsonPath
    what: str
    expected: str = ""
    actual: str = ""


def mismatches(case: Case, run: ScenarioRun, target: Target) -> list[Mismatch]:
    """Reports the first cause only: a gap in the script, a wrong ending, or else the details."""
    return (
        list(_gaps_in_script(case, run))
        or list(_ending(case, run))
        or [
            *_route(case, run, target),
            *_values(case, run),
            *_prompts(case, run),
            *_unused(case, run),
        ]
    )


def as_path(path: list[str] | tuple[str, ...]) -> str:
    return " -> ".join(path) or "(none)"


def _gaps_in_script(case: Case, run: ScenarioRun) -> Iterator[Mismatch]:
    scenario = case.scenario
    if run.trace.unscriptable_agents:
        agent = code_span(run.trace.unscriptable_agents[0])
        yield Mismatch(
            (), f"{agent} is made while the workflow runs, and would call a real model"
        )
    for node, tool, known in run.trace.unknown_tools:
        if tool not in scenario.unknown_tools:
            message = f"{code_span(node)} has no tool {code_span(tool)}"
            expected = listed(known, "or") if known else "no call"
            yield Mismatch(("replies", node), message, expected, tool)
    for field, script, what in (
        ("replies", scenario.replies, "reply"),
        ("toolResults", scenario.tool_results, "result"),
    ):
        if scenario.mock and field == "replies":
            continue
        for name, calls in run.used[field].items():
            scripted = len(script.get(name, ()))
            if calls > scripted:
                message = (
                    f"call {scripted + 1} of {code_span(name)} has no scripted {what}"
                )
                yield Mismatch((field, name), message)
    if run.refusal:
        node, reason = run.refusal
        yield Mismatch(("answers", node), reason)


def _ending(case: Case, run: ScenarioRun) -> Iterator[Mismatch]:
    expect, questions = case.expect, run.result.questions
    waiting = [question.node for question in questions]
    if expect.failure:
        yield from _failure(expect.failure, run)
    elif run.error is not None:
        yield Mismatch((), "the run failed", "no failure", run.error)
    elif waiting and not expect.waits_at:
        node, prompt = questions[0].node, _shown(questions[0].prompt)
        message = f"{code_span(node)} has no scripted answer to {prompt}"
        yield Mismatch(("answers", node), message)
    elif sorted(waiting) != sorted(expect.waits_at):
        message = "the run does not wait there"
        yield Mismatch(
            ("expect", "waitsAt"), message, listed(expect.waits_at), listed(waiting)
        )


def _failure(expected: bool | str, run: ScenarioRun) -> Iterator[Mismatch]:
    at, text, wanted = ("expect", "failure"), "", "a failure"
    if isinstance(expected, str):
        text, wanted = expected, f"a failure with {_shown(expected)} in its message"
    if run.error is None:
        actual = f"the output {_shown(run.result.output)}"
        yield Mismatch(at, "the run did not fail", wanted, actual)
    elif text not in run.error:
        yield Mismatch(at, "the run failed for another reason", wanted, run.error)


def _route(case: Case, run: ScenarioRun, target: Target) -> Iterator[Mismatch]:
    expect, path, trace = case.expect, run.result.path, run.trace
    if expect.path is not None and list(expect.path) != path:
        yield Mismatch(
            ("expect", "path"), "the path differs", as_path(expect.path), as_path(path)
        )
    for index, node in enumerate(expect.not_run):
        has_branched = any(branch.node == node for branch in trace.branches)
        if has_branched or target.leaves_of[node] & trace.nodes:
            yield Mismatch(
                ("expect", "notRun", index),
                f"{code_span(node)} ran, and should not have",
            )


def _values(case: Case, run: ScenarioRun) -> Iterator[Mismatch]:
    expect, state, output = case.expect, run.result.state, run.result.output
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


def _prompts(case: Case, run: ScenarioRun) -> Iterator[Mismatch]:
    for node, path, check in case.prompts:
        at, who = path[len(case.path) :], code_span(node)
        prompts = run.trace.prompts[node]
        chosen = prompts[check.call - 1 : check.call] if check.call else prompts
        if not chosen:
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
            containing = [prompt for prompt in chosen if text in prompt]
            if containing:
                yield Mismatch(
                    (*at, "notContains", index),
                    f"the prompt of {who} has this text",
                    f"no {_shown(text)}",
                    containing[0],
                )


def _unused(case: Case, run: ScenarioRun) -> Iterator[Mismatch]:
    scenario = case.scenario
    if scenario.allow_unused:
        return
    for field, script, what in (
        ("replies", scenario.replies, "reply"),
        ("toolResults", scenario.tool_results, "result"),
        ("answers", scenario.answers, "answer"),
    ):
        for name, given in script.items():
            if (count := run.used[field][name]) < len(given):
                yield Mismatch(
                    (field, name, count),
                    f"{what} {count + 1} of {code_span(name)} was never used",
                )


def _is_same(left: Any, right: Any) -> bool:
    """Compares as JSON does, in which true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            _is_same(left[key], right[key]) for key in left
        )
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_is_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
