"""Describes a canvas's stored runs to the page as chats, without loading the workflow.

A chat is a conversation, or a run that has none, and each of its turns is a run.
"""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from ...bsp import Question, Store, turns
from ...bsp.database import FILES, connected
from ...bsp.journal import WITHDRAWN, Journal, Step, Summary
from ...bsp.replay import is_finished_node
from ...bsp.store import StoredRun
from ...bsp.usage import cost_text
from ...run.metadata import Fork, RunMetadata
from ...service.stored_runs import file_objects_in, time_json
from ...service.usage_reports import usage_of_run
from ...shim.files.objects import type_of
from .documents import Refused
from .failures import failure_of_run

Json = dict[str, Any]

_MOST_LISTED = 100
# A conversation that goes on from a run which had none is called so, and then by its id.
_AFTER = "after "


def conversation_after(run: StoredRun) -> str:
    """Returns the conversation in which the turn after this one is taken."""
    return run.conversation or _AFTER + run.id


def turn_to_follow(store: Store, run_id: str | None) -> StoredRun | None:
    """Returns the last turn of the run's chat. Nothing follows a node that has run alone."""
    last = turns_of(store, store.find(run_id))[-1] if run_id else None
    return None if last is None or _only_node(last) else last


def _only_node(run: StoredRun) -> str | None:
    options = RunMetadata.of(run).options
    return options.node if options else None


def turns_of(store: Store, run: StoredRun) -> list[StoredRun]:
    """Returns the runs of the chat that this one is in, the earliest first."""
    conversation = store.get_conversation(conversation_after(run))
    latest: StoredRun | None = (
        store.find(conversation.runs[-1]) if conversation else run
    )
    found = []
    while latest:
        found.append(latest)
        latest = _turn_before(store, latest)
    return found[::-1]


def _turn_before(store: Store, run: StoredRun) -> StoredRun | None:
    with connected(store.folder) as database:
        if parent := turns.parent_of(database, run.number):
            query = "SELECT id FROM runs WHERE number = ?"
            row = database.execute(query, (parent.run,)).fetchone()
            return store.get(row[0]) if row else None
    if fork := RunMetadata.of(run).fork:
        if fork["earlierRunIds"]:
            return store.get(fork["earlierRunIds"][-1])
        # The original's conversation may have gone on from a run which had none.
        original = store.get(fork["runId"])
        if original and original.number < run.number:
            return _turn_before(store, original)
    if run.conversation and run.conversation.startswith(_AFTER):
        lone = store.get(run.conversation.removeprefix(_AFTER))
        return lone if lone and lone.number < run.number else None
    return None


def headings_of(runs: Iterable[StoredRun]) -> list[Json]:
    """Lists the chats that these runs are in. Both lists have the latest first."""
    chats: dict[str, list[StoredRun]] = {}
    for run in runs:
        chats.setdefault(conversation_after(run), []).append(run)
    return [
        {
            "runId": own[0].id,
            "status": own[0].status,
            "startedAt": time_json(own[0].started_at),
            "message": _heading_of(own[-1])[:100],
            "runIds": [run.id for run in own],
        }
        for own in list(chats.values())[:_MOST_LISTED]
    ]


def _heading_of(first: StoredRun) -> str:
    """A fork has its original's message, so it needs a mark to be told from that."""
    metadata = RunMetadata.of(first)
    message = metadata.message or ""
    if _only_node(first):
        return f"(one node) {message}"
    return f"(again) {message}" if metadata.fork else message


def chat_json(store: Store, run: StoredRun, known_version: str | None) -> Json:
    """Returns only the chat's version if that is the known one, so that polling is cheap."""
    runs = turns_of(store, run)
    with store.read(runs[-1]) as journal:
        summary = journal.summary()
        asked = [question.id for question in summary.questions] if summary else []
        standing = [[(own.id, own.status) for own in runs], journal.step_count, asked]
    version = sha256(repr(standing).encode()).hexdigest()
    if version == known_version:
        return {"version": version}
    inputs: dict[str, str] = {}
    for own in runs:
        options = RunMetadata.of(own).options
        for key, given in options.inputs.items() if options else ():
            inputs[key] = given if isinstance(given, str) else given[-1]
    last = runs[-1]
    hands_state_on = bool(last.conversation) or last.status == "finished"
    return {
        "version": version,
        "turns": [_turn_json(store, own) for own in runs],
        "inputs": inputs,
        "keepsInputs": hands_state_on and not _only_node(last),
    }


def _turn_json(store: Store, run: StoredRun) -> Json:
    metadata = RunMetadata.of(run)
    with store.read(run) as journal:
        summary, steps = journal.summary(), journal.steps()
        usage, attached = usage_of_run(journal, summary), _attached_to(journal)
    summary = summary or Summary(None, {}, [], None)
    error = None if run.status == WITHDRAWN else summary.error
    return {
        "runId": run.id,
        "status": run.status,
        "message": metadata.message or "",
        "attached": attached,
        "entries": _with_output(list(_entries_in(steps)), summary),
        "files": [name for name, _ in _reply_files(summary)],
        "questions": [_question_json(question) for question in summary.questions],
        "failure": failure_of_run(error)._asdict() if error else None,
        "isMock": bool(metadata.options and metadata.options.mock),
        "fork": _fork_json(store, metadata.fork) if metadata.fork else None,
        "onlyNode": _only_node(run),
        "seconds": summary.uncached_seconds or None,
        "tokens": usage.tokens,
        "cost": cost_text(usage.cost) if usage.cost != 0 else None,
    }


