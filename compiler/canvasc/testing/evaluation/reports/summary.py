"""Adds up an evaluation's runs, and compares each variant with the first.

The row is the unit: a row's repeats are averaged first, and never count as more rows. The rows
are read once, and only a few numbers of each are kept.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from statistics import fmean
from typing import Literal, get_args

from ....bsp.usage import NO_USAGE, Usage, total_of
from ..results import Evaluation, Trial, Variant
from .intervals import Difference, change, paired_difference

# A row is mixed if it has gained in one score and lost in another. A failed run is a loss.
Direction = Literal["better", "worse", "mixed", "same"]


@dataclass
class Problems:
    """Counts the runs that have failed, or those for which a score could not be computed."""

    count: int = 0
    # This is the first one, with the number of its row.
    example: tuple[int, str] | None = None
    # This is the lowest score that they were given.
    penalty: float = 0

    def add(self, row_number: int, message: str, penalty: float) -> None:
        self.count += 1
        self.penalty = min(self.penalty, penalty)
        self.example = self.example or (row_number, message)


@dataclass
class VariantSummary:
    variant: Variant
    runs: int = 0
    failures: Problems = field(default_factory=Problems)
    score_errors: dict[str, Problems] = field(default_factory=dict)
    # These four are totals, and mean what they do in a `Trial`.
    usage: Usage = NO_USAGE
    spent: Usage = NO_USAGE
    judge_usage: Usage = NO_USAGE
    judge_spent: Usage = NO_USAGE
    # Each of these lists has one value for each row, which is the mean of its repeats.
    row_scores: dict[str, list[float]] = field(default_factory=dict)
    row_failures: list[float] = field(default_factory=list)
    row_costs: list[float | None] = field(default_factory=list)
    row_tokens: list[float] = field(default_factory=list)
    row_seconds: list[float | None] = field(default_factory=list)
    run_seconds: list[float] = field(default_factory=list)
    # These scores have had a value other than 0 and 1.
    graded_scores: set[str] = field(default_factory=set)

    def add_row(self, number: int, trials: Sequence[Trial]) -> None:
        self.runs += len(trials)
        for trial in trials:
            self._add_problems(number, trial)
            self.spent += trial.spent
            self.judge_usage += trial.judge_usage
            self.judge_spent += trial.judge_spent
        for name in trials[0].scores:
            values = [trial.scores[name].value for trial in trials]
            self.row_scores.setdefault(name, []).append(fmean(values))
            if not {0, 1}.issuperset(values):
                self.graded_scores.add(name)
        self.row_failures.append(fmean([trial.error is not None for trial in trials]))
        usage = total_of(trial.usage for trial in trials)
        self.usage += usage
        self.row_costs.append(None if usage.cost is None else usage.cost / len(trials))
        self.row_tokens.append(usage.tokens / len(trials))
        seconds = [trial.seconds for trial in trials if trial.seconds is not None]
        self.run_seconds += seconds
        self.row_seconds.append(fmean(seconds) if seconds else None)

    def _add_problems(self, number: int, trial: Trial) -> None:
        if trial.error is not None:
            lowest = min((score.value for score in trial.scores.values()), default=0)
            self.failures.add(number, trial.error, lowest)
        for name, score in trial.scores.items():
            if score.error is not None:
                errors = self.score_errors.setdefault(name, Problems())
                errors.add(number, score.error, score.value)

    @property
    def name(self) -> str:
        return self.variant.name

    def mean(self, score: str) -> float:
        return fmean(self.row_scores[score])

    @property
    def cost_per_run(self) -> float | None:
        return None if self.usage.cost is None else self.usage.cost / self.runs

    @property
    def tokens_per_run(self) -> float:
        return self.usage.tokens / self.runs

    @property
    def mean_seconds(self) -> float | None:
        return fmean(self.run_seconds) if self.run_seconds else None

    def seconds_percentile(self, percent: int) -> float | None:
        """Returns the least time within which so many percent of the runs have ended."""
        if not self.run_seconds:
            return None
        return sorted(self.run_seconds)[ceil(percent * len(self.run_seconds) / 100) - 1]


@dataclass(frozen=True)
class Comparison:
    """One variant against the first."""

    name: str
    scores: Mapping[str, Difference]
    # These three are for one run. The cost is None if any is unknown, and the seconds are
    # None if no row has run in both variants.
    cost: Difference | None
    tokens: Difference
    seconds: Difference | None
    row_directions: Sequence[Direction]

    @property
    def row_counts(self) -> dict[str, int]:
        counts = Counter(self.row_directions)
        return {direction: counts[direction] for direction in get_args(Direction)}


@dataclass(frozen=True)
class Summary:
    evaluation: Evaluation
    variants: Sequence[VariantSummary]
    # There is one for each variant but the first.
    comparisons: Sequence[Comparison]

    @property
    def score_names(self) -> list[str]:
        return [score.name for score in self.evaluation.scores]

    @property
    def usage(self) -> Usage:
        """Returns what all variants and judges would have used without the cache."""
        return total_of(each.usage + each.judge_usage for each in self.variants)

    @property
    def spent(self) -> Usage:
        return total_of(each.spent + each.judge_spent for each in self.variants)

    @property
    def judge_usage(self) -> Usage:
        return total_of(each.judge_usage for each in self.variants)

    @property
    def shortfalls(self) -> list[str]:
        """Returns a sentence for each mean that is under its threshold."""
        found = (
            self.shortfall(variant, score)
            for variant in self.variants
            for score in self.score_names
        )
        return [sentence for sentence in found if sentence]

    def shortfall(self, variant: VariantSummary, score: str) -> str | None:
        least, mean = self.evaluation.thresholds.get(score), variant.mean(score)
        if least is None or change(least, mean) >= 0:
            return None
        # A mean that is just under the threshold must not be rounded up to it.
        shown = f"{mean:.4g}" if float(f"{mean:.4g}") < least else repr(mean)
        return f"`{score}` is {shown} for {variant.name}, which is under {least:.15g}"


def summarise(evaluation: Evaluation) -> Summary:
    variants = [VariantSummary(variant) for variant in evaluation.variants]
    for row in evaluation.rows:
        for variant, trials in zip(variants, row.trials, strict=True):
            variant.add_row(row.number, trials)
    first, *others = variants
    return Summary(evaluation, variants, [_compare(first, other) for other in others])


def _compare(first: VariantSummary, other: VariantSummary) -> Comparison:
    graded = first.graded_scores | other.graded_scores
    scores = {
        name: paired_difference(values, other.row_scores[name], name not in graded)
        for name, values in first.row_scores.items()
    }
    cost = None
    if first.usage.cost is not None and other.usage.cost is not None:
        cost = _difference_where_known(first.row_costs, other.row_costs)
    return Comparison(
        other.name,
        scores,
        cost,
        paired_difference(first.row_tokens, other.row_tokens),
        _difference_where_known(first.row_seconds, other.row_seconds),
        [_direction(first, other, row) for row in range(len(first.row_failures))],
    )


def _difference_where_known(
    before: Sequence[float | None], after: Sequence[float | None]
) -> Difference | None:
    known_before, known_after = [], []
    for old, new in zip(before, after, strict=True):
        if old is not None and new is not None:
            known_before.append(old)
            known_after.append(new)
    return paired_difference(known_before, known_after) if known_before else None


def _direction(first: VariantSummary, other: VariantSummary, row: int) -> Direction:
    gains = [first.row_failures[row] - other.row_failures[row]]
    for name, values in first.row_scores.items():
        gains.append(change(values[row], other.row_scores[name][row]))
    if min(gains) < 0:
        return "mixed" if max(gains) > 0 else "worse"
    return "better" if max(gains) > 0 else "same"
