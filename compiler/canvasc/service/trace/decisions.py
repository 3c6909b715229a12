"""Says what a condition, a switch, a guard, a loop or an exit has chosen, and why."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...compiler.ir.deciders import Arm, Decider, Test
from ..reporting import counted
from .steps import Outline, TraceStep

# A router or an exit takes one of these routes to leave a loop or the workflow.
_EXITS = ("END", "exit", "exit loop", "exit workflow")
_FIELD_NAMES = {"until": "until", "repeat_while": "while", "when": "when"}


def arms_taken(step: TraceStep, decider: Decider) -> list[Arm]:
    """Returns the arm that a step has taken. Arms to one node may share their answer."""
    if step.status not in ("done", "warned"):
        return []
    return [arm for arm in decider.arms if arm.answer == step.route]


def has_exited(step: TraceStep, decider: Decider) -> bool:
    return step.route in _EXITS and not arms_taken(step, decider)


def outcome_of(step: TraceStep, outline: Outline) -> str:
    decider = outline.deciders[step.agent]
    if decider.form == "retry":
        return f"Gives up after {counted(decider.limit or 1, 'attempt')}"
    if step.status not in ("done", "warned"):
        return ""
    if decider.form == "exit":
        if step.route is None and outline.is_own is False:
            return ""
        return "Exits" if has_exited(step, decider) else "Does not exit"
    if decider.form in ("loop", "edge"):
        return _loop_outcome(step, decider, outline)
    if has_exited(step, decider):
        return "Ends the run"
    arms = arms_taken(step, decider)
    targets = (
        [outline.label_of(step.file, id_) for id_ in arms[0].targets] if arms else []
    )
    return f"Goes to {' and '.join(targets)}" if targets else "Takes no branch"


def _loop_outcome(step: TraceStep, decider: Decider, outline: Outline) -> str:
    facts = step.decided or {}
    done = facts.get("done", 0) + (decider.form == "edge")
    if step.route == "again" and decider.form == "edge":
        return f"Goes back to {outline.label_of(step.file, decider.arms[0].targets[0])}"
    if step.route == "again":
        return f"Starts round {done + 1}" if facts else "Starts a round"
    if not facts:
        return "Ends the loop"
    ends, held = f"Ends after {counted(done, 'round')}", facts["held"]
    if step.route == "exited":
        return f"{ends}, as a step has exited"
    if held.get("until"):
        return f"{ends}, as its until condition is true"
    if held.get("repeat_while") is False:
        return f"{ends}, as its while condition is false"
    return f"{ends}, which is its limit"


def decision_json(
    step: TraceStep, outline: Outline, state: Mapping[str, Any] | None
) -> dict[str, Any] | None:
    decider = outline.deciders.get(step.agent)
    if not decider or step.kind in ("element", "attempt"):
        return None
    tests = []
    # The conditions of the canvas as it is now may not be those that the run has tested.
    if outline.is_own:
        for test, verdict in zip(decider.tests, _verdicts(step, decider), strict=True):
            fields = {"name": _FIELD_NAMES.get(test.field, ""), "text": test.text}
            fields["verdict"] = verdict
            values = _values_json(test, state if verdict != "not tested" else None)
            tests.append({**fields, "isLoose": test.is_loose, **values})
    return {"outcome": outcome_of(step, outline), "tests": tests}


def _verdicts(step: TraceStep, decider: Decider) -> list[str]:
    """Returns what each test gave. It is empty where that is not known."""
    tests, arms = decider.tests, arms_taken(step, decider)
    if step.status not in ("done", "warned"):
        return [""] * len(tests)
    if step.decided:
        held = step.decided["held"]
        return [str(held.get(test.field, "not tested")).lower() for test in tests]
    if decider.form == "exit":
        return [str(has_exited(step, decider)).lower()]
    if decider.form == "switch":
        cases = [
            f"matches “{arm.case}”" if arm.case else "matches no case" for arm in arms
        ]
        return [" or ".join(cases)]
    if decider.form != "tests" or not arms:
        return [""] * len(tests)
    first, last = decider.arms.index(arms[0]), decider.arms.index(arms[-1])
    between = ["true"] if first == last else [""] * (last - first + 1)
    return [*["false"] * first, *between, *["not tested"] * len(tests)][: len(tests)]


def _values_json(test: Test, state: Mapping[str, Any] | None) -> dict[str, Any]:
    values, unset = {}, []
    for path in test.reads if state is not None else ():
        try:
            values[".".join(path)] = _value_at(state, path)
        except (KeyError, TypeError):
            unset.append(".".join(path))
    return {"values": values, "unset": unset}


def _value_at(value: Any, path: Sequence[str]) -> Any:
    for name in path:
        value = value[name]
    return value
