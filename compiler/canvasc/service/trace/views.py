"""Puts together what the studio shows of a run at once: its board and a page of steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .board import Board, costs_json, file_of, subflow_around
from .building import Trace
from .details import row_json
from .steps import TraceStep

PAGE_SIZE = 100


@dataclass(frozen=True)
class View:
    """A view is what the user has chosen to see."""

    # This is the id of the element or the subflow that the board has gone into.
    scope: str | None = None
    # The list has only the steps of this node of the board, or only those that failed.
    node: str | None = None
    only_failures: bool = False
    # The user has gone to the step with this id, or else to this place in the list.
    step: str | None = None
    place: int | None = None
    page: int = 0


def view_json(
    trace: Trace, view: View, text_of: Callable[[str], str]
) -> dict[str, Any]:
    """`text_of` gives the text of a canvas by its file, as the page is to draw it."""
    scope = trace.by_id.get(view.scope or "", trace.root)
    listed = _listed(trace, scope, view)
    current = trace.by_id.get(view.step or "")
    if not current and view.place is not None and listed:
        current = listed[max(min(view.place, len(listed) - 1), 0)]
    place = listed.index(current) if current in listed else None
    page = view.page if place is None else place // PAGE_SIZE
    page = max(min(page, (len(listed) - 1) // PAGE_SIZE), 0)
    file = file_of(scope)
    text = text_of(file)
    path = [step for step in scope.with_ancestors() if step.can_enter]
    return {
        "status": trace.status,
        "isOwnOutline": trace.outline.is_own,
        "path": [row_json(step) for step in reversed(path)],
        "subflow": {"file": file, "text": text} if file else None,
        "board": Board(trace, scope, None if view.node else current).to_json(text),
        "costs": costs_json(trace, scope),
        "count": len(listed),
        "failures": sum(map(_is_cause, _inside(trace, scope))),
        "page": page,
        "pageSize": PAGE_SIZE,
        "steps": [row_json(s) for s in listed[page * PAGE_SIZE :][:PAGE_SIZE]],
        "current": current and _current_json(current, scope, place),
    }


def _inside(trace: Trace, scope: TraceStep) -> list[TraceStep]:
    return trace.steps[scope.position + 1 : scope.end]


def _is_cause(step: TraceStep) -> bool:
    """One failure fails the subflows, elements and maps around it too, and counts once."""
    inside = (child.status for child in step.children)
    return step.status == "failed" and "failed" not in inside


def _listed(trace: Trace, scope: TraceStep, view: View) -> list[TraceStep]:
    steps = _inside(trace, scope)
    if view.node is not None:
        steps = _steps_of_node(trace, scope, view.node)
    if view.only_failures:
        steps = list(filter(_is_cause, steps))
    return steps


def _steps_of_node(trace: Trace, scope: TraceStep, node: str) -> list[TraceStep]:
    """A map's steps come with its elements, and any other container's with its members."""
    by_node = Board(trace, scope, None).steps
    fields = trace.outline.node(file_of(scope), node)
    nodes = (
        [node] if fields.get("type") == "map" else [node, *fields.get("members", ())]
    )
    steps = {step for each in nodes for step in by_node.get(each, ())}
    for step in list(steps):
        steps.update(c for c in step.children if c.kind in ("element", "attempt"))
    return sorted(steps, key=lambda step: step.position)


def _current_json(
    current: TraceStep, scope: TraceStep, place: int | None
) -> dict[str, Any]:
    """Says which card stands for the step, and which scope has the step's own card."""
    board = subflow_around(scope)
    outward = list(current.with_ancestors())
    drawn = next((s for s in outward if subflow_around(s.parent or s) is board), None)
    home = next((step for step in outward[1:] if step.can_enter), None)
    return {
        "id": current.id,
        "status": current.status,
        "place": place,
        "node": drawn and drawn.node,
        "scope": home and home.id,
        "children": [row_json(child) for child in current.children[:PAGE_SIZE]],
        "childCount": len(current.children),
    }
