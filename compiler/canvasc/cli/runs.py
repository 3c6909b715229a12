"""`canvasc runs`: lists the stored runs and conversations, or shows or deletes one."""

import asyncio
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ..bsp import Store, StoreError, Usage
from ..compiler.diagnostics.render import printable
from ..errors import CanvascError
from ..service import conversations, stored_runs
from ..service.conversations import Kind
from ..service.files import TEST_SUFFIX, shortened
from ..service.reporting import counted
from ..service.usage_reports import USAGE_COLUMNS, node_table, usage_cells, usage_text
from . import options
from .graph import write_picture
from .hints import hint_for
from .terminal import TERMINAL, preview, show_error, show_status

_Json = dict[str, Any]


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
@options.store
@options.as_json
def runs(
    id_: str | None,
    delete: bool,
    kind: Kind | None,
    format_: str | None,
    test_file: Path | None,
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
    opened = Store(store)
    try:
        if not id_:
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
        return
    if not run_list:
        show_status("No runs", f"in {shortened(store.folder)}")
        return
    rows = [["RUN", "STATUS", "STARTED", "WORKFLOW", "MESSAGE"]]
    for run in run_list:
        started, workflow = (
            _local_time(run["startedAt"]),
            Path(run["source"] or "").name,
        )
        message = preview(run["message"], 40)
        rows.append([run["runId"], run["status"], started, workflow, message])
    _print_table(rows)
    if conversation_list:
        click.echo()
        _print_conversations(conversation_list)


def _print_conversations(headings: list[_Json]) -> None:
    rows = [["CONVERSATION", "STATUS", "STARTED", "WORKFLOW", "USER", "TURNS"]]
    for heading in headings:
        row = [
            heading["conversationId"],
            heading["status"],
            _local_time(heading["startedAt"]),
        ]
        rows.append(
            [*row, heading["workflow"], heading["user"], str(len(heading["runIds"]))]
        )
    _print_table(rows)


def _show_conversation(store: Store, id_: str, as_json: bool) -> None:
    found = asyncio.run(conversations.conversation_json(store, id_, TERMINAL))
    if as_json:
        _print_json(found)
        return
    _print_title(id_, found)
    _print_facts(workflow=found["workflow"], user=found["user"])
    _print_facts(usage=usage_text(Usage.from_json(found["usage"])))
    rows = [["TURN", "RUN", "STATUS", *USAGE_COLUMNS, "MESSAGE", "REPLY"]]
    for number, turn in enumerate(found["turns"], 1):
        reply = turn["error"] or turn["output"]
        if "questions" in turn:
            reply = turn["questions"][0]["prompt"]
        spent = usage_cells(turn["usage"])
        texts = preview(turn["message"], 40), preview(reply, 50)
        rows.append([str(number), turn["runId"], turn["status"], *spent, *texts])
    click.echo()
    _print_table(rows)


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
        return
    _print_title(run_id, run)
    _print_facts(workflow=run["source"], message=run["message"])
    if run["conversationId"]:
        _print_facts(conversation=run["conversationId"], user=run["user"])
    rows = [["STEP", "NODE", "SECONDS", "TOKENS", "WROTE", "RESULT"]]
    for number, step in enumerate(run["steps"], 1):
        seconds, tokens = f"{step['seconds']:.2f}", str(step["tokens"] or "")
        keys, result = (
            preview(", ".join(step["writes"]), 30),
            preview(step["result"], 50),
        )
        rows.append([str(number), step["node"], seconds, tokens, keys, result])
    click.echo()
    _print_table(rows)
    click.echo()
    _print_table(node_table(run["nodes"]))
    click.echo()
    _print_facts(usage=usage_text(Usage.from_json(run["usage"])))
    if (path := run["criticalPath"])["nodes"]:
        nodes = " > ".join(path["nodes"])
        _print_facts(**{"critical path": f"{path['seconds']:.2f} s, {nodes}"})
    for step in run["steps"]:
        for failure in step.get("tolerated", ()):
            _print_facts(tolerated=f"in {step['node']}, {failure}")
    _print_facts(output=run["output"], error=run["error"])
    for question in run.get("questions", ()):
        _print_facts(question=question["prompt"], asks=f"the {question['ask']}")


def _save_test(store: Store, id_: str, kind: Kind, file: Path) -> None:
    from ..testing.saving import save_scenario

    name = save_scenario(store, id_, kind, file)
    advice = f"It has the {kind}'s own texts: read it before you commit it"
    show_status("Saved", f"`{name}` in {file}. {advice}")


def _print_json(document: _Json) -> None:
    click.echo(json.dumps(document, indent=2))


def _print_title(id_: str, heading: _Json) -> None:
    started = _local_time(heading["startedAt"])
    click.echo(f"{printable(id_)}: {heading['status']}, started {started}")


def _print_facts(**facts: Any) -> None:
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name}: {preview(value, 400)}")


def _print_table(rows: list[list[str]]) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
