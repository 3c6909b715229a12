"""A pytest plug-in that collects `NAME.test.json` files.

pytest loads it in every project that has canvasc installed, so it imports nothing more
until it finds such a file.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .reading import Case
    from .suites import Suite


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--canvasc-allow-network",
        action="store_true",
        help="lets the steps and tools of canvasc's scenarios open connections",
    )


def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> pytest.File | None:
    if file_path.name.endswith(".test.json") and _is_ours(file_path):
        return _ScenarioFile.from_parent(parent, path=file_path)
    return None


def _is_ours(path: Path) -> bool:
    """Tells our scenario files from those of other tools, which are named alike."""
    canvas = path.with_name(path.name.removesuffix(".test.json") + ".json")
    if re.search(rb'"rootAgentId"|"root_agent_id"', _as_ascii(canvas)):
        return True
    own = _as_ascii(path)
    return b'"scenarios"' in own and (b'"replies"' in own or b'"canvas"' in own)


def _as_ascii(path: Path) -> bytes:
    """Drops the zero bytes, so that UTF-16 can be searched too."""
    return path.read_bytes().replace(b"\0", b"") if path.is_file() else b""


class _Failed(Exception):
    """Its message is the whole report, so pytest need show no traceback."""


class _ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from ..compiler.diagnostics.render import render
        from .suites import Suite

        self.suite = suite = Suite(self.path)
        if not suite.target:
            raise self.CollectError("\n".join(map(render, suite.diagnostics)))
        for case in suite.cases:
            for runtime in case.scenario.runtimes:
                name = f"{case.name}[{runtime}]"
                yield _Scenario.from_parent(
                    self, name=name, suite=suite, case=case, runtime=runtime
                )

    def teardown(self) -> None:
        self.suite.close()


class _Scenario(pytest.Item):
    def __init__(
        self, *, suite: "Suite", case: "Case", runtime: str, **options: Any
    ) -> None:
        super().__init__(**options)
        self._suite, self._case, self._runtime = suite, case, runtime

    def runtest(self) -> None:
        allow_network = self.config.getoption("canvasc_allow_network")
        verdict = self._suite.run(self._case, self._runtime, allow_network)
        if verdict.faults:
            raise _Failed(verdict.report)

    def repr_failure(
        self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None
    ) -> Any:
        if isinstance(excinfo.value, _Failed):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._suite.line_of(self._case.path) - 1, self.name
