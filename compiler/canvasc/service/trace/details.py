"""Describes one step in full, from its rows, which are read again for that."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...bsp import notes
from ...bsp.journal import Journal, Step
from ...bsp.replay import is_finished_node
from ...bsp.usage import Usage
from .building import Trace
from .decisions import decision_json
from .rows import output_in, purposes_of
from .states import is_exact, state_before, visit_at
from .steps import TraceStep

_Json = dict[str, Any]

_PURPOSES = {
    "brief": "Writes a brief of the conversation",
    "retry": "Tries again after the error",
    "fallback": "Falls back to another model",
    "repair": "Asks again, as the reply could not be used",
    "tools": "Gives it the results of its tools",
}


def usage_json(usage: Usage) -> _Json:
    return {"calls": usage.calls, "tokens": usage.tokens, "cost": usage.cost}


def row_json(step: TraceStep) -> _Json:
    """Returns what a list of steps says of this one."""
    has_row = step.rows and not step.path and step.kind != "element"
    return {
        "id": step.id,
        "number": step.rows[-1] if has_row else None,
        "kind": step.kind,
        "node": step.node,
        "file": step.file,
        "label": step.label,
        "status": step.status,
        "depth": step.depth,
        "within": step.within,
        "places": step.places,
        "seconds": round(step.seconds, 4),
        "usage": usage_json(step.usage),
        "preview": step.preview,
        "isReused": step.is_reused,
        "canEnter": step.can_enter,
    }


def details_json(trace: Trace, journal: Journal, step: TraceStep) -> _Json:
    rows = [journal.step(number) for number in step.rows]
    detailed = [row.outcome.details for row in rows if not step.decided]
    visits = [(details, visit_at(details, step)) for details in detailed if details]
    last = visits[-1][1] if visits else {}
    node = trace.outline.node(step.file, step.node)
    state = state_before(trace, journal, step)
    result, writes, removed = _effects(step, rows, last)
    requests = [request for pair in visits for request in _requests_json(*pair)]
    requests = requests or _requests_in_calls(step, rows)
    faults = [fault for _, visit in visits for fault in visit.get("faults", ())]
    tolerated = (
        last.get("tolerated") if step.path else rows and rows[-1].outcome.tolerated
    )
    if step.kind != "element":
        faults += ({"error": message} for message in tolerated or ())
    reads = state if node.get("readsAll") else node.get("reads", ())
    is_own_work = step.kind != "element" and step.agent not in trace.outline.parts
    if not (state and is_own_work and trace.outline.is_own) or step.decided:
        reads = ()
    return row_json(step) | {
        **_failure_json(step, last, writes.get(node.get("errorKey", ""))),
        "faults": faults,
        "asked": [text for _, visit in visits for text in visit.get("asked", ())][-1:],
        "arguments": last.get("arguments")
        or _given_to_body(trace, journal, step, last),
        "reads": {key: state[key] for key in reads or () if state and key in state},
        "requests": requests,
        "exchanges": list(_exchanges(step, rows, bool(requests))),
        "printed": [
            {"stream": stream, "text": text}
            for _, visit in visits
            for stream, text in visit.get("printed", ())
        ],
        "decision": decision_json(step, trace.outline, state),
        "result": result,
        "writes": writes,
        "removed": removed,
        "hasState": state is not None,
        "restart": _restart_json(step),
    }


def _restart_json(step: TraceStep) -> _Json | None:
    """Returns where a fork starts to repeat the step.

    A step with no row of its own, such as a tool's, is repeated with the step around it.
    """
    for each in step.with_ancestors():
        rows = [each.body.row] if each.kind == "element" and each.body else each.rows
        if rows and not each.path and each.kind != "attempt":
            start = {"node": each.node, "step": rows[-1]}
            return {"start": start, "label": each.label, "isOwn": each is step}
    return None


def error_json(journal: Journal, step: TraceStep) -> _Json:
    """Returns the error and the traceback of a step that has failed, or else nothing."""
    if step.status != "failed" or step.kind == "element":
        return {}
    details = journal.step(step.rows[-1]).outcome.details if step.rows else {}
    return _failure_json(step, visit_at(details, step), None)


def state_json(trace: Trace, journal: Journal, step: TraceStep) -> _Json:
    """Returns the whole state that a step was given, and how it has changed that."""
    rows = [journal.step(number) for number in step.rows[-1:]]
    visit = visit_at(rows[0].outcome.details, step) if step.path else {}
    _, writes, removed = _effects(step, rows, visit)
    before = state_before(trace, journal, step)
    return {
        "before": before,
        "writes": writes,
        "removed": [key for key in removed if before and key in before],
        "isExact": is_exact(trace),
    }


def _effects(
    step: TraceStep, rows: Sequence[Step], visit: Mapping[str, Any]
) -> tuple[Any, _Json, list[str]]:
    """Returns the step's result, its writes, and the keys that it has unset."""
    if step.path:
        return visit.get("result"), visit.get("writes", {}), []
    if not (rows and is_finished_node(rows[-1])):
        return None, {}, []
    outcome = rows[-1].outcome
    if step.kind == "element":
        return output_in(outcome.writes), {}, []
    return outcome.result, dict(outcome.writes), list(outcome.removed)


