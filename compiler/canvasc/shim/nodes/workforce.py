"""The bookkeeping of a workforce: which subtasks are ready, and who is to try each."""

import logging
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..core.quoting import quotation
from ..core.state import as_text

NEW_WORKER = "new worker"

_Data = dict[str, Any]
_log = logging.getLogger("canvasc")


def fault_in_plan(plan: _Data) -> str | None:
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


def take_plan(state: _Data) -> _Data:
    pending: _Data = {"status": "pending", "result": None, "failures": []}
    return _progress([subtask | pending for subtask in state["_plan"]["subtasks"]])


def take_reports(state: _Data) -> _Data:
    done = {
        subtask["id"]: {
            "worker": report["_worker"],
            "status": "done",
            "result": report["output"],
            "failures": report["_failures"],
        }
        for subtask, report in zip(state["_ready"], state["_reports"], strict=True)
    }
    return _progress([one | done.get(one["id"], {}) for one in state["_subtasks"]])


def pick_worker(state: _Data) -> _Data:
    """The first worker gets a second try. After that, none that has failed gets one."""
    choice, failed = state["_choice"], [f["worker"] for f in state["_failures"]]
    if len(failed) < 2 or choice["worker"] not in set(failed) - {NEW_WORKER}:
        return {"_worker": choice["worker"]}
    untried = (worker for worker in state["_workers"] if worker not in failed)
    return {
        "_worker": NEW_WORKER if choice["instruction"] else next(untried, NEW_WORKER)
    }


def note_failure(state: _Data) -> _Data:
    # Another worker may hide it, and it may be a fault that wants mending.
    _log.warning(
        "warning: in an attempt at the subtask %r: %r",
        state["_subtask"]["id"],
        state["_error"],
    )
    failure = {"worker": state["_worker"], "error": state["_error"]}
    return {"_failures": [*state["_failures"], failure]}


def _progress(subtasks: list[_Data]) -> _Data:
    done = {one["id"]: one for one in subtasks if one["status"] == "done"}
    ready = [
        {
            "id": one["id"],
            "task": one["task"],
            "worker": one["worker"],
            "inputs": _results([done[id_] for id_ in dict.fromkeys(one["depends_on"])]),
        }
        for one in subtasks
        if one["id"] not in done and all(id_ in done for id_ in one["depends_on"])
    ]
    results = "" if ready else _results(subtasks)
    return {"_subtasks": subtasks, "_ready": ready, "_results": results}


def _results(subtasks: list[_Data]) -> str:
    """Quoted, as they are other agents' words."""
    quoted = (
        f"Subtask {one['id']}: {one['task']}\n{quotation(one['worker'], as_text(one['result']))}"
        for one in subtasks
    )
    return "\n\n".join(quoted) or "None."
