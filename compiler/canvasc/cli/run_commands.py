"""The options of `run`, `resume`, `runs` and `worker`."""

import sys
from pathlib import Path

import click

from ..service.files import TEST_SUFFIX

FORMATS = ("mermaid", "dot", "svg")
TARGET = click.option(
    "--target",
    type=click.Choice(["agents", "workflow"]),
    help="ADK's containers, or its graph Workflow. By default the first, if it will do.",
)
_JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
STORE = click.option(
    "--store",
    metavar="DIR",
    default=".canvasc",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where runs are kept.",
)


_ADDRESS = click.option(
    "--address",
    metavar="HOST:PORT",
    help="Temporal's. By default TEMPORAL_ADDRESS, or localhost:7233.",
)
_NAMESPACE = click.option(
    "--namespace",
    metavar="NAME",
    help="Temporal's. By default TEMPORAL_NAMESPACE, or `default`.",
)
_TASK_QUEUE = click.option(
    "--task-queue",
    metavar="NAME",
    help="Temporal's. By default TEMPORAL_TASK_QUEUE, or `canvasc`.",
)
ALLOW_NETWORK = click.option(
    "--allow-network",
    is_flag=True,
    help="Lets your steps and tools open connections, though the models are not real.",
)
_BATCH_CONCURRENCY = 8


def _as_pairs(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair[1:]:
            raise click.BadParameter(f"write KEY=VALUE, not {pair!r}")
    return {key: value for key, _, value in (pair.partition("=") for pair in pairs)}


@click.command()
@click.argument(
    "source", metavar="CANVAS|PACKAGE", type=click.Path(exists=True, path_type=Path)
)
@click.argument("message", required=False)
@click.option(
    "--runtime",
    type=click.Choice(["bsp", "adk", "temporal"]),
    default="bsp",
    show_default=True,
    help="Our scheduler, ADK's own Runner, or our scheduler on Temporal's workers.",
)
@TARGET
@click.option(
    "--input",
    "inputs",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_as_pairs,
    help="An input.",
)
@click.option(
    "--model", metavar="NAME", help="One model for all nodes, such as openai/gpt-5."
)
@click.option(
    "--mock", is_flag=True, help="Placeholder replies: no key and no network."
)
@ALLOW_NETWORK
@click.option(
    "--replies",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Scripted replies: {NODE_ID: [reply, ...]}.",
)
@click.option("--run-id", metavar="ID", help="What to call the run, or the batch.")
@click.option(
    "--batch",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    help='A run for each line: {"message", "inputs"}.',
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where a batch's results go. By default standard output.",
)
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1, 1000),
    help=f"A batch's runs, and model calls, at once. By default {_BATCH_CONCURRENCY}.",
)
@_ADDRESS
@_NAMESPACE
@_TASK_QUEUE
@STORE
@_JSON
def run(
    source: Path,
    message: str | None,
    runtime: str,
    target: str | None,
    inputs: dict[str, str],
    model: str | None,
    mock: bool,
    allow_network: bool,
    replies: Path | None,
    run_id: str | None,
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
    if not batch and (output or concurrency):
        raise click.UsageError("-o and --concurrency go with --batch.")
    if runtime != "temporal" and any(server.values()):
        raise click.UsageError(
            "--address, --namespace and --task-queue go with --runtime temporal."
        )
    if mock and model:
        raise click.UsageError("--mock calls no model: leave out --model.")
    if run_id is not None and not (run_id.strip() and run_id.isprintable()):
        raise click.BadParameter("it must be a name", param_hint="--run-id")
    from ..run.metadata import RunOptions
    from .running import start_run

    script = str(replies.absolute()) if replies else None
    job = RunOptions(
        str(source.absolute()),
        runtime,
        inputs,
        model,
        mock,
        script,
        target,
        _given(server),
        allow_network,
    )
    if batch:
        from .batching import Batch, run_batch

        sys.exit(
            run_batch(
                Batch(job, batch, output, concurrency or _BATCH_CONCURRENCY, run_id),
                store,
            )
        )
    sys.exit(start_run(job, message, run_id, store, as_json))


@click.command()
@click.argument("run_id")
@click.option("--answer", metavar="TEXT", help="The answer that the run waits for.")
@click.option(
    "--question",
    metavar="ID",
    help="The question that it answers. By default the first.",
)
@click.option("--node", metavar="ID", help="Or the node whose question it answers.")
@ALLOW_NETWORK
@STORE
@_JSON
def resume(
    run_id: str,
    answer: str | None,
    node: str | None,
    question: str | None,
    allow_network: bool,
    store: Path,
    as_json: bool,
) -> None:
    """Go on with a run that waits, failed, was stopped or was killed."""
    for option, value in (("--node", node), ("--question", question)):
        if value is not None and answer is None:
            raise click.UsageError(f"{option} goes with --answer.")
    from .running import resume_run

    sys.exit(
        resume_run(
            run_id, answer, node, question, store, as_json, allow_network=allow_network
        )
    )


@click.command()
@click.argument("run_id", required=False)
@click.option(
    "--graph",
    "format_",
    type=click.Choice(FORMATS),
    is_flag=False,
    flag_value="mermaid",
    help="Draw the canvas, with the path that the run took.",
)
@click.option(
    "--save-test",
    "test_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add the run to FILE, a NAME.test.json, as a scenario.",
)
@STORE
@_JSON
def runs(
    run_id: str | None,
    format_: str | None,
    test_file: Path | None,
    store: Path,
    as_json: bool,
) -> None:
    """List the stored runs, or show one step by step."""
    if test_file:
        if as_json or format_ or not run_id:
            raise click.UsageError(
                "--save-test takes a RUN_ID, and no --json or --graph."
            )
        if not test_file.name.endswith(TEST_SUFFIX):
            raise click.BadParameter(
                f"its name must end in {TEST_SUFFIX}", param_hint="--save-test"
            )
        from .saving_tests import save_test

        sys.exit(save_test(run_id, store, test_file))
    if not format_:
        from .stored_runs import show_runs

        sys.exit(show_runs(run_id, store, as_json))
    if as_json or not run_id:
        raise click.UsageError("--graph takes a RUN_ID, and no --json.")
    from .drawing import draw_run

    sys.exit(draw_run(run_id, store, format_))


@click.command()
@click.argument(
    "sources",
    metavar="CANVAS|PACKAGE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@TARGET
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=64,
    show_default=True,
    help="Steps, and model calls, at once for each workflow.",
)
@_ADDRESS
@_NAMESPACE
@_TASK_QUEUE
def worker(
    sources: tuple[Path, ...],
    target: str | None,
    concurrency: int,
    **server: str | None,
) -> None:
    """Run the steps of these workflows for Temporal, until it is stopped."""
    from .working import work

    sys.exit(work(sources, target, concurrency, _given(server)))


def _given(options: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in options.items() if value}
