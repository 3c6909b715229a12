"""A key or a field is read that can never be set there.

Either nothing writes it and it looks like a typo of one that exists, or no write of it
can reach the read, or the value's schema has no such field. If the caller supplies the
key, declare it in `inputs`. One diagnostic marks all the reads of its key.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..analysis import Analysis
from ..dataflow.fields import MESSAGE_KEYS
from ..dataflow.reaching_definitions import Definition
from ..dataflow.read_status import Finding, ReadStatus
from ..dataflow.types import Value, field_values, kinds_of
from ..diagnostics import (
    Code,
    Diagnostic,
    Label,
    Location,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..ir.schemas import Record, options_of
from ..syntax.reads import Read
from .rule import Rule, make_canvas, make_llm, make_node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    """Reports each key or field once, and marks all its reads."""
    persisted_at: dict[str, list[Location]] = defaultdict(list)
    for index, key in enumerate(analysis.canvas.settings.persist):
        persisted_at[key].append(Location(("persist", index)))
    for first, *others in _grouped_findings(analysis, ReadStatus.NEVER_WRITTEN):
        if diagnostic := _misspelt(first.read, analysis):
            persisted = persisted_at.pop(first.read.key, [])
            yield diagnostic._replace(repeats=(*_locations(others), *persisted))
    for first, *others in _grouped_findings(analysis, ReadStatus.NEVER_REACHED):
        yield _never_reached(first.read, analysis)._replace(repeats=_locations(others))
    for first, *others in _grouped_findings(analysis, ReadStatus.NO_SUCH_FIELD):
        assert first.definition
        diagnostic = _missing_field(first.read, first.definition)
        yield diagnostic._replace(repeats=_locations(others))
    yield from _check_subflow_inputs(analysis)
    yield from _check_persisted_keys(persisted_at, analysis)


def _grouped_findings(
    analysis: Analysis, status: ReadStatus
) -> Iterable[list[Finding]]:
    """Groups the reads with this status by the key or the field that is missing."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in analysis.findings(status):
        read, write = finding.read, finding.definition
        groups[_first_missing(read, write) if write else read.key].append(finding)
    return groups.values()


def _locations(findings: list[Finding]) -> tuple[Location, ...]:
    return tuple(finding.read.location for finding in findings)


def _misspelt(read: Read, analysis: Analysis) -> Diagnostic | None:
    """Returns an error if the key looks like a typo. Otherwise it is an implicit input."""
    if not (suggestion := analysis.key_meant_by(read.key)):
        return None
    similar = analysis.written.get(suggestion)
    return Diagnostic(
        Code.UNKNOWN_KEY,
        f"nothing writes {code_span(read.key)}",
        read.location,
        f"did you mean {code_span(suggestion)}? If not, declare it in `inputs`",
        related=(Label(Location(similar.path), "a similar key"),) if similar else (),
    )


def _never_reached(read: Read, analysis: Analysis) -> Diagnostic:
    hint = (
        "move the write before the read. To start with a value, declare it in "
        "`inputs`; to read the last turn's, list it in `persist`"
    )
    if scope := analysis.isolated_keys.get(read.key):
        hint = f"keys written in {scope.title} are local to it: read its output instead"
    return Diagnostic(
        Code.UNKNOWN_KEY,
        f"{code_span(read.key)} is never set when it is read here",
        read.location,
        hint,
        related=(
            Label(Location(analysis.written[read.key].path), "written only here"),
        ),
    )


def _check_subflow_inputs(analysis: Analysis) -> Iterator[Diagnostic]:
    for node, subflow in analysis.source.subflows.items():
        known = [*subflow.canvas.inputs, *subflow.implicit_inputs, *MESSAGE_KEYS]
        for key, value in analysis.fields[node].parsed.get("inputs", {}).items():
            if key not in known:
                message = (
                    f"{code_span(subflow.source.path)} has no input {code_span(key)}"
                )
                hint = did_you_mean(
                    closest(key, known), f"its inputs are {listed(known)}"
                )
                yield Diagnostic(
                    Code.UNKNOWN_KEY, message, Location(value.path, on_name=True), hint
                )


def _check_persisted_keys(
    persisted_at: dict[str, list[Location]], analysis: Analysis
) -> Iterator[Diagnostic]:
    for key, (location, *others) in persisted_at.items():
        if key not in analysis.written and key not in analysis.canvas.inputs:
            hint = did_you_mean(analysis.key_meant_by(key), "remove it from `persist`")
            message = f"nothing writes {code_span(key)}"
            yield Diagnostic(
                Code.UNKNOWN_KEY, message, location, hint, repeats=(*others,)
            )


def _first_missing(
    read: Read, write: Definition
) -> tuple[str, tuple[Value, ...], str | None]:
    """Returns the part of the read that exists, its values, and the missing field."""
    owner, values, fields = read.key, [write.value], list(read.fields)
    while deeper := field_values(values, fields[0]):
        name = fields.pop(0)
        owner, values = owner + (f".{name}" if name else "[...]"), deeper
    return owner, tuple(values), fields[0]


def _missing_field(read: Read, write: Definition) -> Diagnostic:
    owner, values, field = _first_missing(read, write)
    missing = f"field {code_span(field)}" if field else "items"
    options = [option for value in values for option in options_of(value.schema)]
    names = [
        n for option in options if isinstance(option, Record) for n in option.properties
    ]
    if names:
        suggestion = closest(field or "", names)
        hint = did_you_mean(suggestion, f"its fields are {listed(names)}")
    elif field == "length":
        hint = f"write `len({owner})`"
    elif "model" in kinds_of(values) and owner == read.key:
        hint = "it is plain text: give the node that writes it an `outputSchema`"
    else:
        hint = "it is not an object"
    message = f"{code_span(owner)} has no {missing}"
    others = (Label(write.location, "written here"),) if write.location.path else ()
    return Diagnostic(Code.UNKNOWN_KEY, message, read.location, hint, related=others)


RULE = Rule(
    Code.UNKNOWN_KEY,
    __doc__,
    example=make_canvas(
        make_node("main", "sequential", "find", "write"),
        make_llm("find", "Research.", outputKey="research"),
        make_llm("write", "Write up {reserch}."),
    ),
    fix=("reserch", "research"),
    check=check,
)
