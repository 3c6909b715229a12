"""A stored run as a scenario."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..bsp.journal import Journal, Step, Summary
from ..bsp.replay import ATTEMPT, GIVEN_UP, PAUSED
from ..bsp.store import StoredRun
from ..run.calls.recording import Entry
from ..run.metadata import RunMetadata
from .format import RESULT_FIELDS


def scenario_of(run: StoredRun, journal: Journal, summary: Summary) -> dict[str, Any]:
    script: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for _, field, name, value in sorted(
        _entries(journal.steps()), key=lambda entry: list(entry.place)
    ):
        script[field][name].append(_plainly(value) if field == "toolResults" else value)
    metadata = RunMetadata.of(run)
    assert metadata.options
    unset = {"user_input", *(metadata.resets or ())}
    scenario = {
        "name": f"run {run.id}",
        "message": metadata.message,
        "inputs": {k: v for k, v in journal.start()["state"].items() if k not in unset},
        **{field: script[field] for field in ("replies", "toolResults", "answers")},
        "unknownTools": list(script["unknownTools"]),
        "mock": metadata.needs_mock,
    }
    expect: dict[str, Any] = {"path": summary.path}
    if summary.error is not None:
        # What ran beside the failure, and how far it got, depends on the runtime.
        scenario |= {
            "allowUnused": True,
            "runtimes": ["adk"] * (metadata.options.runtime == "adk"),
        }
        expect = {"failure": _lasting_part(summary.error, script)}
    elif summary.questions:
        expect["waitsAt"] = [question.node for question in summary.questions]
    else:
        expect |= {
            "state": {k: v for k, v in summary.state.items() if k != "user_input"},
            "output": summary.output,
        }
    return {field: value for field, value in scenario.items() if value} | {
        "expect": expect
    }


def _entries(steps: Sequence[Step]) -> list[Entry]:
    """Without those of an attempt that was made again when the run was resumed."""
    latest = {
        (step.node.removeprefix(ATTEMPT), step.after): step
        for step in steps
        if step.outcome.calls and not step.node.startswith(PAUSED)
    }
    kept = [*latest.values(), *(step for step in steps if step.node.startswith(PAUSED))]
    entries = [
        (step.number, Entry(*entry))
        for step in sorted(kept, key=lambda step: step.number)
        for entry in step.outcome.calls
    ]
    for mark in (step for step in steps if step.node == GIVEN_UP):
        within = mark.outcome.result
        own = {
            number for number, entry in entries if entry.place[: len(within)] == within
        }
        if max(own, default=0) > mark.number:
            entries = [
                (number, entry)
                for number, entry in entries
                if number > mark.number or number not in own
            ]
    return [entry for _, entry in entries]


def _plainly(result: dict[str, Any]) -> Any:
    value = result.get("returns")
    is_ambiguous = isinstance(value, dict) and bool(value.keys() & RESULT_FIELDS)
    return value if list(result) == ["returns"] and not is_ambiguous else result


def _lasting_part(error: str, script: dict[str, dict[str, list[Any]]]) -> str:
    """A scripted error has another class and wording than the real one."""
    replies = (reply for some in script["replies"].values() for reply in some)
    results = (result for some in script["toolResults"].values() for result in some)
    if (
        any(isinstance(result, dict) and "raises" in result for result in results)
        and " raised " in error
    ):
        return error.partition(" raised ")[0]
    if any(
        isinstance(reply, dict) and reply.keys() & {"error", "finish"}
        for reply in replies
    ):
        return "".join(error.partition(" failed")[:2])
    return error
