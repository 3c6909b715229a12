"""The front half of the compiler: from a file's bytes to its diagnostics."""

from typing import NamedTuple

from .analysis import Analysis, analyse
from .canvas import json_text
from .canvas.reader import read_canvas
from .diagnostics import Report
from .diagnostics.located import Located, locate
from .rules import RULES
from .user_code.modules import ReadFile


class Checked(NamedTuple):
    diagnostics: list[Located]
    # None if there are errors.
    analysis: Analysis | None


def check_canvas(
    data: bytes, file_name: str, read_file: ReadFile, target: str | None = None
) -> Checked:
    """`file_name` is only for messages. `read_file` gives the user's step files."""
    report: Report = []
    analysis = None
    text = json_text.decode(data, report)
    raw = None if report else json_text.parse(text, report)
    if not report and (canvas := read_canvas(raw, report)):
        analysis = analyse(text, canvas, read_file, target, report)
        for rule in RULES:
            report.extend(rule.check(analysis))
    is_valid = all(diagnostic.severity != "error" for diagnostic in report)
    return Checked(locate(report, text, file_name), analysis if is_valid else None)
