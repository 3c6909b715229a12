"""Writes a summary as JUnit XML, with a suite for each variant and a test for each score.

A test fails only if its mean is under a threshold, so the file agrees with the exit status.
"""

from ...junit import JunitCase, JunitSuite, junit_document
from .summary import Comparison, Summary, VariantSummary
from .wording import problem_texts, score_finding, score_text


def summary_junit(summary: Summary) -> str:
    suites = []
    comparisons = [None, *summary.comparisons]
    for variant, comparison in zip(summary.variants, comparisons, strict=True):
        cases = [
            _case(summary, variant, comparison, score) for score in summary.score_names
        ]
        suites.append(JunitSuite(variant.name, variant.variant.workflow, cases))
    return junit_document(suites)


def _case(
    summary: Summary, variant: VariantSummary, comparison: Comparison | None, score: str
) -> JunitCase:
    lines = [f"The mean is {score_text(variant.mean(score))}."]
    if comparison:
        finding = score_finding(score, comparison.scores[score])
        interval = f" (95% interval {finding.interval})" if finding.interval else ""
        lines.append(
            f"Against {summary.variants[0].name} that is"
            f" {finding.difference}{interval}: {finding.verdict}."
        )
    details = "\n".join(lines + problem_texts(variant))
    if shortfall := summary.shortfall(variant, score):
        return JunitCase(score, outcome="failure", message=shortfall, details=details)
    return JunitCase(score, details=details)
