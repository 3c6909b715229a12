"""Reads the runs in a store, and describes them as the JSON that front ends give out.

No workflow is loaded for that, so it is quick.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ..bsp import Store, Usage
from ..bsp.journal import WITHDRAWN, Journal, Step, Summary
from ..bsp.ledger import usage_by_node
from ..bsp.store import StoredRun
from ..diagram import Arrow, Box, Picture
from ..errors import CannotRun, NotWaiting, ResumesOnlyWithAnswer, Start
from ..run.metadata import RunMetadata, RunOptions
from ..shim.files.objects import File, is_file
from .environment import read_environment, require_temporal
from .reporting import SILENT, Reporter, counted
from .trace.details import error_json, row_json
from .trace.reading import Traces
from .usage_reports import critical_path_json, nodes_json, usage_of_run


class Answer(NamedTuple):
    """It is for the question with the id `question`, for that of `node`, or else the first."""

    text: str
    node: str | None = None
    question: str | None = None


async def list_runs(store: Store, reporter: Reporter = SILENT) -> list[StoredRun]:
    """Returns all runs, the latest first."""
    return await up_to_date(store, store.runs(), reporter)


async def find_run(store: Store, run_id: str, reporter: Reporter = SILENT) -> StoredRun:
    (run,) = await up_to_date(store, [store.find(run_id)], reporter)
    return run


async def up_to_date(
    store: Store, runs: list[StoredRun], reporter: Reporter
) -> list[StoredRun]:
    """Asks Temporal about its runs, as those go on while no process follows them."""
    unattended = [
        run
        for run in runs
        if run.status in ("stopped", "waiting") and RunMetadata.of(run).temporal_server
    ]
    if not unattended:
        return runs
    try:
        require_temporal()
        from ..run.temporal.history import catch_up

        if options := RunMetadata.of(unattended[0]).options:
            read_environment(Path(options.source))
        fresh = {run.id: run for run in await catch_up(store, unattended)}
    except CannotRun as fault:
        text = f"{fault.message}, so its runs are as they were last seen"
        reporter.warning("canvasc", text)
        return runs
    return [fresh.get(run.id, run) for run in runs]


def summary_of(store: Store, run: StoredRun) -> Summary | None:
    """Returns how the run ended or what it waits for, or None if it has done neither."""
    with store.read(run) as journal:
        return journal.summary()


def usage_of(store: Store, run: StoredRun) -> Usage:
    """Returns what the run has spent so far, also if it is running or was killed."""
    with store.read(run) as journal:
        return usage_of_run(journal, journal.summary())


def options_to_resume(run: StoredRun, has_answer: bool) -> RunOptions:
    """Returns the options that the run began with. Raises if it cannot be resumed."""
    metadata = RunMetadata.of(run)
    if metadata.damage:
        cause = f"its options cannot be read ({metadata.damage})"
        raise CannotRun(f"the run {run.id} is damaged: {cause}", "start a new run")
    if not metadata.options:
        raise CannotRun(f"{run.id} was started from Python", "resume it there")
    if run.status == WITHDRAWN:
        message = (
            f"{run.id} no longer waits: a later message has withdrawn its questions"
        )
        raise CannotRun(message, "send another message to its conversation")
    if run.status != "waiting":
        if has_answer:
            raise NotWaiting(f"{run.id} is {run.status}, and waits for no answer")
        if metadata.options.runtime == "adk":
            raise ResumesOnlyWithAnswer(f"{run.id} ran on ADK's own Runner")
    return metadata.options._replace(server=metadata.temporal_server)


def options_to_fork(
    run: StoredRun,
    mock: bool | None = None,
    model: str | None = None,
    allow_network: bool = False,
) -> RunOptions:
    """Returns the run's options, with any that are given. Raises if it cannot be forked."""
    options = RunMetadata.of(run).options or options_to_resume(run, has_answer=False)
    if options.runtime == "adk":
        message = (
            f"{run.id} ran on ADK's own Runner, which keeps too little of each step"
        )
        raise CannotRun(message, "run it once on the scheduler, which is the default")
    if run.status == "running":
        raise CannotRun(f"{run.id} is still running", "let it end, or stop it")
    if model or mock is False:
        options = options._replace(
            mock=False, replies=None, model=model or options.model
        )
    elif mock:
        options = options._replace(mock=True, model=None)
    allow_network = allow_network or options.allow_network
    return options._replace(runtime="bsp", server=None, allow_network=allow_network)


def refusal_of(store: Store, run: StoredRun, answer: Answer) -> str | None:
    """Says why the run would not take the answer, without loading its workflow."""
    from ..run.answers import AnswerRefused, answers_for

    with store.read(run) as journal:
        try:
            answers_for(journal, answer.text, answer.node, answer.question)
        except AnswerRefused as refused:
            return str(refused)
    return None


def result_json(run_id: str | None, summary: Summary) -> dict[str, Any]:
    """Returns the document that `run --json` prints."""
    document = {
        "runId": run_id,
        "status": summary.status,
        "output": summary.output,
        "state": summary.state,
        "path": summary.path,
        "error": summary.error,
        "usage": summary.usage.to_json(),
    }
    if summary.saved.calls:
        document["withoutCache"] = {
            "usage": (summary.usage + summary.saved).to_json(),
            "seconds": round(summary.uncached_seconds, 3) or None,
        }
    if summary.files:
        document["files"] = summary.files
    if summary.questions:
        document["questions"] = [
            {
                "id": q.id,
                "node": q.node,
                "prompt": q.prompt,
                "choices": q.choices,
                "ask": q.ask,
            }
            for q in summary.questions
        ]
    return document


