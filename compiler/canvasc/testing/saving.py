"""Saves a stored run or conversation as a scenario, which replays what answered it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..bsp import Store
from ..bsp.journal import CANCELLED, WITHDRAWN, Step, Summary
from ..bsp.replay import ATTEMPT, EDITED, GIVEN_UP, PAUSED
from ..compiler import json_layout
from ..compiler.canvas import json_text
from ..compiler.dataflow.fields import MESSAGE_KEYS
from ..compiler.diagnostics import Report
from ..compiler.diagnostics.source import Source
from ..errors import CanvascError, NotRecorded
from ..run.calls.recording import Entry
from ..run.metadata import RunMetadata, RunOptions
from ..service.conversations import Kind
from ..service.files import TEST_SUFFIX, CanvasFile, canvas_beside, replace_file
from .format import RESULT_FIELDS
from .saved_files import SavedFiles

_Json = dict[str, Any]
# What was recorded, by a scenario's field and then by the name of the node or the tool.
_Script = dict[str, dict[str, list[Any]]]


class _Recorded(NamedTuple):
    """What the store has of one run."""

    metadata: RunMetadata
    options: RunOptions
    start_state: _Json
    script: _Script
    summary: Summary
    is_withdrawn: bool


def save_scenario(store: Store, id_: str, kind: Kind, file: Path) -> str:
    """Adds a scenario to the file, which keeps all that it has. Returns its name."""
    conversation = store.get_conversation(id_) if kind == "conversation" else None
    name, run_ids = f"{kind} {id_}", conversation.runs if conversation else [id_]
    add_scenario(store, run_ids, name, file, as_turns=bool(conversation))
    return name


def add_scenario(
    store: Store, run_ids: Sequence[str], name: str, file: Path, as_turns: bool
) -> None:
    """Saves these runs under the name. The file's other text stays as it is written."""
    runs = [_recorded(store, run_id) for run_id in run_ids]
    source = Path(runs[-1].options.source)
    files = SavedFiles(store, file)
    turns = [_turn_of(run, before, files) for run, before in zip(runs, [None, *runs])]
    body = {"turns": turns} if as_turns else turns[0]
    scenario = {"name": name, **_settings_for(runs), **body}
    text, document = (
        _read_file(file, source) if file.exists() else ("", _new_file(file, source))
    )
    for other in document["scenarios"]:
        if isinstance(other, dict) and other.get("name") == name:
            hint = "rename or remove that one"
            raise CanvascError(f"{file} has a scenario `{name}` already", hint)
    if others := len(document["scenarios"]):
        text = _with_scenario(text, others, scenario)
    else:
        text = json_layout.dumps(document | {"scenarios": [scenario]})
    files.write()
    replace_file(file, text)


def _with_scenario(text: str, others: int, scenario: _Json) -> str:
    """Writes the scenario after the last of the others, and indents it as that one is."""
    source = Source(text)
    start, end = source.extent_of(("scenarios", others - 1))
    line = text[source.line_at(start)[1][0] : start]
    indent = line[: len(line) - len(line.lstrip())]
    line_break = "\r\n" if "\r\n" in text else "\n"
    lines = json_layout.dumps(scenario).rstrip("\n").split("\n")
    added = "".join(line_break + indent + line for line in lines)
    return f"{text[:end]},{added}{text[end:]}"


def _new_file(file: Path, source: Path) -> _Json:
    canvas = canvas_beside(file)
    if _is_another_canvas(source, canvas):
        relative = Path(os.path.relpath(source, file.parent)).as_posix()
        return {"canvas": relative, "scenarios": []}
    if not canvas.is_file():
        hint = f"save it as NAME{TEST_SUFFIX}, beside the canvas NAME.json"
        raise CanvascError(f"there is no canvas {canvas}", hint)
    return {"scenarios": []}


def _read_file(file: Path, source: Path) -> tuple[str, _Json]:
    report: Report = []
    text = json_text.decode(CanvasFile(file).read(), report)
    document: Any = None if report else json_text.parse(text, report)
    scenarios = document.get("scenarios") if isinstance(document, dict) else None
    if report or not isinstance(scenarios, list):
        hint = "mend it, or name another"
        raise CanvascError(f"{file} is there, and is no scenario file", hint)
    canvas = canvas_beside(file)
    if document.get("canvas"):
        canvas = file.parent / str(document["canvas"])
    if _is_another_canvas(source, canvas):
        message = f"{file} is for {canvas}, and the run is of {source}"
        raise CanvascError(message, "name another file")
    return text, dict(document)


def _is_another_canvas(source: Path, canvas: Path) -> bool:
    """A run of a package is taken to be a run of whichever canvas the file tests."""
    is_package = source.suffix == ".py" or source.is_dir()
    return not is_package and source.resolve() != canvas.resolve()


def _recorded(store: Store, run_id: str) -> _Recorded:
    run = store.find(run_id)
    metadata = RunMetadata.of(run)
    if metadata.resets is None or not metadata.options:
        raise NotRecorded(f"the replies of {run_id} were not recorded")
    with store.read(run) as journal:
        if not (summary := journal.summary()):
            raise CanvascError(f"{run_id} is {run.status}", "let it end, or resume it")
        if run.status == CANCELLED:
            raise CanvascError(f"{run_id} was cancelled, which no scenario can repeat")
        with journal.reading("its record"):
            steps = journal.steps()
            state, script = journal.start()["state"], _script_in(steps)
    if reason := _why_unrepeatable(metadata, steps):
        hint = "run the whole workflow, and save that run"
        raise CanvascError(f"{run_id} {reason}, which no scenario can repeat", hint)
    is_withdrawn = run.status == WITHDRAWN
    return _Recorded(metadata, metadata.options, state, script, summary, is_withdrawn)


