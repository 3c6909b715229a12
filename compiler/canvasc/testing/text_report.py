"""Writes the results of scenarios as text, perhaps with annotations for GitHub Actions."""

from collections import defaultdict
from collections.abc import Sized
from typing import TextIO

from ..compiler.diagnostics.render import printable
from ..service.annotations import annotation, annotations_for
from ..service.reporting import counted
from .results import Results
from .suites import Suite, Verdict


class TextReport:
    def __init__(self, stream: TextIO, annotates: bool) -> None:
        self._stream, self._annotates = stream, annotates

    def annotate_errors(self, suite: Suite) -> None:
        if self._annotates:
            self._print(*annotations_for(suite.diagnostics))

    def show_case(self, suite: Suite, verdicts: list[Verdict]) -> None:
        """Runtimes that have the same to report share one entry."""
        by_report = defaultdict(list)
        for verdict in verdicts:
            by_report[verdict.report].append(verdict)
        for report, alike in by_report.items():
            runtimes = ", ".join(verdict.runtime for verdict in alike)
            title = f"{alike[0].case.name} ({runtimes})"
            self._print(
                printable(f"{'FAIL' if report else 'ok':4} {suite.path}: {title}")
            )
            self._print(*(f"     {line}" for line in report.splitlines()))
            if report and self._annotates:
                place = {"file": suite.path, "line": alike[0].faults[0].line}
                self._print(annotation("error", report, **place, title=title))

    def show_totals(self, results: Results) -> None:
        if results.coverages:
            self._print("")
        for canvas, coverage in results.coverages.items():
            nodes = _fraction(coverage.target.leaves, coverage.missed_nodes)
            branches = _fraction(coverage.target.branches, coverage.missed_branches)
            percent = _percent(coverage.covered, coverage.total)
            lines = [f"{percent:>4} {canvas}: {nodes} nodes, {branches} branches"]
            for node in coverage.missed_nodes:
                lines.append(f"     never run: `{node}`")
            for branch in coverage.missed_branches:
                lines.append(f"     never taken: `{branch.node}` {branch.name}")
            self._print(*map(printable, lines))
        totals = f"{results.passed} passed, {results.failed} failed"
        if results.broken_files:
            totals += f", {counted(results.broken_files, 'file')} with errors"
        self._print(
            "", f"{totals}; coverage {_percent(results.covered, results.total)}"
        )

    def annotate_low_coverage(self, results: Results, least: float) -> str:
        """Returns the message too, for the caller to show as an error."""
        percent = _percent(results.covered, results.total)
        message = f"coverage is {percent}, under {least:g}%"
        if self._annotates:
            self._print(annotation("error", message))
        return message

    def _print(self, *lines: str) -> None:
        self._stream.writelines(f"{line}\n" for line in lines)
        self._stream.flush()


def _fraction(wanted: Sized, missed: Sized) -> str:
    return f"{len(wanted) - len(missed)}/{len(wanted)}"


def _percent(covered: int, total: int) -> str:
    """Rounds down, so that 100% means all."""
    return f"{100 * covered // total if total else 0}%"
