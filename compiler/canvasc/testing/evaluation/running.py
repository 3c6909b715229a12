"""Runs every variant on every row, on the batch engine, and scores each run as it ends.

Scores are never stored. An evaluation that goes on computes them again from the stored
runs, so an edited score or column cannot be stale.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple, Protocol

from ...bsp.usage import NO_USAGE, total_of
from ...service.batch.line_runs import LineResult, share_model_calls, work_through
from ...service.batch.rows import Request
from ...service.batch.spool import Line, Spool
from .options import EvaluationOptions
from .output_files import write_output_files
from .reports.summary import Summary, summarise
from .results import Evaluation, Score, Trial
from .scores.scorer import FinishedRun, Scored, Scorer
from .trial_store import TrialStore
from .workflows import Measured, Workflow, Workflows


class PreparedVariant(NamedTuple):
    name: str
    # This is the workflow's path, as the user gave it.
    source: str
    workflow: Workflow
    lines: Spool


class EvaluationObserver(Protocol):
    def running(self) -> AbstractContextManager[None]:
        """Is entered once nothing can refuse the evaluation, and left when it stops."""

    def line_ended(self, result: LineResult, variant: str) -> None:
        """Hears of each run once it is scored. Its usage includes its judges'."""


class PreparedEvaluation:
    """An evaluation that has passed every check."""

    def __init__(
        self,
        options: EvaluationOptions,
        evaluation: Evaluation,
        variants: Sequence[PreparedVariant],
        scorers: Mapping[str, Scorer],
        workflows: Workflows,
        trials: TrialStore,
    ) -> None:
        self._options, self._evaluation, self._variants = options, evaluation, variants
        self._scorers, self._workflows, self._trials = scorers, workflows, trials
        self.run_count = evaluation.row_count * len(variants) * options.repeats

    async def run(self, observer: EvaluationObserver) -> Summary:
        """Runs what is left to do, and writes the files that the options name."""
        runners, concurrency = self._workflows.runners, self._options.concurrency
        await share_model_calls(runners, self.run_count, concurrency)
        with observer.running():
            jobs = self._jobs(observer)
            await work_through(jobs, self.run_count, runners, concurrency)
        spending = self._workflows.spending
        if spending.has_stopped:
            raise spending.stop_error()
        summary = summarise(self._evaluation)
        columns, reporter = self._variants[0].lines.columns, self._workflows.reporter
        write_output_files(self._options, summary, columns, reporter)
        self._workflows.forget_runs()
        return summary

    def _jobs(
        self, observer: EvaluationObserver
    ) -> Iterator[Callable[[], Awaitable[None]]]:
        """The variants take each row together, so a slow hour counts against all alike."""
        for lines in zip(*(variant.lines for variant in self._variants), strict=True):
            for repeat in range(self._options.repeats):
                for variant, line in enumerate(lines):
                    yield partial(self._run_trial, variant, line, repeat, observer)

    async def _run_trial(
        self, variant: int, line: Line, repeat: int, observer: EvaluationObserver
    ) -> None:
        measured = await self._variants[variant].workflow.run(line, repeat)
        if measured is None:
            return
        summary = measured.result.summary
        scores = dict.fromkeys(self._scorers, Scored(Score(0.0)))
        if measured.error is None:
            assert isinstance(line.request, Request)
            run = FinishedRun(
                variant,
                repeat,
                line,
                line.request.message,
                summary.output,
                summary.state,
            )
            for name, scorer in self._scorers.items():
                if (scored := await scorer(run)) is None:
                    return
                scores[name] = scored
        trial = _trial_of(measured, scores)
        self._trials.add(line.place, variant, repeat, trial)
        summary = summary._replace(usage=trial.spent + trial.judge_spent)
        result = measured.result._replace(summary=summary)
        observer.line_ended(result, self._variants[variant].name)


def problems_in(summary: Summary) -> list[str]:
    """Returns why the evaluation should fail a build, if there is any reason."""
    problems = list(summary.shortfalls)
    finished = sum(own.runs - own.failures.count for own in summary.variants)
    if not finished:
        return [*problems, "no run has finished"]
    for name in summary.score_names:
        errors = (own.score_errors.get(name) for own in summary.variants)
        if sum(error.count for error in errors if error) == finished:
            problems.append(f"the score `{name}` could not be computed for any run")
    return problems


def _trial_of(measured: Measured, scores: Mapping[str, Scored]) -> Trial:
    result, uncached = measured
    return Trial(
        run_id=result.run_id,
        output=result.summary.output,
        error=measured.error,
        scores={name: scored.score for name, scored in scores.items()},
        usage=uncached.usage if uncached else NO_USAGE,
        spent=uncached.spent if uncached else NO_USAGE,
        seconds=uncached.seconds if uncached else None,
        judge_usage=total_of(scored.usage for scored in scores.values()),
        judge_spent=total_of(scored.spent for scored in scores.values()),
    )
