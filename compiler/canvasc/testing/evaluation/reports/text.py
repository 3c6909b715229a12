"""Writes a summary as plain text, for a terminal or a pipe.

Widths are counted in a terminal's columns, of which a wide character takes two. No name is
shortened: a table that is too wide is continued beneath itself.
"""

from collections.abc import Iterator, Sequence

import wcwidth

from ....compiler.diagnostics.render import printable
from ....service.run_reports import table_lines
from . import wording
from .summary import Comparison, Summary

_INDENT = "  "


def summary_text(summary: Summary, width: int = 80) -> str:
    # Narrower lines would leave no room beside an indent.
    width = max(width, 40)
    paragraphs = [_wrapped(wording.title(summary), width)]
    paragraphs += _variant_tables(summary, width)
    for comparison in summary.comparisons:
        paragraphs.append(_comparison_lines(summary, comparison, width))
    for variant in summary.variants:
        for text in wording.problem_texts(variant):
            paragraphs.append(_wrapped(f"{variant.name}: {text}", width))
    spending = [[f"{label}:", text] for label, text in wording.spending(summary)]
    paragraphs.append(list(table_lines(spending)))
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def _variant_tables(summary: Summary, width: int) -> Iterator[list[str]]:
    """Yields as many tables as the columns need, each of which starts with the names."""
    rows = [["variant", *summary.score_names, *wording.MEASURE_HEADINGS]]
    for variant in summary.variants:
        rows.append([variant.name, *wording.variant_cells(summary, variant)])
    names, *columns = zip(*rows, strict=True)
    shown = [names]
    for column in columns:
        if len(shown) > 1 and _widest(_table([*shown, column])) > width:
            yield _table(shown)
            shown = [names]
        shown.append(column)
    yield _table(shown)


def _table(columns: Sequence[Sequence[str]]) -> list[str]:
    return list(table_lines(list(zip(*columns, strict=True)), range(1, len(columns))))


def _comparison_lines(
    summary: Summary, comparison: Comparison, width: int
) -> list[str]:
    lines = _wrapped(f"{comparison.name} against {summary.variants[0].name}:", width)
    findings = wording.findings(summary, comparison)
    rows = [["", "per run", "difference", "95% interval"]]
    rows += [["", each.measure, each.difference, each.interval] for each in findings]
    heading, *figures = table_lines(rows, right_aligned=[2])
    lines.append(heading)
    verdict_start = _widest([heading, *figures]) + 2
    for line, finding in zip(figures, findings, strict=True):
        whole = (wcwidth.ljust(line, verdict_start) + finding.verdict).rstrip()
        if wcwidth.width(whole) <= width:
            lines.append(whole)
        else:
            lines += [line, finding.verdict.rjust(width)]
    return lines + _wrapped(wording.row_counts_text(comparison), width, _INDENT)


def _widest(texts: Sequence[str]) -> int:
    return max(wcwidth.width(text) for text in texts)


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return wcwidth.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + _INDENT,
        break_on_hyphens=False,
    )
