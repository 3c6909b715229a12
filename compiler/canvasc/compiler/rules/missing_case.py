"""A switch has no branch for a value that it can be given, and no default.

The run would fail there. The values are known for an `enum`, a boolean, a `human`
node's `choices`, and whatever `set` writes or copies from those. Null is one of them if
the field is nullable or not `required`, or if the key may be unset. A value that an
earlier branch has ruled out needs no case. A switch with an `errorKey`, or inside a
container with one, needs no cases at all. If only null has no branch, or if a router
may have ruled the value out, this is a warning.
"""

import json
from collections.abc import Iterable, Iterator

from ..analysis import Analysis
from ..cfg.regions import Choice, Group, Region
from ..dataflow.known_values import Known, KnownValues, variable_in
from ..dataflow.reaching_definitions import Point
from ..dataflow.types import kinds_of
from ..diagnostics import Code, Diagnostic, Label, Location, code_span, listed
from ..syntax.conditions import Condition
from .rule import Rule, make_canvas, make_edge, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    if not (flow := analysis.flow):
        return
    quick, exact = (
        KnownValues(flow.graph, analysis.fields, analysis.canvas.inputs, path_sensitive)
        for path_sensitive in (False, True)
    )
    choices = [region for region in analysis.regions if isinstance(region, Choice)]
    has_router = any(choice.branching.form == "router" for choice in choices)
    caught = _regions_with_caught_failures(analysis.regions)
    for choice in choices:
        if choice in caught or not _fails_without_a_case(choice):
            continue
        subject = choice.branching.subject
        assert subject
        point = flow.points.get((choice, subject.path))
        # The exact analysis is slow, so it only confirms what the quick one finds.
        if not point or not _unhandled_values(choice, point, quick, analysis):
            continue
        if missing := _unhandled_values(choice, point, exact, analysis):
            is_certain = list(missing) != [None] and not has_router
            yield _diagnostic(choice, subject, missing, is_certain)


def _regions_with_caught_failures(regions: Iterable[Region]) -> set[Region]:
    """Returns the regions that are inside a container with an `errorKey`."""
    inside: set[Region] = set()
    pending = [
        region
        for region in regions
        if isinstance(region, Group) and region.node and region.node.config.error_key
    ]
    while pending:
        for child in getattr(pending.pop(), "children", ()):
            if child not in inside:
                inside.add(child)
                pending.append(child)
    return inside


def _fails_without_a_case(choice: Choice) -> bool:
    branching = choice.branching
    if branching.form != "switch" or branching.refused or choice.node.config.error_key:
        return False
    return bool(branching.branches) and all(
        branch.label for branch in branching.branches
    )


def _unhandled_values(
    choice: Choice, point: Point, values: KnownValues, analysis: Analysis
) -> Known:
    """Returns the values that reach the switch and match no case, with their writes."""
    if not (subject := point.condition and point.condition.expression):
        return {}
    known = values.of(subject, point)
    kinds = kinds_of(analysis.typed_conditions[point].values)
    is_test = kinds - {"null"} == {"boolean"}
    if is_test and not known and not variable_in(subject):
        known = {True: None, False: None}
    as_case = choice.branching.as_case
    cases = {
        as_case(branch.label.name)
        for branch in choice.branching.branches
        if branch.label
    }
    return {
        value: write for value, write in known.items() if as_case(value) not in cases
    }


def _diagnostic(
    choice: Choice, subject: Condition, missing: Known, is_certain: bool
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
        severity="error" if is_certain else "warning",
    )


_MOOD = {"properties": {"mood": {"enum": ["glad", "sad"]}}, "required": ["mood"]}
_GLAD = '"label": "glad"}'

RULE = Rule(
    Code.MISSING_CASE,
    __doc__,
    example=make_canvas(
        make_llm("rate", "Rate it.", outputKey="rating", outputSchema=_MOOD),
        make_node("route", "condition", switch="rating.mood"),
        make_llm("reply", "Be brief."),
        edges=[make_edge("rate", "route"), make_edge("route", "reply", label="glad")],
    ),
    fix=(_GLAD, _GLAD + ',\n  {"source": "route", "target": "reply", "label": "sad"}'),
    check=check,
    severity="error or warning",
)
