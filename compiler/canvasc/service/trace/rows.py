"""Reduces a journal's rows to what a list of steps needs, so a long run fits in memory."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...bsp import notes
from ...bsp.journal import Journal, Step
from ...bsp.usage import Usage, total_of

# A body's last step leaves its output under this key: see `shim.workflow.bodies`.
BODY_OUTPUT = "canvasc:output"
_ROWS_AT_ONCE = 500
_PREVIEW_LENGTH = 120


class Digest(NamedTuple):
    """This is what is kept of a visit: see `run.details.visits`."""

    agent: str
    # This is None for a visit that has finished.
    status: str | None
    seconds: float
    # It has none of the usage of `inner`.
    usage: Usage
    preview: str
    # It is true if a request or a tool has failed, or a reply was refused.
    has_faults: bool
    route: str | None
    # For a map's element, these are its position and the beginning of its item.
    element: int | None
    item: str
    inner: Sequence["Digest"]


class Row(NamedTuple):
    number: int
    name: str
    label: str | None
    after: int
    finished_at: float
    seconds: float
    usage: Usage
    route: str | None
    # These are the keys that it has set or unset.
    keys: Sequence[str]
    preview: str
    has_faults: bool
    # This is the name that its model has handed off to.
    handoff: str | None
    # This is None unless the run has stored the row's details.
    digest: Digest | None
    # These are the details of a note about a join, a body or a decision.
    facts: Mapping[str, Any]
    # Without details, its calls still name the models that answered, and its elements.
    models: Sequence[str]
    elements: Sequence[int]


def rows_after(journal: Journal, last: int) -> Iterator[Row]:
    while steps := journal.steps(last, most=_ROWS_AT_ONCE):
        yield from map(_row_of, steps)
        last = steps[-1].number


def preview_of(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    line = " ".join(text[: 2 * _PREVIEW_LENGTH].split())
    is_cut = len(line) > _PREVIEW_LENGTH or len(text) > 2 * _PREVIEW_LENGTH
    return line[:_PREVIEW_LENGTH] + "…" if is_cut else line


def output_in(writes: Mapping[str, Any]) -> Any:
    """Returns a body's output, which is packed with its attachments if it has any."""
    output = writes.get(BODY_OUTPUT)
    is_packed = isinstance(output, dict) and BODY_OUTPUT in output
    return output[BODY_OUTPUT][0] if is_packed else output  # type: ignore[index]


def purposes_of(requests: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """Says why each request was made: as a "brief", "retry", "repair" or for "tools"."""
    purposes: list[str | None] = []
    for before, request in zip([None, *requests], requests, strict=False):
        reply = before.get("reply") if before else None
        if before and "error" in before:
            purposes.append("retry")
        elif request.get("isBrief"):
            purposes.append("brief")
        elif not before or before.get("isBrief"):
            purposes.append(None)
        elif isinstance(reply, dict) and reply.keys() & {"tool", "tools"}:
            purposes.append("tools")
        else:
            purposes.append("repair")
    return purposes


def _row_of(step: Step) -> Row:
    outcome, details = step.outcome, step.outcome.details
    is_plain_note = step.node.startswith((notes.JOINED, notes.BODY, notes.DECIDED))
    facts = {name: details[name] for name in details if is_plain_note}
    if step.node == notes.BODY:
        facts |= {"item": preview_of(facts.get("item")), "writes": (), "kept": ()}
    result = outcome.result
    if BODY_OUTPUT in outcome.writes:
        result = output_in(outcome.writes)
    calls = outcome.calls
    models = (name for _, kind, name, _ in calls if kind == "replies")
    return Row(
        step.number,
        step.node,
        step.label,
        step.after,
        step.finished_at,
        step.seconds,
        outcome.usage,
        outcome.route,
        (*outcome.writes, *outcome.removed),
        _outcome_preview(result, outcome.writes),
        bool(outcome.tolerated) or any(map(_is_failed_call, calls)),
        _handoff_in(outcome.messages),
        _digest_of(details) if details and not is_plain_note else None,
        facts,
        tuple(dict.fromkeys(models)),
        tuple(map(int, calls[0][0][1::2])) if calls else (),
    )


def _outcome_preview(result: Any, writes: Mapping[str, Any]) -> str:
    if result is not None:
        return preview_of(result)
    keys = [key for key in writes if key != BODY_OUTPUT]
    return f"wrote {', '.join(keys)}"[:_PREVIEW_LENGTH] if keys else ""


def _digest_of(visit: Mapping[str, Any]) -> Digest:
    requests = visit.get("requests", ())
    usages = (part["usage"] for part in (visit, *requests) if "usage" in part)
    preview = _outcome_preview(visit.get("result"), visit.get("writes", {}))
    if text := visit.get("error") or "\n".join(visit.get("asked", ())):
        preview = preview_of(text)
    has_faults = visit.get("faults") or visit.get("tolerated")
    return Digest(
        visit.get("agent", ""),
        visit.get("status"),
        visit.get("seconds", 0),
        total_of(Usage(*usage) for usage in usages),
        preview,
        bool(has_faults or {"retry", "repair"} & {*purposes_of(requests)}),
        visit.get("route"),
        visit.get("index"),
        preview_of(visit["item"]) if "item" in visit else "",
        [_digest_of(inner) for inner in visit.get("inner", ())],
    )


def _is_failed_call(call: Sequence[Any]) -> bool:
    _, kind, _, value = call
    is_reply = kind in ("replies", "toolResults") and isinstance(value, dict)
    return is_reply and bool(value.keys() & {"error", "raises"})


def _handoff_in(messages: Sequence[Any]) -> str | None:
    for message in messages:
        own_notes = (message.get("custom_metadata") or {}).get("canvasc", {})
        if target := own_notes.get("handoff"):
            return str(target)
    return None
