"""Writes a summary as plain text, for a terminal or a pipe.

Widths are counted in a terminal's columns, of which a wide character takes two. No name is
shortened: a table that is too wide is continued beneath itself.
"""

from collections.abc import Iterator, Sequence

import wcwidth

from ....compiler.diagnostics.render import printable
from . import wording
from .summary import Comparison, Summary

_GAP = "  "

_Rows = Sequence[Sequence[str]]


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
    paragraphs.append(
        _aligned([[f"{label}:", text] for label, text in wording.spending(summary)])
    )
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


def _table(columns: _Rows) -> list[str]:
    return _aligned(list(zip(*columns, strict=True)), range(1, len(columns)))


def _comparison_lines(
    summary: Summary, comparison: Comparison, width: int
) -> list[str]:
    lines = _wrapped(f"{comparison.name} against {summary.variants[0].name}:", width)
    findings = wording.findings(summary, comparison)
    rows = [["", "", "difference", "95% interval", ""]]
    for each in findings:
        rows.append(["", each.measure, each.difference, each.interval, each.verdict])
    table = _aligned(rows, [2])
    if _widest(table) <= width:
        lines += table
    else:
        for each in findings:
            text = f"{each.measure}: {each.difference}"
            if each.interval:
                text += f" (95% interval {each.interval})"
            if each.verdict:
                text += f", {each.verdict}"
            lines += _wrapped(text, width, _GAP)
    return lines + _wrapped(wording.row_counts_text(comparison), width, _GAP)


def _aligned(rows: _Rows, right_aligned: Sequence[int] = ()) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [_widest(column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
            pad = wcwidth.rjust if place in right_aligned else wcwidth.ljust
            cells.append(pad(cell, width))
        lines.append(_GAP.join(cells).rstrip())
    return lines


def _widest(texts: Sequence[str]) -> int:
    return max(wcwidth.width(text) for text in texts)


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return wcwidth.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + _GAP,
        break_on_hyphens=False,
    )
