"""`canvasc runs`: lists the stored runs and conversations, or shows or deletes one."""

import asyncio
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ..bsp import Store, StoreError
from ..errors import CanvascError
from ..service import conversations, run_reports, stored_runs
from ..service.command_hints import hint_for
from ..service.conversations import Kind
from ..service.files import TEST_SUFFIX, shortened
from ..service.reporting import counted
from . import options
from .graph import write_picture
from .terminal import TERMINAL, show_error, show_status


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--delete", is_flag=True, help="Delete the run or the conversation.")
@click.option(
    "--kind",
    type=click.Choice(["run", "conversation"]),
    help="What ID names, if a run and a conversation both have it.",
)
@click.option(
    "--graph",
    "format_",
    type=options.PICTURE_FORMAT,
    is_flag=False,
    flag_value="mermaid",
    help="Draw the canvas, with the path that the run took.",
)
@click.option(
    "--save-test",
    "test_file",
    metavar="FILE",
    type=options.FILE,
    help="Add the run or the conversation to FILE, a NAME.test.json, as a scenario.",
)
@click.option("--clear-cache", is_flag=True, help="Delete all cached replies.")
@options.store
@options.as_json
def runs(
    id_: str | None,
    delete: bool,
    kind: Kind | None,
    format_: str | None,
    test_file: Path | None,
    clear_cache: bool,
    store: Path,
    as_json: bool,
) -> None:
    """List the stored runs and conversations, or show or delete the one with this ID."""
    if delete and (format_ or test_file or not id_):
        raise click.UsageError("--delete takes an ID, and no --graph or --save-test.")
    if kind and (format_ or not id_):
        raise click.UsageError("--kind takes an ID, and no --graph.")
    if test_file and (as_json or format_ or not id_):
        raise click.UsageError("--save-test takes an ID, and no --json or --graph.")
    if test_file and not test_file.name.endswith(TEST_SUFFIX):
        message = f"its name must end in {TEST_SUFFIX}"
        raise click.BadParameter(message, param_hint="--save-test")
    if format_ and (as_json or not id_):
        raise click.UsageError("--graph takes a RUN_ID, and no --json.")
    if clear_cache and (id_ or as_json):
        raise click.UsageError("--clear-cache takes no ID and no --json.")
    opened = Store(store)
    try:
        if clear_cache:
            show_status(
                "Cleared", f"the replies of {counted(opened.clear_cache(), 'call')}"
            )
        elif not id_:
            _show_all(opened, as_json)
        elif format_:
            picture = stored_runs.picture_of_run(opened, opened.find(id_))
            sys.exit(write_picture(picture, format_, None))
        else:
            kind = kind or conversations.kind_of(opened, id_, must_be_unique=delete)
            if delete:
                _delete(opened, id_, kind, as_json)
            elif test_file:
                _save_test(opened, id_, kind, test_file)
            elif kind == "run":
                _show_run(opened, id_, as_json)
            else:
                _show_conversation(opened, id_, as_json)
    except (CanvascError, StoreError) as error:
        show_error(
            str(error), hint_for(error) if isinstance(error, CanvascError) else ""
        )
        if as_json:
            _print_json({"error": str(error)})
        sys.exit(1)


def _show_all(store: Store, as_json: bool) -> None:
    found = asyncio.run(stored_runs.list_runs(store, TERMINAL))
    run_list = [stored_runs.heading_json(run) for run in found]
    conversation_list = conversations.conversations_json(store, found)
    if as_json:
        _print_json({"runs": run_list, "conversations": conversation_list})
    elif run_list:
        _print_lines(run_reports.list_lines(run_list, conversation_list))
    else:
        show_status("No runs", f"in {shortened(store.folder)}")


def _show_conversation(store: Store, id_: str, as_json: bool) -> None:
    found = asyncio.run(conversations.conversation_json(store, id_, TERMINAL))
    if as_json:
        _print_json(found)
    else:
        _print_lines(run_reports.conversation_lines(id_, found))


def _delete(store: Store, id_: str, kind: Kind, as_json: bool) -> None:
    run_ids = asyncio.run(conversations.delete(store, id_, kind, TERMINAL))
    if kind == "run":
        show_status("Deleted", f"the run {id_}")
    else:
        show_status(
            "Deleted", f"the conversation {id_}, with {counted(len(run_ids), 'run')}"
        )
    if as_json:
        _print_json({"deleted": kind, "runIds": run_ids})


def _show_run(store: Store, run_id: str, as_json: bool) -> None:
    found = asyncio.run(stored_runs.find_run(store, run_id, TERMINAL))
    run = stored_runs.run_json(store, found)
    if as_json:
        _print_json(run)
    else:
        _print_lines(run_reports.run_lines(run_id, run))


def _save_test(store: Store, id_: str, kind: Kind, file: Path) -> None:
    from ..testing.saving import save_scenario

    name = save_scenario(store, id_, kind, file)
    advice = f"It has the {kind}'s own texts: read it before you commit it"
    show_status("Saved", f"`{name}` in {file}. {advice}")


def _print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document, indent=2))


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
