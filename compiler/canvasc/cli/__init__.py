"""The command line: the only layer that touches the user's files or the terminal.

Each command imports what it needs when it runs, as imports are most of a short run.
"""

import gc
import json
import sys
from pathlib import Path

import click

from .. import __version__
from ..service.files import TEST_SUFFIX
from .run_commands import FORMATS, STORE, TARGET, resume, run, runs, worker
from .team_commands import FORMAT, import_, test

_CANVASES = click.argument(
    "canvases",
    metavar="CANVAS...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path),
)
_OUTPUT = click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="generated",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the packages go.",
)


@click.group(
    commands=[run, resume, runs, worker, test, import_],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, "--version", message="canvasc %(version)s")
def canvasc() -> None:
    """Compiles a drawn agent workflow into plain Google ADK Python."""


@canvasc.command()
@_CANVASES
@_OUTPUT
@TARGET
@click.option("--check", is_flag=True, help="Write nothing; fail if output is stale.")
@click.option(
    "--force", is_flag=True, help="Overwrite edited files, and what is in the way."
)
@click.option("--watch", is_flag=True, help="Build again when a source file changes.")
@click.option("--timestamp", is_flag=True, help="Put the time in the header.")
@FORMAT
def build(
    canvases: tuple[Path, ...],
    output: Path,
    target: str | None,
    check: bool,
    force: bool,
    watch: bool,
    timestamp: bool,
    annotates: bool,
) -> None:
    """Write a Python package for each canvas. A CANVAS may be a folder or a glob."""
    if check and (watch or force):
        raise click.UsageError("--check writes nothing: leave out --watch and --force.")
    from ..service.canvas_search import canvases_named
    from .build import Builder

    builder = Builder(output, force, timestamp, target, annotates)
    if watch:
        from .watch import watch_and_build

        watch_and_build(canvases, builder)
    else:
        act = builder.verify if check else builder.build
        sys.exit(0 if act(canvases_named(canvases)) else 1)


@canvasc.command()
@_CANVASES
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@FORMAT
def check(
    canvases: tuple[Path, ...], as_json: bool, strict: bool, annotates: bool
) -> None:
    """Report each canvas's faults. A CANVAS may be a folder or a glob."""
    if as_json and annotates:
        raise click.UsageError("--json prints nothing else: leave out --format.")
    from ..service.canvas_search import canvases_named
    from ..service.files import CanvasFile
    from .terminal import show_diagnostics, show_status

    is_valid, everything = True, []
    for file in map(CanvasFile, canvases_named(canvases)):
        found, analysis = file.check()
        passes = analysis is not None and not (strict and found)
        is_valid = is_valid and passes
        everything += found
        if not as_json:
            show_diagnostics(found, file.name, annotates)
        if not as_json and passes:
            show_status("Checked", file.name)
    if as_json:
        diagnostics = [diagnostic.as_json() for diagnostic in everything]
        click.echo(
            json.dumps({"valid": is_valid, "diagnostics": diagnostics}, indent=2)
        )
    sys.exit(0 if is_valid else 1)


@canvasc.command()
@click.argument("canvas", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--format",
    "format_",
    type=click.Choice(FORMATS),
    help="By default FILE's, or mermaid.",
)
@click.option(
    "-o", "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path)
)
def graph(canvas: Path, format_: str | None, output: Path | None) -> None:
    """Draw a canvas. SVG needs Graphviz."""
    from .drawing import draw_canvas

    sys.exit(draw_canvas(canvas, format_, output))


@canvasc.command()
@click.argument("canvas", type=click.Path(dir_okay=False, path_type=Path))
@_OUTPUT
@STORE
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="By default a free one.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def studio(
    canvas: Path, output: Path, store: Path, port: int, no_browser: bool
) -> None:
    """Draw, build and run a canvas in the browser. A missing file is a new canvas."""
    if canvas.name.endswith(TEST_SUFFIX):
        raise click.UsageError(f"a NAME{TEST_SUFFIX} is for `canvasc test`.")
    from ..server.studio.serving import serve

    sys.exit(serve(canvas, output, store, port, not no_browser))


@canvasc.command()
@click.argument("code", required=False)
def explain(code: str | None) -> None:
    """Describe a diagnostic, with an example. Without CODE, list them."""
    from ..compiler.diagnostics import closest, did_you_mean
    from ..compiler.explain import explain, summary
    from ..compiler.rules import RULES

    rules = {rule.code.value: rule for rule in RULES}
    if code is None:
        click.echo(
            "\n".join(f"{name:22}{summary(rule)}" for name, rule in rules.items())
        )
    elif rule := rules.get(code.upper().replace("-", "_")):
        click.echo(explain(rule), nl=False)
    else:
        hint = did_you_mean(closest(code, rules), "`canvasc explain` lists them.")
        raise click.UsageError(f"no diagnostic has the code {code!r}: {hint}")


@canvasc.command()
def schema() -> None:
    """Print the JSON Schema of a canvas."""
    from ..compiler.canvas.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@canvasc.command()
@click.argument("file", default="canvas.json", type=click.Path(path_type=Path))
def init(file: Path) -> None:
    """Write a starter canvas to FILE (canvas.json)."""
    from .starter import write_starter

    write_starter(file)


def main() -> None:
    # A build makes many objects that all live to its end. So garbage is seldom looked
    # for, and not at all on the way out.
    gc.set_threshold(200_000)
    try:
        canvasc(prog_name="canvasc")
    except OSError as error:
        from .terminal import describe_os_error, show_error

        show_error(describe_os_error(error))
        sys.exit(1)
    finally:
        gc.freeze()
