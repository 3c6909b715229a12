"""The bookkeeping of a workforce: which subtasks are ready, and who is to try each.

Each class here is a step that works on the workforce's own keys, which begin with `_`.
"""

import logging
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..core.state import as_text
from .step import StepAgent

# The reassigner answers this when none of the drawn workers will do.
NEW_WORKER = "new worker"

_Data = dict[str, Any]
_PROGRESS_KEYS = ("_subtasks", "_ready", "_results")
_log = logging.getLogger("canvasc")
# These are ADK's markers, so that a model is shown quoted replies in one form only.
_BEGIN = "<<<BEGIN_QUOTED_AGENT_CONTENT>>>"
_END = "<<<END_QUOTED_AGENT_CONTENT>>>"
_MARKERS = (
    _BEGIN,
    _END,
    "<<<BEGIN_SYSTEM_INSTRUCTION>>>",
    "<<<END_SYSTEM_INSTRUCTION>>>",
)


def fault_in_plan(plan: _Data) -> str | None:
    """Returns why the plan cannot be carried out, or None if it can."""
    needs = {subtask["id"]: subtask["depends_on"] for subtask in plan["subtasks"]}
    if len(needs) < len(plan["subtasks"]):
        return "two subtasks have the same id"
    for id_, needed in needs.items():
        if unknown := [other for other in needed if other not in needs]:
            return f"{id_!r} depends on {unknown[0]!r}, which is no subtask"
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " -> ".join(map(repr, error.args[1]))
        return f"its dependencies form a cycle: {circle}"
    return None


def _take_plan(state: _Data) -> _Data:
    pending: _Data = {"status": "pending", "result": None, "failures": []}
    return _progress([subtask | pending for subtask in state["_plan"]["subtasks"]])


class TakePlan(StepAgent):
    """Lists the plan's subtasks in `_subtasks`, and those that can start in `_ready`."""

    function: Callable[..., Any] = _take_plan
    reads: Sequence[str] | None = ("_plan",)
    outputs: Sequence[str] = _PROGRESS_KEYS


def _take_reports(state: _Data) -> _Data:
    done = {
        subtask["id"]: {
            "worker": report["_worker"],
            "status": "done",
            "result": report["output"],
            "failures": report["_failures"],
        }
        for subtask, report in zip(state["_ready"], state["_reports"], strict=True)
    }
    subtasks = state["_subtasks"]
    return _progress([subtask | done.get(subtask["id"], {}) for subtask in subtasks])


class TakeReports(StepAgent):
    """Marks the subtasks of a wave as done, and puts the next wave in `_ready`."""

    function: Callable[..., Any] = _take_reports
    reads: Sequence[str] | None = ("_subtasks", "_ready", "_reports")
    outputs: Sequence[str] = _PROGRESS_KEYS


def _pick_worker(state: _Data) -> _Data:
    choice = state["_choice"]
    failed = [failure["worker"] for failure in state["_failures"]]
    if len(failed) < 2 or choice["worker"] not in set(failed) - {NEW_WORKER}:
        return {"_worker": choice["worker"]}
    if choice["instruction"]:
        return {"_worker": NEW_WORKER}
    untried = (worker for worker in state["_workers"] if worker not in failed)
    return {"_worker": next(untried, NEW_WORKER)}


class PickWorker(StepAgent):
    """Sets `_worker`. The first worker gets a second try, and no later one does."""

    function: Callable[..., Any] = _pick_worker
    reads: Sequence[str] | None = ("_choice", "_failures", "_workers")
    outputs: Sequence[str] = ("_worker",)


def _note_failure(state: _Data) -> _Data:
    # Another worker's success would hide this failure, which may be a bug.
    _log.warning(
        "warning: in an attempt at the subtask %r: %r",
        state["_subtask"]["id"],
        state["_error"],
    )
    failure = {"worker": state["_worker"], "error": state["_error"]}
    return {"_failures": [*state["_failures"], failure]}


class NoteFailure(StepAgent):
    """Logs a worker's failure, and adds it to `_failures`."""

    function: Callable[..., Any] = _note_failure
    reads: Sequence[str] | None = ("_subtask", "_worker", "_error", "_failures")
    outputs: Sequence[str] = ("_failures",)


def _progress(subtasks: list[_Data]) -> _Data:
    """Returns the subtasks that are ready, or all the results once none is."""
    done = {task["id"]: task for task in subtasks if task["status"] == "done"}
    ready = []
    for task in subtasks:
        needed = dict.fromkeys(task["depends_on"])
        if task["id"] not in done and needed.keys() <= done.keys():
            fields = {name: task[name] for name in ("id", "task", "worker")}
            ready.append(fields | {"inputs": _results([done[id_] for id_ in needed])})
    results = "" if ready else _results(subtasks)
    return {"_subtasks": subtasks, "_ready": ready, "_results": results}


def _results(subtasks: list[_Data]) -> str:
    """Returns the results as quotations, since they are other agents' words."""
    paragraphs = []
    for subtask in subtasks:
        result = _quotation(subtask["worker"], as_text(subtask["result"]))
        paragraphs.append(f"Subtask {subtask['id']}: {subtask['task']}\n{result}")
    return "\n\n".join(paragraphs) or "None."


def _quotation(author: str, text: str) -> str:
    """Marks another agent's words as data."""
    # Without this, a reply could close its own quotation.
    for marker in _MARKERS:
        text = text.replace(marker, "<<<ELIDED_MARKER>>>")
    return f"[{author}] said:\n{_BEGIN}\n{text}\n{_END}"
