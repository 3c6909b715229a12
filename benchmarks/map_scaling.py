"""Times a map of 1000 and of 10,000 elements on the scheduler, each run in a new process."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

SIZES = (1000, 10_000)
BODIES = {
    "a step": {"type": "custom", "data": {"config": {"function": "steps.py:measure"}}},
    "a model": {
        "type": "llm",
        "data": {"config": {"instruction": "Sum {item.text} up."}},
    },
}
STEPS = "async def measure(state):\n    return {'result': len(state['item']['text'])}\n"


def build(folder, body):
    each = {
        "id": "each",
        "type": "map",
        "data": {"children": ["body"], "config": {"over": "rows"}},
    }
    nodes = [each, {"id": "body", **body}]
    canvas = {
        "name": "mapped",
        "rootAgentId": "each",
        "inputs": {"rows": {}},
        "nodes": nodes,
    }
    (folder / "steps.py").write_text(STEPS)
    (folder / "canvas.json").write_text(json.dumps(canvas))
    command = [sys.executable, "-m", "canvasc", "build", "--force", "canvas.json"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "generated" / "mapped"


def one_run(package, size, measure):
    """Prints the seconds of a stored run, or the most megabytes that it had allocated."""
    from canvasc.bsp import Store
    from canvasc.run import Runner
    from canvasc.run.overrides import Overrides
    from canvasc.run.package.loaded import LoadedPackage

    workflow = LoadedPackage(Path(package))
    overrides = Overrides(workflow, mock=True)
    rows = [{"id": number, "text": f"{number:080}"} for number in range(int(size))]
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(workflow.root, store=Store(folder), overrides=overrides)
        runner.invoke("Warm up", inputs={"rows": rows[:10]})
        if measure == "memory":
            tracemalloc.start()
        began = time.perf_counter()
        assert len(runner.invoke("Go", inputs={"rows": rows}).output) == len(rows)
        seconds = time.perf_counter() - began
    print(tracemalloc.get_traced_memory()[1] / 1e6 if measure == "memory" else seconds)


def measured(*words):
    return float(
        subprocess.check_output([sys.executable, __file__, "--one", *map(str, words)])
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        sys.exit(one_run(*arguments.one))
    print("| A map over | 1000 elements | 10,000 elements | Ratio | Target |")
    print("| --- | --- | --- | --- | --- |")
    for name, body in BODIES.items():
        with tempfile.TemporaryDirectory() as directory:
            package = build(Path(directory), body)
            for measure, unit, rounds in (
                ("time", "s", arguments.rounds),
                ("memory", "MB", 1),
            ):
                taken = [
                    [measured(package, n, measure) for n in SIZES]
                    for _ in range(rounds)
                ]
                small, large = map(median, zip(*taken, strict=True))
                print(
                    f"| {name}, {unit} | {small:.3g} | {large:.3g} | {large / small:.1f} | at most 12 |"
                )
