"""Checks beforehand, and in the end writes, the files that an evaluation is asked for."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ...errors import CannotRun
from ...service.batch.tables.results import SEPARATORS, ResultTable
from ...service.files import replace_file
from ...service.reporting import Reporter
from .options import EvaluationOptions
from .reports.junit import summary_junit
from .reports.page import report_html
from .reports.summary import Summary
from .results import Evaluation, ScoreDefinition

# A file of an evaluation's runs starts like this, as JSON Lines or as a table.
_FIRST_LINE = re.compile(
    rb'\{"variant": |.*variant(_\d+)?[,\t]repeat(_\d+)?[,\t].*[,\t]seconds(_\d+)?\s*$'
)
_LONGEST_HEADER = 1 << 20


def check_output_files(
    options: EvaluationOptions, scores: Sequence[ScoreDefinition]
) -> None:
    """Raises unless each can be written, without the loss of anything that is read."""
    paths = [options.data, *options.sources, *filter(None, [options.replies])]
    for score in scores:
        if score.kind == "python":
            paths.append(Path(score.source.rpartition(":")[0]))
        elif score.kind == "judge":
            paths.append(Path(score.source))
    uses = {path.resolve(): "the evaluation reads it" for path in paths}
    outputs = {
        "--report": options.report,
        "--junit": options.junit,
        "-o": options.output,
    }
    for option, path in outputs.items():
        if path is None:
            continue
        if fault := uses.get(path.resolve()) or _why_unwritable(path):
            raise CannotRun(
                f"{option} cannot write {path}: {fault}", "name another file"
            )
        uses[path.resolve()] = f"{option} writes it too"
    if options.output:
        _check_file_of_runs(options.output)


def write_output_files(
    options: EvaluationOptions,
    summary: Summary,
    columns: Sequence[str],
    reporter: Reporter,
) -> None:
    if options.output:
        lines = _lines_for(options.output, summary.evaluation, columns, reporter)
        with options.output.open(
            "w", encoding="utf-8", errors="replace", newline=""
        ) as file:
            file.writelines(lines)
    if options.junit:
        replace_file(options.junit, summary_junit(summary))
    if options.report:
        replace_file(options.report, report_html(summary))


def _why_unwritable(path: Path) -> str:
    if path.exists() and not path.is_file():
        return "it is not a regular file"
    folder = path.resolve().parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        if path.exists():
            path.open("ab").close()
    except FileExistsError:
        return f"{path.parent} is not a folder"
    except OSError as error:
        return str(error.strerror)
    return ""


def _check_file_of_runs(path: Path) -> None:
    if path.suffix.lower() in (".xls", ".xlsx"):
        hint = "name a .csv file, which Excel opens"
        raise CannotRun(f"-o cannot write a workbook, such as {path}", hint)
    if not path.exists():
        return
    with path.open("rb") as file:
        first_line = file.readline(_LONGEST_HEADER)
    if first_line and not _FIRST_LINE.match(first_line):
        raise CannotRun(
            f"{path} is there already, and is not an evaluation's results",
            "name another file, or remove it",
        )


def _lines_for(
    path: Path, evaluation: Evaluation, columns: Sequence[str], reporter: Reporter
) -> Iterator[str]:
    separator = SEPARATORS.get(path.suffix.lower())
    if not separator:
        for document in _documents_of(evaluation):
            yield json.dumps(document) + "\n"
        return
    names = ["variant", "repeat", "line", "runId", "output", "error"]
    for score in evaluation.scores:
        names += [f"score:{score.name}", f"note:{score.name}"]
    names += ["calls", "inputTokens", "outputTokens", "cost", "seconds"]
    table = ResultTable(str(path), separator, columns, (), reporter, names)
    yield table.header
    for document in _documents_of(evaluation):
        for name, value in document["scores"].items():
            note = document["scoreErrors"].get(name) or document["reasons"].get(name)
            document |= {f"score:{name}": value, f"note:{name}": note}
        yield table.line_for(document)


def _documents_of(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    for row in evaluation.rows:
        for variant, trials in zip(evaluation.variants, row.trials, strict=True):
            for repeat, trial in enumerate(trials, 1):
                scores = trial.scores.items()
                yield {
                    "variant": variant.name,
                    "repeat": repeat,
                    "line": row.number,
                    "runId": trial.run_id,
                    "output": trial.output,
                    "error": trial.error,
                    "scores": {name: score.value for name, score in scores},
                    "reasons": {name: s.reason for name, s in scores if s.reason},
                    "scoreErrors": {name: s.error for name, s in scores if s.error},
                    "usage": trial.usage.to_json(),
                    "spent": trial.spent.to_json(),
                    "judgeUsage": trial.judge_usage.to_json(),
                    "judgeSpent": trial.judge_spent.to_json(),
                    "seconds": trial.seconds,
                    "row": row.fields,
                }