def _failure_json(step: TraceStep, visit: Mapping[str, Any], caught: Any) -> _Json:
    if step.status != "failed":
        return {"error": None, "traceback": None, "isCaught": False}
    cause = (step.route or "").partition("\n")[2]
    # The last attempt has the traceback of a step that has had several.
    inner = visit.get("inner") or [{}]
    attempt = inner[-1] if inner[-1].get("agent") == step.agent else {}
    error = step.error or visit.get("error") or cause or caught or step.preview
    frames = visit.get("traceback") or attempt.get("traceback")
    return {
        "error": error or "It failed.",
        "traceback": frames,
        "isCaught": step.is_caught,
    }


def _given_to_body(
    trace: Trace, journal: Journal, step: TraceStep, visit: Mapping[str, Any]
) -> _Json:
    """Returns an element's item, or a subflow's inputs."""
    if step.kind == "element":
        if not step.path and step.body:
            visit = journal.step(step.body.row).outcome.details
        return {"index": visit["index"], "item": visit["item"]}
    first = next((child for child in step.children if child.kind != "attempt"), None)
    if not (step.subflow and first and first.body and first.body.owner is step):
        return {}
    note = journal.step(first.body.row)
    assert note.node == notes.BODY
    given = (state_before(trace, journal, step) or {}) | note.outcome.details["writes"]
    return {key: given.get(key) for key in note.outcome.details["inputs"]}


def _requests_json(details: Mapping[str, Any], visit: Mapping[str, Any]) -> list[_Json]:
    described: list[_Json] = []
    requests = visit.get("requests", ())
    for request, purpose in zip(requests, purposes_of(requests), strict=True):
        setup = details["setups"][request["setup"]]
        said = details["conversations"][request["of"]]
        messages = [m for start, end in request["ranges"] for m in said[start:end]]
        if purpose == "retry" and described[-1]["model"] != setup["model"]:
            purpose = "fallback"
        usage = request.get("usage")
        fields = {
            "leftOut": request.get("leftOut", 0),
            "messages": [{"role": role, "text": text} for role, text in messages],
            "purpose": _PURPOSES.get(purpose or ""),
            "reply": request.get("reply"),
            "error": request.get("error"),
            "usage": usage and usage_json(Usage(*usage)),
        }
        described.append(_NO_REQUEST | setup | fields)
    return described


_NO_REQUEST: _Json = {
    "model": "",
    "tools": [],
    "settings": {},
    **dict.fromkeys(("purpose", "reply", "error", "usage")),
}


def _own_calls(step: TraceStep, rows: Sequence[Step]) -> Iterator[tuple[str, str, Any]]:
    """Yields the recorded calls of the step's node, but not those of its tools' nodes."""
    if step.path:
        return
    tools: set[str] = set()
    for row in rows:
        for _, kind, name, value in row.outcome.calls:
            is_own = name.partition("/")[0] == step.node.partition("/")[0]
            if kind == "replies" and is_own and isinstance(value, dict):
                calls = value.get("tools", [value])
                tools = {call["tool"] for call in calls if "tool" in call}
            if name in tools if kind == "toolResults" else is_own:
                yield kind, name, value


def _requests_in_calls(step: TraceStep, rows: Sequence[Step]) -> list[_Json]:
    """Returns the prompts that an earlier release has stored among a step's calls."""
    requests: list[_Json] = []
    for kind, _, value in _own_calls(step, rows):
        if kind == "prompts":
            requests.append(_NO_REQUEST | value)
        elif kind == "replies" and requests:
            requests[-1]["reply"] = value
    return requests


def _exchanges(
    step: TraceStep, rows: Sequence[Step], has_requests: bool
) -> Iterator[_Json]:
    """Yields what tools and people have answered, and replies that have no request."""
    replies = 0
    has_attempts = any(
        child.kind == "attempt" and child.path for child in step.children
    )
    for kind, name, value in () if has_attempts else _own_calls(step, rows):
        is_result = isinstance(value, dict) and value.keys() & {"returns", "raises"}
        if kind == "replies":
            replies += 1
        if kind == "answers":
            yield {"title": "Answer", "value": value, "after": replies}
        elif kind == "toolResults" and "returns" in value:
            yield {"title": f"Tool {name}", "value": value["returns"], "after": replies}
        elif kind == "replies" and not (has_requests or is_result):
            yield {"title": "Reply", "value": value, "after": 0}
