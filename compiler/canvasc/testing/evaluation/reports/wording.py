"""Puts a summary's figures into the words that the table, JUnit and the web page share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ....bsp.usage import cost_text
from ....service.reporting import counted
from ....service.usage_reports import usage_text
from .intervals import Difference
from .summary import Comparison, Problems, Summary, VariantSummary

MEASURE_HEADINGS = "failed", "cost/run", "tokens/run", "latency"

_LONGEST_EXAMPLE = 200


@dataclass(frozen=True)
class Finding:
    """What can be said of one difference from the first variant."""

    measure: str
    difference: str
    interval: str
    verdict: str
    tone: Literal["good", "bad", "neutral"] = "neutral"


def score_text(value: float) -> str:
    """Gives three places, or more where a small value would be rounded to nothing."""
    if abs(value) >= 1e9 or 0 < abs(value) < 0.0005:
        return f"{value:.2g}"
    return f"{value:,.3f}" if abs(value) < 100 else f"{value:,.1f}"


def tokens_text(tokens: float) -> str:
    return f"{tokens:,.0f}" if tokens >= 100 else f"{tokens:.3g}"


def seconds_text(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1}f} ms"


def title(summary: Summary) -> str:
    evaluation = summary.evaluation
    variants = counted(len(evaluation.variants), "variant")
    text = f"{variants} on {counted(evaluation.row_count, 'row')} of {evaluation.data_file}"
    if evaluation.repeats > 1:
        text += f", with {evaluation.repeats:,} runs of each row"
    return text


def variant_cells(summary: Summary, variant: VariantSummary) -> list[str]:
    """Returns the mean of each score, and then the cells under `MEASURE_HEADINGS`."""
    return [
        *(score_text(variant.mean(name)) for name in summary.score_names),
        f"{variant.failures.count:,}/{variant.runs:,}",
        cost_text(variant.cost_per_run),
        tokens_text(variant.tokens_per_run),
        seconds_text(variant.mean_seconds),
    ]


def score_finding(name: str, difference: Difference) -> Finding:
    return _finding(name, difference, score_text, "better", "worse", 1)


def findings(summary: Summary, comparison: Comparison) -> list[Finding]:
    """Returns one for each score, and one each for the cost, the tokens and the latency."""
    return [
        *(score_finding(name, comparison.scores[name]) for name in summary.score_names),
        _finding("cost", comparison.cost, cost_text, "higher", "lower", -1),
        _finding("tokens", comparison.tokens, tokens_text, "more", "fewer", -1),
        _finding("latency", comparison.seconds, seconds_text, "slower", "faster", -1),
    ]


def row_counts_text(comparison: Comparison) -> str:
    counts = comparison.row_counts
    text = (
        f"{counted(counts['better'], 'row')} got better, {counts['worse']:,} got worse"
    )
    if counts["mixed"]:
        text += f", {counts['mixed']:,} did both"
    return f"{text} and {counts['same']:,} scored the same."


def problem_texts(variant: VariantSummary) -> list[str]:
    """Returns a sentence on the failed runs, and one on each score that had errors."""
    texts = []
    if variant.failures.count:
        runs = f"{variant.failures.count:,} of {counted(variant.runs, 'run')}"
        given = "the lowest of any run, at most 0" if variant.failures.penalty else "0"
        texts.append(f"{runs} failed, and scored {given}. {_example(variant.failures)}")
    for name, errors in variant.score_errors.items():
        runs = counted(errors.count, "run")
        texts.append(
            f"`{name}` could not be computed for {runs}, and counts as"
            f" {errors.penalty:g} there. {_example(errors)}"
        )
    return texts


def spending(summary: Summary) -> list[tuple[str, str]]:
    """Returns what was really spent and what would have been, each with its label."""
    lines = [
        ("Really spent", usage_text(summary.spent)),
        ("Without the cache", usage_text(summary.usage)),
    ]
    if summary.judge_usage.calls:
        lines.append(("The judges' part of that", usage_text(summary.judge_usage)))
    return lines


def _finding(
    measure: str,
    difference: Difference | None,
    show: Callable[[float], str],
    higher: str,
    lower: str,
    good_sign: int,
) -> Finding:
    """`higher` and `lower` are the words for a rise and a fall. Only one of them is good."""
    if difference is None:
        return Finding(measure, "unknown", "", "")
    mean = signed(difference.mean, show)
    if difference.interval is None:
        return Finding(measure, mean, "", "could be noise: one row is too few")
    low, high = (signed(end, show) for end in difference.interval)
    interval = f"{low} to {high}"
    if not (difference.rows_higher or difference.rows_lower):
        return Finding(measure, mean, interval, "no difference on any row")
    if difference.could_be_noise:
        return Finding(measure, mean, interval, "could be noise")
    verdict = f"{higher if difference.mean > 0 else lower}, probably not noise"
    is_good = difference.mean * good_sign > 0
    return Finding(measure, mean, interval, verdict, "good" if is_good else "bad")


def signed(value: float, show: Callable[[float], str]) -> str:
    if not value:
        return show(0.0)
    return ("+" if value > 0 else "-") + show(abs(value))


def _example(problems: Problems) -> str:
    assert problems.example
    number, message = problems.example
    message = " ".join(message.split())
    if len(message) > _LONGEST_EXAMPLE:
        message = message[:_LONGEST_EXAMPLE] + "..."
    return f"Row {number}: {message}"
