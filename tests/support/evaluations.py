"""Makes up the results of evaluations, for the tests of their reports."""

from canvasc.bsp.usage import NO_USAGE, Usage
from canvasc.testing.evaluation.reports.summary import summarise
from canvasc.testing.evaluation.results import (
    Evaluation,
    RowResult,
    Score,
    ScoreDefinition,
    Trial,
    Variant,
)

CALL = Usage(1, 80, 20, 0.002)


def trial(
    output="An answer", error=None, usage=CALL, spent=NO_USAGE, seconds=1.0, **scores
):
    scores = {
        name: value if isinstance(value, Score) else Score(value)
        for name, value in scores.items()
    }
    return Trial("run-1", output, error, scores, usage, spent, seconds)


def summary_of(variants, thresholds=(), fields=None):
    """Each variant has an item for each row: a trial, the score `right`, or a list of repeats."""
    columns = [[_repeats(item) for item in items] for items in variants.values()]
    rows = [
        RowResult(number, fields or {"message": f"Question {number}"}, trials)
        for number, trials in enumerate(zip(*columns, strict=True), 2)
    ]
    repeats = columns[0][0]
    return summarise(
        Evaluation(
            "data.csv",
            [Variant(name, f"{name}.json") for name in variants],
            [
                ScoreDefinition(name, "output == row.expected")
                for name in repeats[0].scores
            ],
            len(repeats),
            len(rows),
            rows,
            dict(thresholds),
        )
    )


def _repeats(item):
    items = item if isinstance(item, list) else [item]
    return [each if isinstance(each, Trial) else trial(right=each) for each in items]
