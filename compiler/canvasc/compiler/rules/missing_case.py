"""A switch has no branch for a value that it can be given, and no default.

The run would fail there. The values are known for an `enum`, a boolean, a `human` node's
`choices`, and whatever `set` writes or copies from those. Null is one of them if the field
is nullable or not `required`, or if the key may be unset. A value that an earlier branch
has ruled out needs no case, and a switch with an `errorKey`, or inside a container with one, needs none at all. If null
alone has no branch, or if a router may have ruled the value out, this is a warning.
"""

import json
from collections.abc import Iterable, Iterator

from ...shim.core.loose import as_case
from ..analysis import Analysis
from ..cfg.regions import Choice, Group, Region
from ..dataflow.known_values import Known, KnownValues, variable_in
from ..dataflow.reaching_definitions import Point
from ..dataflow.types import kinds_of
from ..diagnostics import Code, Diagnostic, Label, Location, code_span, listed
from ..syntax.conditions import Condition
from .rule import Rule, canvas, edge, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (flow := analysis.flow):
        return
    quick, exact = (
        KnownValues(flow.graph, analysis.fields, analysis.canvas.inputs, path_sensitive)
        for path_sensitive in (False, True)
    )
    choices = [place for place in analysis.regions if isinstance(place, Choice)]
    has_router = any(choice.branching.form == "router" for choice in choices)
    caught = _inside_an_error_key(analysis.regions)
    for place in choices:
        if place in caught or not _fails_without_a_case(place):
            continue
        subject = place.branching.subject
        assert subject
        if not (point := flow.points.get((place, subject.path))):
            continue
        if _missing(place, point, quick, analysis) and (
            missing := _missing(place, point, exact, analysis)
        ):
            yield _fault(
                place, subject, missing, list(missing) != [None] and not has_router
            )


def _inside_an_error_key(places: Iterable[Region]) -> set[Region]:
    inside: set[Region] = set()
    waiting = [
        p for p in places if isinstance(p, Group) and p.node and p.node.config.error_key
    ]
    while waiting:
        for child in getattr(waiting.pop(), "children", ()):
            if child not in inside:
                inside.add(child)
                waiting.append(child)
    return inside


def _fails_without_a_case(choice: Choice) -> bool:
    branching = choice.branching
    if branching.form != "switch" or branching.refused or choice.node.config.error_key:
        return False
    return bool(branching.branches) and all(one.label for one in branching.branches)


def _missing(
    choice: Choice, point: Point, values: KnownValues, analysis: Analysis
) -> Known:
    if not (subject := point.condition and point.condition.expression):
        return {}
    known = values.of(subject, point)
    is_test = kinds_of(analysis.typed_conditions[point].values) - {"null"} == {
        "boolean"
    }
    if is_test and not known and not variable_in(subject):
        known = {True: None, False: None}
    cases = {as_case(one.label.name) for one in choice.branching.branches if one.label}
    return {
        value: write for value, write in known.items() if as_case(value) not in cases
    }


def _fault(
    choice: Choice, subject: Condition, missing: Known, is_sure: bool
) -> Diagnostic:
    names = (v if v and isinstance(v, str) else json.dumps(v) for v in missing)
    hint = "add an edge for each such case, or one labelled `default`"
    if None in missing:
        hint += ". A field that is `required` and not nullable is never null"
    write = next(filter(None, missing.values()), None)
    return Diagnostic(
        Code.MISSING_CASE,
        f"{choice.node.title} has no branch for when {code_span(subject.text)} is "
        f"{listed(names, 'or')}",
        Location(subject.path),
        hint,
        related=(Label(write.location, "written here"),) if write else (),
        severity="error" if is_sure else "warning",
    )


_MOOD = {"properties": {"mood": {"enum": ["glad", "sad"]}}, "required": ["mood"]}
_GLAD = '"label": "glad"}'

RULE = Rule(
    Code.MISSING_CASE,
    __doc__,
    example=canvas(
        llm("rate", "Rate it.", outputKey="rating", outputSchema=_MOOD),
        node("route", "condition", switch="rating.mood"),
        llm("reply", "Be brief."),
        edges=[edge("rate", "route"), edge("route", "reply", label="glad")],
    ),
    fix=(_GLAD, _GLAD + ',\n  {"source": "route", "target": "reply", "label": "sad"}'),
    check=check,
    severity="error or warning",
)
