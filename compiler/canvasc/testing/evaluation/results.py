"""The result of an evaluation, as plain data from which every report is made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ...bsp.usage import NO_USAGE, Usage


@dataclass(frozen=True)
class Variant:
    """A canvas or a package, with one model."""

    # It is short, and no other variant of the evaluation has it.
    name: str
    # This is the path as the user gave it.
    workflow: str
    # It is None if the workflow runs with its own models.
    model: str | None = None


@dataclass(frozen=True)
class ScoreDefinition:
    name: str
    # This is the expression, the REF or the judge's path, as the user gave it.
    source: str
    kind: Literal["expression", "python", "judge"] = "expression"


@dataclass(frozen=True)
class Score:
    # It is always finite. If the run did not finish, or the score has an error, it is 0
    # or the lowest value that any run has had, if that is lower.
    value: float
    # A judge or a function may say why it gave this value.
    reason: str | None = None
    # This says why the score could not be computed for a run that has finished.
    error: str | None = None


@dataclass(frozen=True)
class Trial:
    """One run of one variant on one row."""

    # It is None if the row was refused, and so never ran.
    run_id: str | None
    output: Any
    # It is None only if the run finished. A run that waits for a person has an error too.
    error: str | None
    # Every score of the evaluation is here, by its name.
    scores: Mapping[str, Score]
    # This is what the run would have used without the cache. Judges are not included.
    usage: Usage = NO_USAGE
    # This is the part of `usage` that was really paid for.
    spent: Usage = NO_USAGE
    # This is how long the run would have taken without the cache, or None if it never ran.
    seconds: float | None = None
    judge_usage: Usage = NO_USAGE
    judge_spent: Usage = NO_USAGE


@dataclass(frozen=True)
class RowResult:
    # This is the row's line in the data file, or its row in the sheet.
    number: int
    # These are all the row's columns, as they are spelt in the file.
    fields: Mapping[str, Any]
    # `trials[v][r]` is repeat `r` of `Evaluation.variants[v]`. None is ever missing.
    trials: Sequence[Sequence[Trial]]


@dataclass(frozen=True)
class Evaluation:
    """An evaluation in which every variant has run on every row."""

    data_file: str
    # The others are compared with the first.
    variants: Sequence[Variant]
    scores: Sequence[ScoreDefinition]
    repeats: int
    row_count: int
    # Each iteration reads the rows from disk, in the file's order, so none need be kept.
    rows: Iterable[RowResult]
    # Each variant's mean of these scores must reach the value, as `--fail-under` asks.
    thresholds: Mapping[str, float] = field(default_factory=dict)
