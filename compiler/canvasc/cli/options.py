"""The options and arguments that several commands share."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..errors import NoCanvas

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
CONCURRENCY = click.IntRange(1, 1000)
PORT = click.IntRange(0, 65535)
PICTURE_FORMAT = click.Choice(["mermaid", "dot", "svg"])
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _as_limit(context: object, parameter: object, limit: float | None) -> float | None:
    if limit is not None and not 0 <= limit < float("inf"):
        raise click.BadParameter("it must be a number of dollars, 0 or more")
    return limit


def _as_name(context: object, parameter: object, name: str | None) -> str | None:
    if name is not None and not (name.strip() and name.isprintable()):
        raise click.BadParameter("it must be a name")
    return name


def _as_pairs(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str | list[str]]:
    """A key that is repeated gets a list, which an input of type `files` takes whole."""
    values = defaultdict(list)
    for text in texts:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"write KEY=VALUE, not {text!r}")
        values[key].append(value)
    return {key: given if given[1:] else given[0] for key, given in values.items()}


canvases = click.argument(
    "canvases",
    metavar="CANVAS...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path),
)
sources = click.argument(
    "sources", metavar="CANVAS|PACKAGE...", nargs=-1, required=True, type=EXISTING_PATH
)
output_folder = click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="generated",
    show_default=True,
    type=_FOLDER,
    help="Where the packages go.",
)
store = click.option(
    "--store",
    metavar="DIR",
    default=".canvasc",
    show_default=True,
    type=_FOLDER,
    help="Where runs are kept.",
)
target = click.option(
    "--target",
    type=click.Choice(["agents", "workflow"]),
    help="ADK's containers, or its graph Workflow. By default the first, if it will do.",
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document."
)
annotates = click.option(
    "--format",
    "annotates",
    type=click.Choice(["text", "github"]),
    default="text",
    callback=lambda context, parameter, value: value == "github",
    help="With github, also print annotations for GitHub Actions.",
)
inputs = click.option(
    "--input",
    "inputs",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_as_pairs,
    help="An input. That of a file input is a path; repeat it for several files.",
)
values = click.option(
    "--set",
    "values",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_as_pairs,
    help="A value for a key of the state: text, or else JSON. It may be repeated.",
)
run_id = click.option(
    "--run-id",
    "new_id",
    metavar="ID",
    callback=_as_name,
    help="What to call the new run, or the batch.",
)
model = click.option(
    "--model", metavar="NAME", help="One model for all nodes, such as openai/gpt-5."
)
mock = click.option(
    "--mock", is_flag=True, help="Placeholder replies: no key and no network."
)
replies = click.option(
    "--replies",
    metavar="FILE",
    type=EXISTING_FILE,
    help="Scripted replies: {NODE_ID: [reply, ...]}.",
)
cache = click.option(
    "--cache", is_flag=True, help="Answer repeated requests from the store's cache."
)
max_cost = click.option(
    "--max-cost",
    metavar="DOLLARS",
    type=float,
    callback=_as_limit,
    help="Stop, ready to go on, once this command has spent so much.",
)
allow_network = click.option(
    "--allow-network",
    is_flag=True,
    help="Lets your steps and tools open connections, though the models are not real.",
)


def temporal_server(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options that say where Temporal is."""
    for option, metavar, default in (
        ("--task-queue", "NAME", "TEMPORAL_TASK_QUEUE, or `canvasc`"),
        ("--namespace", "NAME", "TEMPORAL_NAMESPACE, or `default`"),
        ("--address", "HOST:PORT", "TEMPORAL_ADDRESS, or localhost:7233"),
    ):
        text = f"Temporal's. By default {default}."
        command = click.option(option, metavar=metavar, help=text)(command)
    return command


def limit(name: str, default: float, text: str, least: int = 1) -> Callable[..., Any]:
    whole_number = click.IntRange(least)
    return click.option(
        name, metavar="N", type=whole_number, default=default, help=text
    )


def check_run_options(
    runtime: str, server: dict[str, str | None], mock: bool, model: str | None
) -> None:
    if runtime != "temporal" and any(server.values()):
        raise click.UsageError(
            "--address, --namespace and --task-queue go with --runtime temporal."
        )
    if mock and model:
        raise click.UsageError("--mock calls no model: leave out --model.")


def given(values: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


@contextmanager
def canvases_must_exist() -> Iterator[None]:
    """Makes it a usage error if a CANVAS argument stands for no canvas."""
    try:
        yield
    except NoCanvas as fault:
        raise click.BadParameter(fault.message) from None
