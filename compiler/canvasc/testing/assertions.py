"""Compares what a scenario expects with what happened."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..compiler.diagnostics import JsonPath, code_span, listed
from ..shim.core.state import as_text
from .format import Turn
from .reading import Case, CaseTurn
from .runner import Counts, ScenarioRun, TurnRun
from .target import Target

_UNSET = "(unset)"
_ENTRY_NAMES = {"replies": "reply", "toolResults": "result", "answers": "answer"}


class Mismatch(NamedTuple):
    # This leads from the top of the file to the field that was not borne out.
    path: JsonPath
    what: str
    expected: str = ""
    actual: str = ""


def mismatches(
    case: Case, run: ScenarioRun, target: Target
) -> tuple[list[Mismatch], list[str]]:
    """Returns the mismatches, and the path of the turn that has them.

    Only the first such turn is reported, as the later ones depend on it.
    """
    for number, (turn, turn_run) in enumerate(
        zip(case.turns, run.turns, strict=True), 1
    ):
        if found := _mismatches_in(case, turn, turn_run, target):
            if case.scenario.turns:
                found = [m._replace(what=f"turn {number}: {m.what}") for m in found]
            return found, turn_run.result.path
    unused = _unused(case, case.shared, case.path, run.shared_used)
    return list(unused), run.turns[-1].result.path


def _mismatches_in(
    case: Case, turn: CaseTurn, run: TurnRun, target: Target
) -> list[Mismatch]:
    """Reports the first cause only: a gap in the script, a wrong ending, or else the details."""
    return (
        list(_gaps_in_script(case, turn.path, run))
        or list(_ending(turn, run))
        or [
            *_route(turn, run, target),
            *_values(turn, run),
            *_prompts(turn, run),
            *_unused(case, turn.turn, turn.path, run.used),
        ]
    )


def as_path(path: list[str] | tuple[str, ...]) -> str:
    return " -> ".join(path) or "(none)"


def _gaps_in_script(case: Case, at: JsonPath, run: TurnRun) -> Iterator[Mismatch]:
    if run.trace.unscriptable_agents:
        agent = code_span(run.trace.unscriptable_agents[0])
        yield Mismatch(
            at, f"{agent} is made while the workflow runs, and would call a real model"
        )
    for node, tool, known in run.trace.unknown_tools:
        if tool not in run.turn.unknown_tools:
            message = f"{code_span(node)} has no tool {code_span(tool)}"
            expected = listed(known, "or") if known else "no call"
            yield Mismatch((*at, "replies", node), message, expected, tool)
    for field in ["toolResults"] if case.scenario.mock else ["replies", "toolResults"]:
        for name, calls in run.used[field].items():
            scripted = len(run.turn.scripts[field].get(name, ()))
            if calls > scripted:
                call = f"call {scripted + 1} of {code_span(name)}"
                message = f"{call} has no scripted {_ENTRY_NAMES[field]}"
                yield Mismatch((*at, field, name), message)
    if run.refusal:
        node, reason = run.refusal
        yield Mismatch((*at, "answers", node), reason)


def _ending(turn: CaseTurn, run: TurnRun) -> Iterator[Mismatch]:
    expect, questions = turn.expect, run.result.questions
    waiting = [question.node for question in questions]
    at = (*turn.expect_path, "waitsAt")
    if expect.failure:
        yield from _failure(expect.failure, (*turn.expect_path, "failure"), run)
    elif run.error is not None:
        yield Mismatch(turn.path, "the run failed", "no failure", run.error)
    elif waiting and not expect.waits_at:
        node, prompt = questions[0].node, _shown(questions[0].prompt)
        message = f"{code_span(node)} has no scripted answer to {prompt}"
        yield Mismatch((*turn.path, "answers", node), message)
    elif isinstance(expect.waits_at, bool):
        if expect.waits_at and not waiting:
            yield Mismatch(at, "the run does not wait")
    elif sorted(waiting) != sorted(expect.waits_at):
        message = "the run does not wait there"
        yield Mismatch(at, message, listed(expect.waits_at), listed(waiting))


def _failure(expected: bool | str, at: JsonPath, run: TurnRun) -> Iterator[Mismatch]:
    text, wanted = "", "a failure"
    if isinstance(expected, str):
        text, wanted = expected, f"a failure with {_shown(expected)} in its message"
    if run.error is None:
        actual = f"the output {_shown(run.result.output)}"
        yield Mismatch(at, "the run did not fail", wanted, actual)
    elif text not in run.error:
        yield Mismatch(at, "the run failed for another reason", wanted, run.error)


def _route(turn: CaseTurn, run: TurnRun, target: Target) -> Iterator[Mismatch]:
    expect, path, trace = turn.expect, run.result.path, run.trace
    if expect.path is not None and list(expect.path) != path:
        yield Mismatch(
            (*turn.expect_path, "path"),
            "the path differs",
            as_path(expect.path),
            as_path(path),
        )
    for index, node in enumerate(expect.not_run):
        has_branched = any(branch.node == node for branch in trace.branches)
        if has_branched or target.leaves_of[node] & trace.nodes:
            yield Mismatch(
                (*turn.expect_path, "notRun", index),
                f"{code_span(node)} ran, and should not have",
            )


def _values(turn: CaseTurn, run: TurnRun) -> Iterator[Mismatch]:
    expect, state, output = turn.expect, run.result.state, run.result.output
    for key, value in expect.state.items():
        if not _is_same(value, state.get(key)):
            actual = _shown(state[key]) if key in state else _UNSET
            yield Mismatch(
                (*turn.expect_path, "state", key),
                f"the key {code_span(key)} differs",
                _shown(value),
                actual,
            )
    if "output" in expect.model_fields_set and not _is_same(expect.output, output):
        yield Mismatch(
            (*turn.expect_path, "output"),
            "the output differs",
            _shown(expect.output),
            _shown(output),
        )
    for index, text in enumerate(expect.output_contains):
        if text not in as_text(output):
            yield Mismatch(
                (*turn.expect_path, "outputContains", index),
                "the output lacks this text",
                _shown(text),
                _shown(output),
            )


def _prompts(turn: CaseTurn, run: TurnRun) -> Iterator[Mismatch]:
    for node, at, check in turn.prompts:
        who, prompts = code_span(node), run.trace.prompts[node]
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


def _unused(case: Case, turn: Turn, at: JsonPath, used: Counts) -> Iterator[Mismatch]:
    if case.scenario.allow_unused:
        return
    for field, script in turn.scripts.items():
        for name, given in script.items():
            if (count := used[field][name]) < len(given):
                entry = f"{_ENTRY_NAMES[field]} {count + 1} of {code_span(name)}"
                yield Mismatch((*at, field, name, count), f"{entry} was never used")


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
