"""Works out the state that a step was given, from the writes of the steps before it.

"Before" follows the run's lanes, so a step is not shown what a parallel branch has written.
"""

from collections.abc import Mapping
from typing import Any

from ...bsp.edits import INSIDE
from ...bsp.journal import Journal
from ...bsp.replay import EDITED, is_finished_name
from ...shim.core.state import State
from .building import Trace
from .rows import BODY_OUTPUT
from .steps import Body, TraceStep

_Json = dict[str, Any]


def state_before(trace: Trace, journal: Journal, step: TraceStep) -> _Json | None:
    """Returns None if the run has not stored enough to tell."""
    if not step.body or trace.runtime == "adk":
        return None
    if trace.has_notes:
        state = _state_at(trace, journal, step.body, step.after)
    elif step.parent is trace.root and not _is_inner(trace, step):
        # The steps are taken in the order in which they finished.
        state = dict(journal.start()["state"])
        _apply_rows(trace, journal, state, _outer_rows_before(trace, step))
    else:
        return None
    if step.path:
        _apply_visits(state, journal.step(step.rows[0]).outcome.details, step)
    return {key: value for key, value in State(state).items() if key != BODY_OUTPUT}


def is_exact(trace: Trace) -> bool:
    """Says whether the run's states are sure to have nothing of a parallel branch's."""
    return trace.has_notes or (trace.runtime == "bsp" and _is_one_lane(trace))


def _is_one_lane(trace: Trace) -> bool:
    afters = [row.after for row in trace.rows.values() if is_finished_name(row.name)]
    return len(set(afters)) == len(afters)


def _state_at(trace: Trace, journal: Journal, body: Body, after: int) -> _Json:
    if body.owner and body.owner.body:
        outer = _state_at(trace, journal, body.owner.body, body.owner.after)
        given = journal.step(body.row).outcome.details
        state = {key: outer[key] for key in given["kept"] if key in outer}
        state |= given["writes"]
    else:
        state = dict(journal.start()["state"])
    _apply_rows(trace, journal, state, _rows_before(trace, after))
    return state


def _rows_before(trace: Trace, after: int) -> list[int]:
    """Returns the rows of the steps and edits that lead here, in their order."""
    ordered: list[int] = []
    stack, opened, done = [after], set(), set()
    while stack:
        current = stack[-1]
        if current not in opened:
            opened.add(current)
            row = trace.rows.get(current)
            stack += [row.after] if row else trace.joins.get(current, ())
        elif stack.pop() not in done:
            done.add(current)
            ordered.append(current)
    # An edit comes right after the latest step that leads to it.
    places, latest = [], 0
    for current in ordered:
        if current in trace.rows:
            latest = max(latest, current)
            places.append((current, 0, current))
        place = current if current in trace.rows else latest
        edits = trace.edits.get(current, ())
        places += ((place, 1, n) for n in edits if not _is_for_inside(trace, n))
    return [number for *_, number in sorted(places)]


def _is_for_inside(trace: Trace, edit: int) -> bool:
    return trace.rows[edit].name.startswith(EDITED + INSIDE)


def _is_inner(trace: Trace, step: TraceStep) -> bool:
    return bool(step.file or step.places)


def _outer_rows_before(trace: Trace, step: TraceStep) -> list[int]:
    inner = {n for s in trace.steps if s.depth or _is_inner(trace, s) for n in s.rows}
    return [
        row.number
        for row in trace.rows.values()
        if row.number < step.rows[-1] and row.number not in inner
        if is_finished_name(row.name)
    ]


def _apply_rows(trace: Trace, journal: Journal, state: _Json, rows: list[int]) -> None:
    """Reads only the last row that has written each key."""
    writers = {key: number for number in rows for key in trace.rows[number].keys}
    outcomes = {n: journal.step(n).outcome for n in sorted(set(writers.values()))}
    for key, number in writers.items():
        if key in outcomes[number].writes:
            state[key] = outcomes[number].writes[key]
        else:
            state.pop(key, None)


def _apply_visits(state: _Json, details: Mapping[str, Any], step: TraceStep) -> None:
    """Each visit in a step has how its state differs from that of the visit before it."""
    own = visit_at(details, step)
    visits = [details]
    for visit in visits:
        visits += visit.get("inner", ())
    # An element has the state with which its first node begins.
    last = own.get("order") or next((v["order"] for v in own.get("inner", ())), 0)
    for visit in sorted(visits, key=lambda visit: visit.get("order", 0)):
        if visit.get("order", 0) <= last and (given := visit.get("given")):
            state |= given.get("writes", {})
            for key in given.get("removed", ()):
                state.pop(key, None)


def visit_at(details: Mapping[str, Any], step: TraceStep) -> Mapping[str, Any]:
    """Returns a step's own visit, among the details of one of its rows."""
    for place in step.path:
        details = details["inner"][place]
    inner = details.get("inner", ())
    is_one_attempt = len(inner) == 1 and inner[0]["agent"] == step.agent
    if is_one_attempt and not step.path:
        return {**inner[0], **details}
    return details
