"""Runs the chosen scenarios of several suites, and adds up their verdicts and coverage."""

from collections.abc import Collection, Iterator
from pathlib import Path

from .coverage import Coverage
from .suites import Suite, Verdict


class Results:
    def __init__(
        self, runtimes: Collection[str], name_part: str, allow_network: bool
    ) -> None:
        """Only scenarios whose names contain `name_part` are run, in any letter case."""
        self._runtimes, self._name_part = runtimes, name_part.lower()
        self._allow_network = allow_network
        self.verdicts: dict[Suite, list[Verdict]] = {}
        # By canvas, as several scenario files may test one.
        self.coverages: dict[Path, Coverage] = {}
        self.passed = self.failed = self.broken_files = 0

    def run(self, suite: Suite) -> Iterator[list[Verdict]]:
        """Yields the verdicts of each scenario, one for each runtime, as soon as it has run."""
        self.verdicts[suite] = []
        if not suite.target:
            self.broken_files += 1
            return
        coverage = self.coverages.setdefault(suite.canvas, Coverage(suite.target))
        for case in suite.cases:
            if self._name_part not in case.name.lower():
                continue
            verdicts = [
                suite.run(case, runtime, self._allow_network)
                for runtime in dict.fromkeys(case.scenario.runtimes)
                if runtime in self._runtimes
            ]
            self.verdicts[suite] += verdicts
            failures = sum(1 for verdict in verdicts if verdict.faults)
            self.failed += failures
            self.passed += len(verdicts) - failures
            # A scenario that fails on any runtime vouches for nothing that it ran.
            if not failures:
                for verdict in verdicts:
                    for trace in verdict.traces:
                        coverage.add(trace)
            yield verdicts

    @property
    def covered(self) -> int:
        return sum(coverage.covered for coverage in self.coverages.values())

    @property
    def total(self) -> int:
        return sum(coverage.total for coverage in self.coverages.values())
