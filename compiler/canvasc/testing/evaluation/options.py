"""These options say what an evaluation is to run, and where its results go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...run.metadata import RunOptions


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions:
    # Each is a canvas, a package's folder, or its `agent.py`.
    sources: Sequence[Path]
    data: Path
    # These two have the text of `--score` and `--fail-under`.
    scores: Sequence[str]
    thresholds: Sequence[str] = ()
    models: Sequence[str] = ()
    repeats: int = 1
    inputs: Mapping[str, str | list[str]] = field(default_factory=dict)
    mock: bool = False
    allow_network: bool = False
    replies: Path | None = None
    uses_cache: bool = True
    max_cost: float | None = None
    concurrency: int = 8
    report: Path | None = None
    junit: Path | None = None
    output: Path | None = None

    def to_run(self, source: Path, model: str | None = None) -> RunOptions:
        return RunOptions(
            source=str(source.absolute()),
            runtime="bsp",
            inputs=self.inputs,
            model=model,
            mock=self.mock,
            replies=str(self.replies.absolute()) if self.replies else None,
            allow_network=self.allow_network,
        )