def _why_unrepeatable(metadata: RunMetadata, steps: Sequence[Step]) -> str | None:
    """A scenario runs the whole canvas as it is now, and replaces only calls and answers."""
    if metadata.options and metadata.options.node:
        return "has run one node alone"
    if any(step.node.startswith(EDITED) for step in steps):
        return "has had its state edited"
    stale = metadata.fork["staleRows"] if metadata.fork else ()
    if any(step.number in stale and not step.outcome.calls for step in steps):
        return "has kept the old result of an edited node"
    return None


def _script_in(steps: Sequence[Step]) -> _Script:
    script: _Script = defaultdict(lambda: defaultdict(list))
    entries = sorted(_entries(steps), key=lambda entry: list(entry.place))
    for _, field, name, value in entries:
        script[field][name].append(
            _shortest(value) if field == "toolResults" else value
        )
    return script


def _settings_for(runs: list[_Recorded]) -> _Json:
    """Returns the fields that hold for a whole scenario."""
    settings: _Json = {}
    for run in runs:
        if run.metadata.needs_mock:
            settings["mock"] = "delegate"
        if run.summary.error is not None and not run.is_withdrawn:
            # What ran beside the failure, and how far it got, depends on the runtime.
            settings["allowUnused"] = True
            if run.options.runtime == "adk":
                settings["runtimes"] = ["adk"]
    return settings


def _turn_of(run: _Recorded, before: _Recorded | None, files: SavedFiles) -> _Json:
    """Its inputs are the keys that it began with, and the turn `before` had not left so."""
    left = before.summary.state if before else {}
    unchanged = {key for key in left if left[key] == run.start_state.get(key)}
    cleared = {*MESSAGE_KEYS, *(run.metadata.resets or ())}
    inputs = _without(run.start_state, cleared | unchanged)
    turn = {
        "message": run.metadata.message,
        "files": files.paths_for(run.summary.state.get("user_files")),
        "inputs": {key: files.paths_for(value) for key, value in inputs.items()},
        "replies": run.script["replies"],
        "toolResults": run.script["toolResults"],
        "answers": run.script["answers"],
        "unknownTools": list(run.script["unknownTools"]),
        "expect": _expectation_of(run),
    }
    return {field: value for field, value in turn.items() if value}


def _expectation_of(run: _Recorded) -> _Json:
    summary, script = run.summary, run.script
    if run.is_withdrawn:
        return {"path": summary.path, "waitsAt": True}
    if summary.error is not None:
        return {"failure": _repeatable_part(summary.error, script)}
    if summary.questions:
        nodes = [question.node for question in summary.questions]
        return {"path": summary.path, "waitsAt": nodes}
    state = _without(summary.state, set(MESSAGE_KEYS))
    return {"path": summary.path, "state": state, "output": summary.output}


def _without(state: _Json, keys: set[str]) -> _Json:
    return {key: value for key, value in state.items() if key not in keys}


def _entries(steps: Sequence[Step]) -> list[Entry]:
    """Returns the recorded calls, but not those of an attempt that a resume made again."""
    latest_attempts = {
        (step.node.removeprefix(ATTEMPT), step.after): step
        for step in steps
        if step.outcome.calls and not step.node.startswith(PAUSED)
    }
    pauses = [step for step in steps if step.node.startswith(PAUSED)]
    kept = sorted([*latest_attempts.values(), *pauses], key=lambda step: step.number)
    entries = [
        (step.number, Entry(*call)) for step in kept for call in step.outcome.calls
    ]
    for step in steps:
        if step.node == GIVEN_UP:
            entries = _without_repeated(entries, step)
    return [entry for _, entry in entries]


def _without_repeated(
    entries: list[tuple[int, Entry]], given_up: Step
) -> list[tuple[int, Entry]]:
    """Drops the calls in a place that was given up, if that place has run again since."""
    place = given_up.outcome.result
    numbers = {
        number for number, entry in entries if entry.place[: len(place)] == place
    }
    if max(numbers, default=0) <= given_up.number:
        return entries
    return [
        (number, entry)
        for number, entry in entries
        if number > given_up.number or number not in numbers
    ]


def _shortest(result: _Json) -> Any:
    """Writes `{"returns": VALUE}` as VALUE, where that cannot be misread."""
    value = result.get("returns")
    is_ambiguous = isinstance(value, dict) and bool(value.keys() & RESULT_FIELDS)
    return value if list(result) == ["returns"] and not is_ambiguous else result


def _repeatable_part(error: str, script: _Script) -> str:
    """Returns the start of the message, where a scripted error will end it in other words."""
    if _has_field(script["toolResults"], {"raises"}) and " raised " in error:
        return error.partition(" raised ")[0]
    if _has_field(script["replies"], {"error", "finish"}):
        node, failed, _ = error.partition(" failed")
        return node + failed
    return error


def _has_field(values_by_name: dict[str, list[Any]], fields: set[str]) -> bool:
    values = (value for own in values_by_name.values() for value in own)
    return any(isinstance(value, dict) and value.keys() & fields for value in values)
