"""Lays out stored runs and conversations as lines of text, from their JSON documents."""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import wcwidth

from ..bsp import Usage
from ..compiler.diagnostics.render import printable
from .reporting import preview
from .usage_reports import USAGE_COLUMNS, node_table, usage_cells, usage_text

_Json = dict[str, Any]

_MOST_TRACEBACKS = 3


def list_lines(runs: list[_Json], conversations: list[_Json]) -> Iterator[str]:
    """Yields a table of the runs, and beneath it one of the conversations, if any."""
    rows = [["RUN", "STATUS", "STARTED", "WORKFLOW", "MESSAGE"]]
    for run in runs:
        started = _local_time(run["startedAt"])
        workflow = Path(run["source"] or "").name
        message = preview(run["message"], 40)
        rows.append([run["runId"], run["status"], started, workflow, message])
    yield from table_lines(rows)
    if not conversations:
        return
    rows = [["CONVERSATION", "STATUS", "STARTED", "WORKFLOW", "USER", "TURNS"]]
    for heading in conversations:
        started, turns = _local_time(heading["startedAt"]), str(len(heading["runIds"]))
        row = [heading["conversationId"], heading["status"], started]
        rows.append([*row, heading["workflow"], heading["user"], turns])
    yield ""
    yield from table_lines(rows)


def conversation_lines(id_: str, conversation: _Json) -> Iterator[str]:
    """Yields the facts of a conversation, and a table of its turns."""
    yield _title(id_, conversation)
    yield from _facts(workflow=conversation["workflow"], user=conversation["user"])
    yield from _facts(usage=usage_text(Usage.from_json(conversation["usage"])))
    rows = [["TURN", "RUN", "STATUS", *USAGE_COLUMNS, "MESSAGE", "REPLY"]]
    for number, turn in enumerate(conversation["turns"], 1):
        reply = turn["error"] or turn["output"]
        if "questions" in turn:
            reply = turn["questions"][0]["prompt"]
        spent = usage_cells(turn["usage"])
        texts = preview(turn["message"], 40), preview(reply, 50)
        rows.append([str(number), turn["runId"], turn["status"], *spent, *texts])
    yield ""
    yield from table_lines(rows)


def run_lines(run_id: str, run: _Json) -> Iterator[str]:
    """Yields the facts of a run, with a table of its steps and one of its nodes."""
    yield _title(run_id, run)
    yield from _facts(workflow=run["source"], message=run["message"])
    if fork := run.get("fork"):
        yield from _facts(forked=f"from {fork['runId']}, at {', '.join(fork['nodes'])}")
        yield from _facts(edited=", ".join(fork["editedKeys"]) or None)
    yield from _facts(**{"only the node": run.get("onlyNode")})
    if run["conversationId"]:
        yield from _facts(conversation=run["conversationId"], user=run["user"])
    for table in (_step_table(run["steps"]), node_table(run["nodes"])):
        yield ""
        yield from table_lines(table)
    yield ""
    yield from _facts(usage=usage_text(Usage.from_json(run["usage"])))
    if uncached := run.get("withoutCache"):
        whole = usage_text(Usage.from_json(uncached["usage"]))
        yield from _facts(**{"without the cache": whole})
    if (path := run["criticalPath"])["nodes"]:
        nodes = " > ".join(path["nodes"])
        yield from _facts(**{"critical path": f"{path['seconds']:.2f} s, {nodes}"})
    yield from _failure_lines(run["tree"])
    for step in run["steps"]:
        for failure in step.get("tolerated", ()):
            yield from _facts(tolerated=f"in {step['node']}, {failure}")
    yield from _facts(output=run["output"], error=run["error"])
    for question in run.get("questions", ()):
        yield from _facts(question=question["prompt"], asks=f"the {question['ask']}")


def table_lines(
    rows: Sequence[Sequence[str]], right_aligned: Container[int] = ()
) -> Iterator[str]:
    """Yields the rows with their columns aligned, and safe to print.

    A wide character counts twice, as it does in a terminal.
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(wcwidth.width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = []
        for place, cell in enumerate(row):
            pad = wcwidth.rjust if place in right_aligned else wcwidth.ljust
            padded.append(pad(cell, widths[place]))
        yield "  ".join(padded).rstrip()


def _step_table(steps: list[_Json]) -> list[list[str]]:
    rows = [["STEP", "NODE", "SECONDS", "TOKENS", "WROTE", "RESULT"]]
    for number, step in enumerate(steps, 1):
        seconds, tokens = f"{step['seconds']:.2f}", str(step["tokens"] or "")
        seconds = "reused" if step.get("reused") else seconds
        keys = preview(", ".join(step["writes"]), 30)
        result = preview(step["result"], 50)
        node = step["node"] + (" (failed)" if step.get("status") == "failed" else "")
        rows.append([str(number), node, seconds, tokens, keys, result])
    places = [preview(" > ".join(step.get("within", ())), 60) for step in steps]
    if any(places):
        for row, place in zip(rows, ["WITHIN", *places], strict=True):
            row.insert(2, place)
    return rows


def _failure_lines(tree: list[_Json]) -> Iterator[str]:
    """Yields the tracebacks of the last steps that have failed in the user's code."""
    failed = [step for step in tree if step.get("traceback")]
    for step in failed[-_MOST_TRACEBACKS:]:
        yield from _facts(failed=" > ".join([*step["within"], step["label"]]))
        # The first line only says that a traceback follows.
        for line in step["traceback"].splitlines()[1:]:
            yield f"  {printable(line)}"


def _title(id_: str, heading: _Json) -> str:
    started = _local_time(heading["startedAt"])
    return f"{printable(id_)}: {heading['status']}, started {started}"


def _facts(**facts: Any) -> Iterator[str]:
    for name, value in facts.items():
        if value is not None:
            yield f"{name}: {preview(value, 400)}"


def _local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
