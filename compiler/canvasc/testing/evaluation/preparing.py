"""Loads and checks all that an evaluation needs, so that no call is paid for in vain."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ...bsp import Store
from ...errors import CannotRun
from ...service.batch.engine import spooled
from ...service.environment import process_network
from ...service.loading import read_replies
from ...service.reporting import SILENT, Reporter
from .options import EvaluationOptions
from .output_files import check_output_files
from .results import Evaluation, ScoreDefinition, Variant
from .running import PreparedEvaluation, PreparedVariant
from .scores.columns import Columns
from .scores.definitions import read_scores, read_thresholds
from .scores.expressions import expression_scorer, parse_score
from .scores.functions import FunctionLoader
from .scores.judges import Judge, load_judge
from .scores.result_types import result_types_of
from .scores.scorer import Scorer
from .trial_store import TrialStore
from .variants import variants_of
from .workflows import Workflows, opened_workflows


@contextmanager
def prepared_evaluation(
    options: EvaluationOptions,
    data: IO[bytes],
    store: Store,
    reporter: Reporter = SILENT,
) -> Iterator[PreparedEvaluation]:
    """It suits only a process with a single job, as a mock takes the process offline."""
    scores = read_scores(options.scores)
    thresholds = read_thresholds(options.thresholds, scores)
    for score in scores:
        if score.kind == "expression":
            parse_score(score, reporter)
    check_output_files(options, scores)
    variants = variants_of(options.sources, options.models)
    with ExitStack() as stack:
        stack.enter_context(process_network(options.to_run(options.sources[0])))
        workflows = stack.enter_context(opened_workflows(options, store, reporter))
        data = stack.enter_context(_rereadable(data))
        prepared = [
            _prepare(variant, options, workflows, data, stack) for variant in variants
        ]
        _check_same_rows(prepared, options.data)
        if options.replies:
            _check_replies(options.replies, prepared, reporter)
        scorers = _scorers_for(scores, prepared, options, workflows, stack)
        lines = prepared[0].lines
        trials = stack.enter_context(closing(TrialStore(lines, options.repeats)))
        evaluation = Evaluation(
            data_file=str(options.data),
            variants=variants,
            scores=scores,
            repeats=options.repeats,
            row_count=lines.size,
            rows=trials,
            thresholds=thresholds,
        )
        yield PreparedEvaluation(
            options, evaluation, prepared, scorers, workflows, trials
        )


@contextmanager
def _rereadable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Each variant reads the data by its own inputs' types, which a pipe does not allow."""
    if file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy


def _prepare(
    variant: Variant,
    options: EvaluationOptions,
    workflows: Workflows,
    data: IO[bytes],
    stack: ExitStack,
) -> PreparedVariant:
    run_options = options.to_run(Path(variant.workflow), variant.model)
    workflow = workflows.load(run_options, f"variant {variant.name}")
    with open(data.fileno(), "rb", closefd=False) as file:
        file.seek(0)
        lines = spooled(file, options.data, workflow.prepared, workflows.reporter)
    stack.callback(lines.close)
    if all(map(workflow.runner.fault_in, lines)):
        first = next(iter(lines))
        raise CannotRun(
            f"{variant.workflow} can run no row of {options.data}. "
            f"In line {first.number}, {workflow.runner.fault_in(first)}"
        )
    return PreparedVariant(variant.name, variant.workflow, workflow, lines)


def _check_same_rows(variants: Sequence[PreparedVariant], data: Path) -> None:
    """A table's header and its sheet are found by the inputs, which may differ."""
    first, *others = variants
    for other in others:
        for line, twin in zip_longest(first.lines, other.lines):
            if not (line and twin and line.number == twin.number):
                raise CannotRun(
                    f"{first.name} and {other.name} find different rows in {data}",
                    "keep one table in it, with its header in the first row",
                )


def _check_replies(
    path: Path, variants: Sequence[PreparedVariant], reporter: Reporter
) -> None:
    """Each id in the script has to be some variant's."""
    from ...run.mock.script import Scriptable

    nodes = [variant.workflow.prepared.package.scriptable for variant in variants]
    models = {node for own in nodes for node in own.models}
    others = {node for own in nodes for node in own.others}
    read_replies(path, Scriptable(models, others), reporter)


def _scorers_for(
    scores: Sequence[ScoreDefinition],
    variants: Sequence[PreparedVariant],
    options: EvaluationOptions,
    workflows: Workflows,
    stack: ExitStack,
) -> dict[str, Scorer]:
    lines = variants[0].lines
    columns = Columns((line.row for line in lines), lines.separator)
    by_source = {variant.source: variant.workflow.prepared for variant in variants}
    types = {source: result_types_of(own) for source, own in by_source.items()}
    typed_variants = [(variant.source, types[variant.source]) for variant in variants]
    functions = stack.enter_context(closing(FunctionLoader()))
    scorers: dict[str, Scorer] = {}
    for score in scores:
        if score.kind == "python":
            scorers[score.name] = functions.scorer_for(score)
        elif score.kind == "judge":
            judge = load_judge(score, options, workflows)
            scorers[score.name] = Judge(score, judge, columns, lines)
        else:
            scorers[score.name] = expression_scorer(
                score, columns, typed_variants, workflows.reporter
            )
    return scorers