def _fork_json(store: Store, fork: Fork) -> Json:
    original = store.get(fork["runId"])
    return {**fork, "startedAt": time_json(original.started_at) if original else None}


def _attached_to(journal: Journal) -> list[str]:
    """Returns the names of the files that came with the turn's message."""
    database = journal.database
    if not turns.turn_of_run(database, journal.number):
        return []
    first = turns.first_checkpoint(database, journal.number)
    with journal.reading("its message"):
        message = turns.read_events(database, first, journal.shared_texts)[-1]
    links = [part["file_data"] for part in _parts_of(message) if "file_data" in part]
    return [link.get("display_name") or "file" for link in links]


def _entries_in(steps: Iterable[Step]) -> Iterator[Json]:
    """Yields what the steps have said to the user, and what the user has answered."""
    for step in steps:
        answers = [call[3] for call in step.outcome.calls if call[1] == "answers"]
        if answers and (asked := _last_answered(step.outcome.messages)):
            yield {"kind": "question", "text": asked}
        for answer in answers:
            yield {"kind": "answer", "text": answer}
        events = step.outcome.messages if is_finished_node(step) else ()
        for event in events:
            parts = (part for part in _parts_of(event) if not part.get("thought"))
            text = "".join(part.get("text") or "" for part in parts)
            if text.strip() and event.get("author") != "user":
                yield {"kind": "reply", "text": text}


def _last_answered(events: Iterable[Json]) -> str:
    """Words the last question in a step's events that has its answer."""
    text, calls = "", {}
    for event in events:
        notes = (event.get("custom_metadata") or {}).get("canvasc", {})
        text = notes.get("question", text)
        for part in _parts_of(event):
            if call := part.get("function_call"):
                calls[call.get("id")] = call.get("args") or {}
            elif event.get("author") == "user" and part.get("function_response"):
                arguments = calls.get(part["function_response"].get("id"), {})
                text = str(arguments.get("message", ""))
                if approved := arguments.get("originalFunctionCall"):
                    given = json.dumps(approved.get("args") or {}, ensure_ascii=False)
                    text = f"May it call the tool {approved['name']}?\n{given}"
    return text


def _parts_of(event: Mapping[str, Any]) -> list[Json]:
    return list((event.get("content") or {}).get("parts") or ())


def _with_output(entries: list[Json], summary: Summary) -> list[Json]:
    """Ends the entries with the run's output, so that none of its words are there twice."""
    output = summary.output
    if output is None:
        return entries
    if not isinstance(output, str):
        data = json.dumps(output, indent=2, ensure_ascii=False)
        others = [entry for entry in entries if not _is_reply_with(entry, output)]
        return [*others, {"kind": "data", "text": data}]
    answers = [
        index for index, entry in enumerate(entries) if entry["kind"] == "answer"
    ]
    kept, rest, last_answer = [], output, max(answers, default=0)
    for index, entry in enumerate(entries):
        text = entry["text"].strip()
        if entry["kind"] != "reply" or text not in output:
            kept.append(entry)
        elif index < last_answer and rest.lstrip().startswith(text):
            # What was said before a question stays there.
            kept.append(entry)
            rest = rest.lstrip().removeprefix(text).lstrip()
    return [*kept, {"kind": "reply", "text": rest}] if rest else kept


def _is_reply_with(entry: Json, value: Any) -> bool:
    try:
        return bool(entry["kind"] == "reply" and json.loads(entry["text"]) == value)
    except ValueError:
        return False


def _question_json(question: Question) -> Json:
    described: Json = {
        "id": question.id,
        "node": question.node,
        "prompt": question.prompt,
        "choices": question.choices,
        "isSecret": question.is_secret,
    }
    if approval := question.approval:
        arguments = json.dumps(approval["arguments"], indent=2, ensure_ascii=False)
        described["approval"] = {**approval, "arguments": arguments}
    return described


def _reply_files(summary: Summary) -> list[tuple[str, str | None]]:
    """Returns each file's name, with its digest if the store's database has its bytes."""
    described = {
        (f["name"], f["sha256"]): None for f in file_objects_in(summary.output)
    }
    return [*((Path(path).name, None) for path in summary.files), *described]


def reply_file_json(store: Store, run: StoredRun, index: int) -> Json:
    with store.read(run) as journal:
        summary = journal.summary()
        files = _reply_files(summary) if summary else []
        if not 0 <= index < len(files):
            raise Refused("that reply has no such file")
        name, digest = files[index]
        if digest is None:
            data = (store.folder / FILES / name).read_bytes()
        else:
            query = "SELECT data FROM blobs WHERE digest = ?"
            if not (row := journal.database.execute(query, (digest,)).fetchone()):
                raise Refused(f"the store does not have the file {name}")
            (data,) = row
    return {"type": type_of(name), "data": base64.b64encode(data).decode()}
