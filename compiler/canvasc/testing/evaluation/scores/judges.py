"""Runs a score that is a workflow of its own, such as a model that grades an answer.

Its message is the variant's output. Each input that it declares is filled by its name.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....compiler.dataflow.operands import TEXT_KINDS, described
from ....compiler.dataflow.types import kinds_of
from ....compiler.diagnostics import closest, code_span, did_you_mean, listed
from ....errors import CannotRun
from ....service.batch.line_runs import digest_of
from ....service.batch.rows import Request
from ....service.batch.spool import Line
from ....service.batch.tables import cells
from ....service.batch.tables.results import folded
from ....shim.core.state import as_text
from ..options import EvaluationOptions
from ..results import Score, ScoreDefinition
from ..workflows import Workflow, Workflows
from .columns import Columns
from .result_types import result_types_of
from .scorer import WHAT_A_SCORE_IS, FinishedRun, Scored, may_be_score, score_from

_OWN_INPUTS = ("output", "message", "row")


def load_judge(
    score: ScoreDefinition, options: EvaluationOptions, workflows: Workflows
) -> Workflow:
    """The judge keeps its own models, and a script of replies is not for it."""
    if not Path(score.source).exists():
        message = f"--score {score.name}: there is no file {code_span(score.source)}"
        raise CannotRun(message, "a judge's path is from the current folder")
    run_options = options.to_run(Path(score.source))._replace(replies=None)
    judge = workflows.load(run_options, f"judge {score.name}")
    values = result_types_of(judge.prepared).output
    kinds = kinds_of(values) - {"null"}
    if may_be_score(values):
        return judge
    if not kinds & TEXT_KINDS:
        what = "an object with no `score`" if "object" in kinds else described(kinds)
        message = f"--score {score.name}: the output of {score.source} is {what}"
        raise CannotRun(message, WHAT_A_SCORE_IS)
    workflows.reporter.warning(
        score.source,
        "this judge's output is text, which counts only if it is just a number, yes or "
        "no. Give its model an `outputSchema` with `score` and `reason`",
    )
    return judge


class Judge:
    """It is called with a finished run, as any scorer is."""

    def __init__(
        self,
        score: ScoreDefinition,
        workflow: Workflow,
        columns: Columns,
        lines: Iterable[Line],
    ) -> None:
        """It raises CannotRun if the rows cannot fill the judge's inputs."""
        self._score, self._workflow = score, workflow
        self._declared = workflow.prepared.package.declared
        # This has the column for each input that one fills.
        self._columns = dict(self._find_columns(columns))
        self._notations = columns.notations
        for line in lines:
            if isinstance(line.request, Request):
                self._check(line)

    async def __call__(self, run: FinishedRun) -> Scored | None:
        own = {"output": run.output, "message": run.message, "row": run.line.row}
        inputs = self._inputs_from(run.line)
        for key in _OWN_INPUTS:
            if key in self._declared:
                inputs[key] = self._as_declared(key, own[key])
        request = Request(as_text(run.output), inputs)
        line_key = f"{run.line.key} {run.variant} {digest_of(request)}"
        line = run.line._replace(key=line_key, request=request)
        judged = await self._workflow.run(line, run.repeat)
        if judged is None:
            return None
        score = score_from(judged.result.summary.output)
        if judged.error is not None:
            score = Score(0.0, error=f"the judge has not finished: {judged.error}")
        if not judged.uncached:
            return Scored(score)
        return Scored(score, judged.uncached.usage, judged.uncached.spent)

    def _find_columns(self, columns: Columns) -> Iterable[tuple[str, str]]:
        """As for a variant's inputs, letter case and the marks between words do not count."""
        by_folded_name = {folded(name): name for name in columns.names}
        for key, declared in self._declared.items():
            if key in _OWN_INPUTS:
                continue
            column = key if key in columns.names else by_folded_name.get(folded(key))
            if column:
                yield key, column
            elif declared.required and key not in self._workflow.prepared.inputs:
                known = [*_OWN_INPUTS, *columns.names]
                hint = f"a judge can be given {listed(known)}, and any `--input`"
                raise CannotRun(
                    f"--score {self._score.name}: nothing fills the input "
                    f"{code_span(key)} of {self._score.source}",
                    did_you_mean(closest(key, known), hint),
                )

    def _check(self, line: Line) -> None:
        prepared = self._workflow.prepared
        try:
            inputs = prepared.inputs | self._inputs_from(line)
            keys = (k for k in self._columns if k not in prepared.package.file_inputs)
            faults = (self._declared[key].fault_in(inputs, key) for key in keys)
            fault = "; ".join(filter(None, faults))
        except cells.BadCell as bad_cell:
            fault = str(bad_cell)
        if fault:
            raise CannotRun(
                f"--score {self._score.name}: {self._score.source} cannot judge "
                f"line {line.number}: {fault}",
                "mend the row, or give the judge's input a default",
            )

    def _inputs_from(self, line: Line) -> dict[str, Any]:
        inputs = {}
        for key, column in self._columns.items():
            cell, declared = line.row.get(column), self._declared[key]
            if not isinstance(cell, str):
                if cell is not None:
                    inputs[key] = self._as_declared(key, cell)
            elif self._workflow.prepared.package.file_inputs.get(key) == "files":
                inputs[key] = cells.paths_in(cell)
            elif cell.strip():
                notation = self._notations[column]
                inputs[key] = cells.value_of_lone_cell(cell, declared, notation)
            elif declared.required and key not in self._workflow.prepared.inputs:
                inputs[key] = cell
        return inputs

    def _as_declared(self, key: str, value: Any) -> Any:
        declared = self._declared[key]
        if isinstance(value, str):
            return declared.from_text(value)
        return as_text(value) if declared.type == "string" else value
