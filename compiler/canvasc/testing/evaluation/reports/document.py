"""Writes a summary as the JSON document that `canvasc eval --json` prints."""

from typing import Any

from .intervals import Difference
from .summary import Comparison, Summary, VariantSummary

_Json = dict[str, Any]


def summary_json(summary: Summary) -> _Json:
    evaluation, comparisons = summary.evaluation, [None, *summary.comparisons]
    return {
        "variants": [
            _variant_json(summary, variant, comparison)
            for variant, comparison in zip(summary.variants, comparisons, strict=True)
        ],
        "data": evaluation.data_file,
        "rows": evaluation.row_count,
        "repeats": evaluation.repeats,
        "usage": summary.usage.to_json(),
        "spent": summary.spent.to_json(),
        "passed": not summary.shortfalls,
    }


def _variant_json(
    summary: Summary, variant: VariantSummary, comparison: Comparison | None
) -> _Json:
    names = summary.score_names
    return {
        "name": variant.name,
        "scores": {name: variant.mean(name) for name in names},
        "usage": variant.usage.to_json(),
        "spent": variant.spent.to_json(),
        "judgeUsage": variant.judge_usage.to_json(),
        "judgeSpent": variant.judge_spent.to_json(),
        "workflow": variant.variant.workflow,
        "model": variant.variant.model,
        "runs": variant.runs,
        "failed": variant.failures.count,
        "scoreErrors": {
            name: errors.count for name, errors in variant.score_errors.items()
        },
        "seconds": {
            "mean": variant.mean_seconds,
            "p50": variant.seconds_percentile(50),
            "p95": variant.seconds_percentile(95),
        },
        "underThreshold": [name for name in names if summary.shortfall(variant, name)],
        "difference": _comparison_json(comparison) if comparison else None,
    }


def _comparison_json(comparison: Comparison) -> _Json:
    return {
        "scores": {
            name: _difference_json(difference)
            for name, difference in comparison.scores.items()
        },
        "cost": _difference_json(comparison.cost),
        "tokens": _difference_json(comparison.tokens),
        "seconds": _difference_json(comparison.seconds),
        "rows": comparison.row_counts,
    }


def _difference_json(difference: Difference | None) -> _Json | None:
    if difference is None:
        return None
    return {
        "mean": difference.mean,
        "interval": list(difference.interval) if difference.interval else None,
        "couldBeNoise": difference.could_be_noise,
    }
