"""`canvasc run`: runs a workflow on a message, as a chat, or on a batch of messages."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import Path

import click

from ..bsp import Store
from ..bsp.store import new_run_id
from ..run.metadata import RunOptions
from ..service.batch.engine import BatchOptions, prepared_batch
from ..service.environment import process_network
from ..service.resume_hints import how_to_answer
from ..service.runs import WorkflowSession, prepared
from ..service.spending import spending_for
from ..shim.core.threads import event_loop
from . import options
from .run_output import RunOutput, run_output
from .terminal import TERMINAL, show_status

_BATCH_CONCURRENCY = 8


@click.command()
@click.argument("source", metavar="CANVAS|PACKAGE", type=options.EXISTING_PATH)
@click.argument("message", required=False)
@click.option(
    "--runtime",
    type=click.Choice(["bsp", "adk", "temporal"]),
    default="bsp",
    show_default=True,
    help="Our scheduler, ADK's own Runner, or our scheduler on Temporal's workers.",
)
@options.target
@options.inputs
@click.option(
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    type=options.EXISTING_FILE,
    help="Attach a file to the message. It may be repeated.",
)
@options.model
@options.mock
@options.allow_network
@options.replies
@options.cache
@options.max_cost
@options.run_id
@click.option("--node", metavar="NODE", help="Run only this node, on the --set values.")
@options.values
@click.option(
    "--conversation",
    metavar="ID",
    help="Go on with this stored conversation, or start it.",
)
@click.option(
    "--user", metavar="NAME", help="Whose conversation, memory and `user:` keys it has."
)
@click.option(
    "--batch",
    metavar="FILE",
    type=options.DATA_FILE,
    help="A run for each row of a CSV, TSV, Excel or JSON Lines file.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.FILE,
    help="Where a batch's results go, as JSON Lines, .csv or .tsv. By default standard output.",
)
@click.option(
    "--concurrency",
    metavar="N",
    type=options.CONCURRENCY,
    help=f"A batch's runs, and model calls, at once. By default {_BATCH_CONCURRENCY}.",
)
@options.temporal_server
@options.store
@options.as_json
def run(
    source: Path,
    message: str | None,
    runtime: str,
    target: str | None,
    inputs: dict[str, str | list[str]],
    files: tuple[Path, ...],
    model: str | None,
    mock: bool,
    allow_network: bool,
    replies: Path | None,
    cache: bool,
    max_cost: float | None,
    new_id: str | None,
    node: str | None,
    values: dict[str, str | list[str]],
    conversation: str | None,
    user: str | None,
    batch: Path | None,
    output: Path | None,
    concurrency: int | None,
    store: Path,
    as_json: bool,
    **server: str | None,
) -> None:
    """Run a workflow on a message, or on a batch of them. With neither, chat with it."""
    if batch and message is not None:
        raise click.UsageError(
            "--batch takes its messages from FILE: leave out MESSAGE."
        )
    if batch and (conversation is not None or user is not None):
        raise click.UsageError(
            "the lines of a batch share nothing: leave out --conversation and --user."
        )
    if batch and files:
        raise click.UsageError(
            "each line of a batch names its own `files`: leave out --file."
        )
    if not batch and (output or concurrency):
        raise click.UsageError("-o and --concurrency go with --batch.")
    if (values and node is None) or (node is not None and (batch or conversation)):
        raise click.UsageError(
            "--set goes with --node, and no --batch or --conversation."
        )
    options.check_run_options(runtime, server, mock, model)
    run_options = RunOptions(
        source=str(source.absolute()),
        runtime=runtime,
        inputs=inputs | values,
        model=model,
        mock=mock,
        replies=str(replies.absolute()) if replies else None,
        target=target,
        server=options.given(server),
        allow_network=allow_network,
        node=node,
    )
    opened, spending = Store(store), spending_for(cache, max_cost)
    with run_output(as_json and not batch) as printer, process_network(run_options):
        if batch:
            concurrency = concurrency or _BATCH_CONCURRENCY
            batch_options = BatchOptions(
                run_options, batch, output, concurrency, new_id, spending
            )
            _run_batch(batch_options, opened, printer)
            return
        keys = None
        if node is not None:
            from ..service.single_nodes import node_run

            run_options, keys, message = node_run(run_options, message, TERMINAL)
        # A conversation that has begun has its inputs in its state.
        is_new = not (keys or conversation and opened.get_conversation(conversation))
        with prepared(
            run_options, opened, TERMINAL, checks_inputs=is_new, spending=spending
        ) as workflow:
            session = WorkflowSession(
                workflow, keys, conversation=conversation, user=user
            )
            _run_turns(session, message, files, new_id, printer)


def _run_turns(
    session: WorkflowSession,
    message: str | None,
    files: Sequence[Path],
    name: str | None,
    output: RunOutput,
) -> None:
    """The files are attached to the first message."""
    messages = _messages(message, output.as_json, has_files=bool(files))
    with event_loop() as loop:
        for number, text in enumerate(messages, 1):
            run_id = name or new_run_id()
            if name and number > 1:
                run_id = f"{name}-{number}"
            turn = partial(
                session.start, text, run_id, files=files if number == 1 else ()
            )
            outcome = output.take_turn(loop, session, run_id, turn)
            if outcome.result.questions or outcome.is_stopped:
                break


def _messages(message: str | None, as_json: bool, has_files: bool) -> Iterator[str]:
    """Without a message it is a chat, a line a turn. One JSON document is one turn."""
    if message is not None:
        yield message
    elif as_json:
        yield "" if sys.stdin.isatty() else sys.stdin.read().removesuffix("\n")
    elif sys.stdin.isatty():
        show_status("Chat", "until `exit` or Ctrl-D")
        with suppress(click.Abort):
            while (line := click.prompt("you", err=True)).strip() != "exit":
                yield line
    else:
        lines = (line.rstrip("\r\n") for line in sys.stdin if line.strip())
        if not (first := next(lines, "")) and not has_files:
            raise click.UsageError("give a MESSAGE, or lines on standard input.")
        yield from takewhile(lambda line: line.strip() != "exit", chain([first], lines))


def _run_batch(batch_options: BatchOptions, store: Store, output: RunOutput) -> None:
    from .progress import BatchProgress, run_interruptibly

    is_piped = str(batch_options.file) == "-"
    file = sys.stdin.fileno() if is_piped else batch_options.file
    with (
        open(file, "rb", closefd=not is_piped) as lines,
        prepared_batch(batch_options, lines, store, TERMINAL) as batch,
    ):
        if batch.changed_file:
            show_status("Changed", f"{batch.changed_file}, so every line runs afresh")
        name = "standard input" if is_piped else str(file)
        progress = BatchProgress(name, batch.size, output.stream)
        run_interruptibly(batch.run(progress), "the batch")
    if progress.kept:
        kept = f"{progress.kept:,} from an earlier start"
        show_status("Kept", f"{kept}; with a new --run-id all run afresh")
    if progress.counts["waiting"]:
        hint = how_to_answer("RUN_ID", store)
        show_status("Waiting", f"{hint}, and start the batch again")
        output.status = 3
    if progress.counts["failed"]:
        output.status = 1
    progress.show_end()
    if batch_options.spending and batch_options.spending.has_stopped:
        raise batch_options.spending.stop_error()
