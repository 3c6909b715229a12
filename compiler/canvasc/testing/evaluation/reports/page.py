"""Writes a summary as one web page, which has no script and loads nothing."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from . import wording
from .chart import chart_of
from .shown_rows import sections_of
from .summary import Summary

# These are the controls other than a tab and the ends of lines, and the lone surrogates.
# A browser would hide the former, and UTF-8 cannot hold the latter.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def report_html(summary: Summary) -> str:
    environment = Environment(
        loader=PackageLoader("canvasc_templates", "evaluation"),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["thousands"] = "{:,}".format
    page = environment.get_template("page.html.jinja").render(
        title=wording.title(summary),
        definitions=summary.evaluation.scores,
        has_repeats=summary.evaluation.repeats > 1,
        names=[variant.name for variant in summary.variants],
        headings=[*summary.score_names, *wording.MEASURE_HEADINGS],
        cells=[wording.variant_cells(summary, each) for each in summary.variants],
        comparisons=[
            (wording.findings(summary, each), wording.row_counts_text(each))
            for each in summary.comparisons
        ],
        problems=[wording.problem_texts(variant) for variant in summary.variants],
        shortfalls=summary.shortfalls,
        spending=wording.spending(summary),
        charts=[chart_of(summary, name) for name in summary.score_names],
        sections=sections_of(summary),
    )
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], page)