def file_objects_in(output: Any) -> Iterator[File]:
    """Yields the files that an output describes, whose bytes the caller is given too."""
    if is_file(output):
        yield output
    elif isinstance(output, dict | list):
        for item in output.values() if isinstance(output, dict) else output:
            yield from file_objects_in(item)


def heading_json(run: StoredRun) -> dict[str, Any]:
    """Returns what a list of runs says about this one."""
    metadata = RunMetadata.of(run)
    options = metadata.options
    return {
        "runId": run.id,
        "status": run.status,
        "startedAt": time_json(run.started_at),
        "source": options.source if options else None,
        "runtime": options.runtime if options else "bsp",
        "message": metadata.message,
        "conversationId": run.conversation,
        "user": run.user,
        **({"fork": metadata.fork} if metadata.fork else {}),
        **({"onlyNode": options.node} if options and options.node else {}),
    }


def time_json(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def step_json(step: Step) -> dict[str, Any]:
    document = {
        "node": step.label,
        "seconds": round(step.seconds, 3),
        "tokens": step.outcome.usage.tokens,
        "usage": step.outcome.usage.to_json(),
        "writes": dict(step.outcome.writes),
        "result": step.outcome.result,
    }
    if step.outcome.tolerated:
        document["tolerated"] = step.outcome.tolerated
    return document


def run_json(store: Store, run: StoredRun) -> dict[str, Any]:
    """Returns the run's result, its heading, its steps, and where its money and time went."""
    heading = heading_json(run)
    with store.read(run) as journal:
        summary, steps = _progress_of(journal)
        spent = usage_by_node(journal)
        trace = Traces().of(run, journal)
        tree = [row_json(step) | error_json(journal, step) for step in trace.steps]
    places = {row["number"]: _place_json(row) for row in tree}
    return {
        **result_json(run.id, summary),
        **heading,
        "steps": [
            step_json(step) | _reuse_json(run, step) | places.get(step.number, {})
            for step in steps
            if step.label
        ],
        "tree": tree,
        "nodes": nodes_json(steps, spent),
        "criticalPath": critical_path_json(steps, heading["runtime"] == "bsp"),
    }


def start_named(store: Store, run: StoredRun, name: str) -> Start:
    """Reads a node's id or label, or the number of one of the steps that `run_json` lists.

    A number that is also a node's id means the node, unless it is written as `#3`.
    """
    steps, digits = _listed_steps(store, run), name.strip().removeprefix("#")
    is_number = digits.isascii() and digits.isdigit() and len(digits) < 8
    if not is_number or any(step.label == name for step in steps):
        return Start(name)
    if not 1 <= int(digits) <= len(steps):
        # A condition, or a node that has failed, may have this id.
        if not name.startswith("#"):
            return Start(name)
        hint = f"`canvasc runs {run.id}` lists them"
        raise CannotRun(f"{run.id} has {counted(len(steps), 'step')}", hint)
    return Start("", steps[int(digits) - 1].number)


def name_of_start(store: Store, run: StoredRun, start: Start) -> str:
    """Returns the text that `start_named` reads as this start."""
    rows = [step.number for step in _listed_steps(store, run)]
    return f"#{rows.index(start.step) + 1}" if start.step in rows else start.node


def _listed_steps(store: Store, run: StoredRun) -> list[Step]:
    with store.read(run) as journal:
        return [step for step in journal.steps() if step.label]


def _place_json(row: dict[str, Any]) -> dict[str, Any]:
    """Returns where a finished step ran and how it went, unless there is nothing to say."""
    fields = {"within": row["within"], "status": row["status"]}
    return {name: value for name, value in fields.items() if value not in ([], "done")}


def _reuse_json(run: StoredRun, step: Step) -> dict[str, bool]:
    fork = run.about.get("fork")
    return {"reused": True} if fork and step.number <= fork["reusedRows"] else {}


def picture_of_run(store: Store, run: StoredRun) -> Picture:
    """Returns the canvas as it was, with the nodes that ran marked."""
    with store.read(run) as journal:
        path = _progress_of(journal)[0].path
    stored = RunMetadata.of(run).picture
    picture = Picture.from_json(stored) if stored else _picture_of_path(path)
    return picture.with_path(path)


def _progress_of(journal: Journal) -> tuple[Summary, list[Step]]:
    """Returns the run's summary so far, and its steps."""
    steps, stored = journal.steps(), journal.summary()
    summary = stored or Summary(None, {}, [s.label for s in steps if s.label], None)
    return summary._replace(usage=usage_of_run(journal, stored)), steps


def _picture_of_path(path: list[str]) -> Picture:
    """A package has no canvas, so all that can be drawn is what ran after what."""
    numbers = {node: number for number, node in enumerate(dict.fromkeys(path))}
    moves = dict.fromkeys(pairwise(numbers[node] for node in path))
    arrows = [Arrow(start, end, goes_back=end <= start) for start, end in moves]
    return Picture([Box("work", node, node=node) for node in numbers], arrows)
