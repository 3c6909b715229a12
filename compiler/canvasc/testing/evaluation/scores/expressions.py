"""Compiles a score that is an expression, with the compiler's parser, checks and emitter.

What a comparison means depends on who has written its text. So a score is checked against
each variant, but compiled once for all of them, and equal results get equal scores. Its
keys are the state's, with `output` and `row` beside them.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import takewhile
from types import SimpleNamespace
from typing import Any

from ....compiler.dataflow.coercion import coerce
from ....compiler.dataflow.operands import STRUCTURED_KINDS, TEXT_KINDS, described
from ....compiler.dataflow.types import Value, field_values, kinds_of
from ....compiler.diagnostics import (
    Code,
    Diagnostic,
    Location,
    Report,
    closest,
    code_span,
    did_you_mean,
    listed,
)
from ....compiler.diagnostics.located import locate
from ....compiler.emit.expressions import python_for
from ....compiler.emit.imports import Imports
from ....compiler.ir.expressions import (
    Constant,
    Expression,
    Key,
    Operation,
    parts_of,
    split_items,
)
from ....compiler.ir.schemas import Record, options_of
from ....compiler.reserved import SHIM_ALIAS
from ....compiler.syntax.conditions import Condition, parse_condition
from ....compiler.syntax.reads import Read
from ....service.reporting import CompileError, Reporter, preview
from ....shim.core.expressions import lookup
from ..results import ScoreDefinition
from .columns import WIDER_FUNCTIONS, Columns
from .result_types import ResultTypes
from .scorer import (
    WHAT_A_SCORE_IS,
    FinishedRun,
    Scored,
    Scorer,
    failed_score,
    may_be_score,
    score_from,
)

_OWN_NAMES = ("output", "row")


def parse_score(score: ScoreDefinition, reporter: Reporter) -> Condition:
    report: Report = []
    condition = parse_condition(score.source, (), report, "value")
    _show(report, score, reporter)
    return condition


def expression_scorer(
    score: ScoreDefinition,
    columns: Columns,
    workflows: Sequence[tuple[str, ResultTypes]],
    reporter: Reporter,
) -> Scorer:
    """`workflows` has each variant's path and types. It raises if the score is faulty."""
    condition, report = parse_score(score, reporter), Report()
    checks = [_Check(condition, columns, *workflow) for workflow in workflows]
    for check in checks:
        report += check.faults()
    _show(report, score, reporter)

    def values_of(key: str) -> list[Value]:
        values = (value for check in checks for value in check.values_of(key))
        return list(dict.fromkeys(values))

    function = _function_for(coerce(condition, values_of).expression)

    async def compute(run: FinishedRun) -> Scored:
        row = columns.for_expression(run.line.row)
        keys = {
            "user_input": run.message,
            **run.state,
            "output": run.output,
            "row": row,
        }
        try:
            result = score_from(function(keys))
        except Exception as error:  # noqa: BLE001 - it is this row's result
            result = failed_score(error)
        return Scored(
            replace(result, reason=result.reason or _state_read(condition, keys))
        )

    return compute


def _state_read(condition: Condition, keys: Mapping[str, Any]) -> str | None:
    """Quotes what the score reads of the state, as reports show only the output and the row."""
    values = {}
    for read in condition.reads:
        if read.key not in _OWN_NAMES and not read.is_indirect:
            path = [read.key, *map(str, takewhile(bool, read.fields))]
            values[".".join(path)] = lookup(keys, *path)
    quotes = (
        f"{name} = {preview(json.dumps(value, ensure_ascii=False, default=str))}"
        for name, value in values.items()
    )
    return "; ".join(quotes) or None


