"""A key or a field is read that cannot be there.

Either nothing writes it and it is close to one that exists, or it is written only where
it can never reach the read, or the value's schema has no such field. If the caller
supplies the key, declare it in `inputs`.
"""

from collections.abc import Iterator

from ..analysis import Analysis
from ..diagnostics import (
    Code,
    Diagnostic,
    Label,
    Spot,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ..flow.graph import Definition
from ..flow.values import inside, kinds_of
from ..flow.verdicts import Verdict
from ..ir.schemas import Record, options_of
from ..syntax.reads import Read
from .rule import Rule, canvas, llm, node


def check(analysis: Analysis) -> Iterator[Diagnostic]:
    for _, read, _, _ in analysis.findings(Verdict.NEVER_WRITTEN):
        if meant := analysis.key_meant_by(read.key):
            near = analysis.written.get(meant)
            yield Diagnostic(
                Code.UNKNOWN_KEY,
                f"nothing writes {code_span(read.key)}",
                read.spot,
                f"did you mean {code_span(meant)}? If not, declare it in `inputs`",
                others=(Label(Spot(near.path), "a similar key"),) if near else (),
            )
    for _, read, _, _ in analysis.findings(Verdict.NEVER_REACHED):
        hint = (
            "move the write before the read. To start with a value, declare it in "
            "`inputs`; to read the last turn's, list it in `persist`"
        )
        if sealed := analysis.sealed_keys.get(read.key):
            hint = f"what is written in {sealed.title} stays there, but for its output"
        yield Diagnostic(
            Code.UNKNOWN_KEY,
            f"{code_span(read.key)} is never set when it is read here",
            read.spot,
            hint,
            others=(Label(Spot(analysis.written[read.key].path), "written only here"),),
        )
    for _, read, _, write in analysis.findings(Verdict.NO_SUCH_FIELD):
        assert write
        yield _missing_field(read, write)
    for one, subflow in analysis.source.subflows.items():
        known = [*subflow.canvas.inputs, *subflow.implicit_inputs, "user_input"]
        for key, value in analysis.contents[one].expressions.items():
            if key not in known:
                message = (
                    f"{code_span(subflow.source.path)} has no input {code_span(key)}"
                )
                hint = did_you_mean(
                    closest(key, known), f"its inputs are {listed(known)}"
                )
                yield Diagnostic(
                    Code.UNKNOWN_KEY, message, Spot(value.path, on_name=True), hint
                )
    for index, key in enumerate(analysis.canvas.settings.persist):
        if key not in analysis.written and key not in analysis.canvas.inputs:
            hint = did_you_mean(analysis.key_meant_by(key), "remove it from `persist`")
            message = f"nothing writes {code_span(key)}"
            yield Diagnostic(Code.UNKNOWN_KEY, message, Spot(("persist", index)), hint)


def _missing_field(read: Read, write: Definition) -> Diagnostic:
    owner, values, fields = read.key, [write.value], list(read.fields)
    while deeper := inside(values, fields[0]):
        name = fields.pop(0)
        owner, values = owner + (f".{name}" if name else "[...]"), deeper
    missing = f"field {code_span(fields[0])}" if fields[0] else "items"
    options = [option for value in values for option in options_of(value.schema)]
    names = [
        n for option in options if isinstance(option, Record) for n in option.properties
    ]
    if names:
        meant = closest(fields[0] or "", names)
        hint = did_you_mean(meant, f"its fields are {listed(names)}")
    elif fields[0] == "length":
        hint = f"write `len({owner})`"
    elif "model" in kinds_of(values) and owner == read.key:
        hint = "it is plain text: give the node that writes it an `outputSchema`"
    else:
        hint = "it is not an object"
    message = f"{code_span(owner)} has no {missing}"
    others = (Label(write.spot, "written here"),) if write.spot.path else ()
    return Diagnostic(Code.UNKNOWN_KEY, message, read.spot, hint, others=others)


RULE = Rule(
    Code.UNKNOWN_KEY,
    __doc__,
    example=canvas(
        node("main", "sequential", "find", "write"),
        llm("find", "Research.", outputKey="research"),
        llm("write", "Write up {reserch}."),
    ),
    fix=("reserch", "research"),
    check=check,
)
