"""Measures how a store grows with the turns of a conversation, and with appends to a key."""

import json
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from random import Random

from canvasc.bsp import Store
from canvasc.compiler.pipeline import compile_canvas
from canvasc.run import Runner

STEPS = b"""
from random import Random

def kilobyte(seed):
    return Random(seed).randbytes(500).hex()

async def reply(state):
    return {"result": kilobyte(state["user_input"])[:200]}

async def append(state):
    log = state["log"]
    more = kilobyte(len(log))
    return {"log": log + (more if isinstance(log, str) else [more])}
"""


def root_agent(folder, function, rounds):
    """Returns a workflow that calls one function of `STEPS` so many times in a turn."""
    step = {"function": f"steps.py:{function}"}
    if function == "append":
        step["outputs"] = ["log"]
    loop = {"children": ["step"], "config": {"maxIterations": rounds}}
    canvas = {
        "name": f"{function}_{rounds}",
        "rootAgentId": "main",
        "inputs": {"log": {}},
        "nodes": [
            {"id": "main", "type": "loop", "data": loop},
            {"id": "step", "type": "custom", "data": {"config": step}},
        ],
    }
    read = {"steps.py": STEPS}.get
    package = compile_canvas(json.dumps(canvas).encode(), "", read).package
    for name, text in package.files.items():
        path = Path(folder, package.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return import_module(package.name).agent.root_agent


def measured(root, turns, empty, by_id):
    """Returns the store's size and the processor time, as cells of a table."""
    with tempfile.TemporaryDirectory() as folder:
        runner, last = Runner(root, store=Store(folder)), None
        began = time.process_time()
        for number in range(turns):
            where = {"conversation": "c"} if by_id else {"after": last}
            inputs = {} if last else {"log": empty}
            message = Random(number).randbytes(50).hex()
            last = runner.invoke(message, inputs=inputs, **where)
        seconds = time.process_time() - began
        return f"{Path(folder, 'runs.db').stat().st_size / 1e6:.2f} | {seconds:.2f}"


def main():
    cases = [
        ("160 turns, by `after`", "reply", 1, 160, "", False),
        ("160 turns, by `conversation`", "reply", 1, 160, "", True),
        ("320 turns, by `conversation`", "reply", 1, 320, "", True),
        ("500 appends to a list, in a loop", "append", 500, 1, [], False),
        ("500 appends to a string, in a loop", "append", 500, 1, "", False),
        ("500 appends to a list, one a turn", "append", 1, 500, [], True),
        ("500 appends to a string, one a turn", "append", 1, 500, "", True),
    ]
    print("| | MB | CPU seconds |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(folder)
        for title, function, rounds, turns, empty, by_id in cases:
            root = root_agent(folder, function, rounds)
            print(f"| {title} | {measured(root, turns, empty, by_id)} |", flush=True)


if __name__ == "__main__":
    main()