class _Check:
    """Checks a score against one variant."""

    def __init__(
        self, condition: Condition, columns: Columns, workflow: str, types: ResultTypes
    ) -> None:
        self._condition, self._columns = condition, columns
        self._workflow, self._types = workflow, types
        self.typed = coerce(condition, self.values_of)

    def values_of(self, key: str) -> list[Value]:
        if key == "row":
            return [self._columns.row_type]
        return self._types.output if key == "output" else self._types.of_key(key)

    def faults(self) -> Report:
        reads = (read for read in self._condition.reads if not read.is_indirect)
        report = [fault for read in reads if (fault := self._fault_of(read))]
        # The types of an expression that reads something unknown mean little.
        if any(fault.severity == "error" for fault in report):
            return report
        for message, location, hint, code in self.typed.misuses:
            report.append(Diagnostic(code, self._about(message), location, hint))
        assert self._condition.expression
        report += self._hopeless_comparisons(self._condition.expression)
        if not (self.typed.misuses or may_be_score(self.typed.values)):
            report.append(self._not_a_score())
        return report

    def _about(self, message: str) -> str:
        """Names the variant, unless the score reads nothing of it."""
        if all(read.key == "row" for read in self._condition.reads):
            return message
        return f"in {self._workflow}, {message}"

    def _fault_of(self, read: Read) -> Diagnostic | None:
        if read.key not in (*_OWN_NAMES, *self._types.keys):
            return self._unknown_key(read)
        assert read.location.span
        written = self._condition.text[slice(*read.location.span)]
        if read.key in _OWN_NAMES and not written.lstrip("( ").startswith(read.key):
            message = f"in a score, `{read.key}` is not a key of the state"
            hint = f"write `{read.key}`. A Python score can read a key of that name"
            return Diagnostic(Code.UNKNOWN_KEY, message, read.location, hint)
        owner, values = read.key, self.values_of(read.key)
        for name in read.fields:
            if not field_values(values, name):
                return self._missing_field(read, owner, values, name)
            owner += f".{name}" if name else "[...]"
            values = field_values(values, name)
        return None

    def _unknown_key(self, read: Read) -> Diagnostic | None:
        known = [*_OWN_NAMES, *self._types.keys]
        meant = closest(read.key, known)
        hint = did_you_mean(meant, f"a score can read {listed(known)}")
        if column := closest(read.key, self._columns.names):
            hint = f"for the column, write {code_span(_spelling_of(column))}"
        message = f"{self._workflow} has no key {code_span(read.key)}"
        fault = Diagnostic(Code.UNKNOWN_KEY, message, read.location, hint)
        if not read.optional and (self._types.has_all_keys or meant or column):
            return fault
        message = f"{self._workflow} is not known to set {code_span(read.key)}"
        return fault._replace(message=message, severity="warning")

    def _missing_field(
        self, read: Read, owner: str, values: list[Value], name: str | None
    ) -> Diagnostic:
        options = (option for value in values for option in options_of(value.schema))
        records = (option for option in options if isinstance(option, Record))
        names = list(dict.fromkeys(n for record in records for n in record.properties))
        meant = closest(name or "", names)
        if owner == "row":
            message = f"the data has no column {code_span(name or '')}"
            hint = f"its columns are {listed(names)}"
            hint = did_you_mean(meant and _spelling_of(meant), hint)
            return Diagnostic(Code.UNKNOWN_KEY, message, read.location, hint)
        missing = f"field {code_span(name)}" if name else "items"
        message = f"{code_span(owner)} has no {missing}"
        kinds = kinds_of(values) - {"null"}
        hint = f"it is {described(kinds)}"
        if names:
            hint = did_you_mean(meant, f"its fields are {listed(names)}")
        elif kinds & TEXT_KINDS:
            hint += f". If that is JSON, write `from_json({owner})`"
        return Diagnostic(Code.UNKNOWN_KEY, self._about(message), read.location, hint)

    def _hopeless_comparisons(self, expression: Expression) -> Iterator[Diagnostic]:
        """Finds an object that is compared with a cell, which would score 0 on every row."""
        for part in parts_of(expression):
            yield from self._hopeless_comparisons(part)
        match expression:
            case Operation("==" | "!=", (left, right)):
                for whole, other in ((left, right), (right, left)):
                    kinds, others = self._kinds_of(whole), self._kinds_of(other)
                    is_scalar = others and not others & {"any", *STRUCTURED_KINDS}
                    if kinds and kinds <= STRUCTURED_KINDS and is_scalar:
                        text = code_span(self._condition.text[slice(*whole.span)])
                        message = f"{text} is {described(kinds)}, so it never equals {described(others)}"
                        yield Diagnostic(
                            Code.INVALID_CONDITION,
                            self._about(message),
                            Location((), whole.span),
                            "name one of its fields, or read the other side with `from_json`",
                        )

    def _kinds_of(self, expression: Expression) -> set[str]:
        """Returns the types of a key or of a part of one, and none for anything else."""
        start, indexes = split_items(expression)
        if not (
            isinstance(start, Key) and all(isinstance(i, Constant) for i in indexes)
        ):
            return set()
        part = self._condition._replace(expression=expression)
        return kinds_of(coerce(part, self.values_of).values) - {"null"}

    def _not_a_score(self) -> Diagnostic:
        kinds = kinds_of(self.typed.values) - {"null"}
        hint = WHAT_A_SCORE_IS
        if kinds & TEXT_KINDS:
            hint = "compare it, as in `output == row.expected`, or read it with `float(...)`"
        message = self._about(f"this score can only be {described(kinds)}")
        whole = Location((), (0, len(self._condition.text)))
        return Diagnostic(Code.INVALID_CONDITION, message, whole, hint)


def _spelling_of(column: str) -> str:
    return f"row.{column}" if column.isidentifier() else f"row[{column!r}]"


def _show(report: Report, score: ScoreDefinition, reporter: Reporter) -> None:
    """Shows the diagnostics under the score's text, and raises if any is an error."""
    place = f"--score {score.name}"
    in_text = [d._replace(location=Location(None, d.location.span)) for d in report]
    found = locate(in_text, score.source, place)
    reporter.diagnostics(found, place)
    for fault in found:
        if fault.severity == "error":
            raise CompileError(f"{place}: {fault.message}", found, place)


def _function_for(expression: Expression) -> Callable[[Mapping[str, Any]], Any]:
    imports = Imports()
    code = f"lambda state: {python_for(expression, imports)}"
    shim = {
        name: getattr(import_module(f"canvasc.shim.{module}"), name)
        for name, module in imports.shim_names.items()
    }
    shim |= WIDER_FUNCTIONS
    # This is the emitter's code, in which the user's text is only ever a literal.
    function: Callable[..., Any] = eval(code, {SHIM_ALIAS: SimpleNamespace(**shim)})
    return function
