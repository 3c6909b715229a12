"""Measures what it costs to record a run's details, and to read a long run back."""

import asyncio
import json
import tempfile
import time
from pathlib import Path

from canvasc.bsp import Store
from canvasc.run.metadata import RunOptions
from canvasc.service.runs import WorkflowSession, prepared
from canvasc.service.trace.details import details_json
from canvasc.service.trace.reading import Traces
from canvasc.service.trace.views import View, view_json


def repeated(type_, config, rounds):
    """Returns the text of a canvas that runs one node so many times."""
    loop = {"children": ["step"], "config": {"maxIterations": rounds}}
    nodes = [
        {"id": "main", "type": "loop", "data": loop},
        {"id": "step", "type": type_, "data": {"config": config}},
    ]
    return json.dumps({"name": "Repeated", "rootAgentId": "main", "nodes": nodes})


def timed(work, *arguments):
    """Returns the result, and the processor time that it took."""
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def run(text, folder, has_details):
    """Returns the store, the run's id, and the time of the run without its build."""
    file, store = Path(folder, "canvas.json"), Store(Path(folder, str(has_details)))
    file.write_text(text)
    file.with_name("steps.py").write_text("async def nothing(state): ...")
    options = RunOptions(str(file), "bsp", {}, None, True, None, None)
    with prepared(options, store, records_prompts=has_details) as workflow:
        outcome, seconds = timed(asyncio.run, WorkflowSession(workflow).start("Hi"))
    assert store.find(outcome.result.run_id).status == "finished"
    return store, outcome.result.run_id, seconds


def reading_times(text, store, run_id):
    """Returns the time to open the run, and then to go to its last step."""
    stored, traces = store.find(run_id), Traces()
    with store.read(stored) as journal:

        def show(view):
            trace = traces.of(stored, journal)
            if current := view_json(trace, view, lambda _: text)["current"]:
                details_json(trace, journal, trace.by_id[current["id"]])

        return timed(show, View())[1], timed(show, View(place=10**9))[1]


def measured(text):
    with tempfile.TemporaryDirectory() as folder:
        *_, plain = run(text, folder, False)
        store, run_id, detailed = run(text, folder, True)
        return plain, detailed, *reading_times(text, store, run_id)


def main():
    function, model = {"function": "steps.py:nothing"}, {"instruction": "Go on."}
    cases = {
        "10,000 calls of an empty function in a loop": repeated(
            "custom", function, 10_000
        ),
        "100 calls of a mock model in a loop": repeated("llm", model, 100),
    }
    # The first run imports what the others need.
    with tempfile.TemporaryDirectory() as folder:
        run(repeated("llm", model, 1), folder, True)
    print("| | Without details | With details | Ratio | Opening it | Going to a step |")
    print("| --- | --- | --- | --- | --- | --- |")
    for title, text in cases.items():
        samples = [measured(text) for _ in range(3)]
        plain, detailed, opening, going = map(min, zip(*samples, strict=True))
        cells = f"{plain:.2f} s | {detailed:.2f} s | {detailed / plain:.2f}"
        print(f"| {title} | {cells} | {opening:.2f} s | {going:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
