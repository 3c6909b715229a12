"""Times `canvasc build` beside langgraph-gen and ADK's YAML loader, whole process.

Each tool is given the same chain of model steps in its own format. The tools take
turns, so that a busy machine slows them all alike, and the median is reported.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

BIN = Path(sys.executable).parent
LOAD_YAML = (
    "from google.adk.agents.config_agent_utils import from_config\n"
    "assert len(from_config('root.yaml').sub_agents) == {steps}"
)
# Every tool is measured with its bytecode cached, as it is once installed.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


def instruction(step):
    source = f"result_{step - 1}" if step else "user_input"
    return f"Do part {step} of the work, starting from {{{source}}}."


def canvas(steps, edit=""):
    nodes = [
        {
            "id": f"n{step}",
            "type": "llm",
            "position": {"x": 200 * step, "y": 0},
            "data": {
                "label": f"Step{step}",
                "config": {
                    "instruction": instruction(step)
                    + (edit if step == steps // 2 else ""),
                    "outputKey": f"result_{step}",
                },
            },
        }
        for step in range(steps)
    ]
    children = [node["id"] for node in nodes]
    root = {"id": "main", "type": "sequential", "data": {"children": children}}
    return json.dumps({"name": "Chain", "rootAgentId": "main", "nodes": [root, *nodes]})


def graph(nodes):
    """Returns a graph of forks and joins, with a loop edge around every tenth of them."""
    steps = json.loads(canvas(nodes))["nodes"][1:]
    edges = []
    for first in range(0, nodes - 4, 4):
        for a, b in ((0, 1), (0, 2), (2, 3), (1, 4), (3, 4)):
            edges.append({"source": f"n{first + a}", "target": f"n{first + b}"})
        steps[first + 2]["data"]["config"]["instruction"] = instruction(first + 1)
        if first % 40 == 0:
            edges.append(
                {"source": f"n{first + 4}", "target": f"n{first}", "type": "loop"}
            )
    return json.dumps(
        {
            "name": "Graph",
            "rootAgentId": "n0",
            "nodes": steps[: first + 5],
            "edges": edges,
        }
    )


def commands(nodes, folder):
    """Writes each tool's input, and returns the command that reads it."""
    folder.mkdir()
    steps = nodes - 1
    (folder / "canvas.json").write_text(canvas(steps))
    (folder / "graph.json").write_text(graph(nodes))
    ours = {
        "canvasc build": [BIN / "canvasc", "build", "canvas.json"],
        "canvasc build, a free graph": [BIN / "canvasc", "build", "graph.json"],
        "canvasc check": [BIN / "canvasc", "check", "canvas.json"],
    }
    if nodes > 1000:
        return ours
    names = [f"step{step}" for step in range(steps)]
    for step, name in enumerate(names):
        (folder / f"{name}.yaml").write_text(
            f"name: {name}\nmodel: gemini-3.5-flash\n"
            f"instruction: {instruction(step)}\noutput_key: result_{step}\n"
        )
    (folder / "root.yaml").write_text(
        "agent_class: SequentialAgent\nname: main\nsub_agents:\n"
        + "".join(f"  - config_path: {name}.yaml\n" for name in names)
    )
    edges = zip(["__start__", *names], [*names, "__end__"], strict=True)
    (folder / "graph.yml").write_text(
        "name: Chain\nnodes:\n"
        + "".join(f"  - name: {name}\n" for name in names)
        + "edges:\n"
        + "".join(f"  - from: {a}\n    to: {b}\n" for a, b in edges)
    )
    return ours | {
        "langgraph-gen": [BIN / "langgraph-gen", "graph.yml"],
        "ADK YAML loader": [sys.executable, "-c", LOAD_YAML.format(steps=steps)],
    }


def cold_run(command, folder):
    """Returns the seconds and the peak memory in MB, with no output from an earlier run."""
    shutil.rmtree(folder / "generated", ignore_errors=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def rebuilds(folder, steps, runs):
    """Measures the seconds from saving one node's edit until `--watch` has built it."""
    command = [BIN / "canvasc", "build", "--watch", "canvas.json"]
    with subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True
    ) as watcher:
        try:
            next(line for line in watcher.stderr if line.startswith("Watching"))
            for run in range(runs):
                time.sleep(0.2)
                edited = canvas(steps, f" Edit {run}.")
                start = time.perf_counter()
                (folder / "canvas.json").write_text(edited)
                next(line for line in watcher.stderr if line.startswith("Built"))
                yield time.perf_counter() - start
                assert (
                    f"Edit {run}." in (folder / "generated/chain/agent.py").read_text()
                )
        finally:
            watcher.terminate()


def measure(scratch, runs):
    jobs = {
        (tool, nodes): (command, scratch / str(nodes))
        for nodes in (100, 1000, 10_000)
        for tool, command in commands(nodes, scratch / str(nodes)).items()
    }
    times, edits, memory = defaultdict(list), [], 0
    # The first round only fills the caches of bytecode and of the file system.
    for is_counted in [False] + [True] * runs:
        for job, how in jobs.items():
            seconds, peak = cold_run(*how)
            if is_counted:
                times[job].append(seconds)
            if job == ("canvasc build", 1000) and is_counted:
                edits += rebuilds(how[1], 999, 3)
            if job == ("canvasc build", 10_000):
                memory = max(memory, peak)
    return {job: median(all_) for job, all_ in times.items()}, memory, median(edits)


def report(seconds, memory, rebuild):
    print(
        "| Seconds | 100 nodes | 1000 nodes | 10,000 nodes |\n| --- | --- | --- | --- |"
    )
    for tool in dict.fromkeys(tool for tool, _ in seconds):
        cells = (seconds.get((tool, nodes)) for nodes in (100, 1000, 10_000))
        print(f"| {tool} | {' | '.join(f'{c:.2f}' if c else '' for c in cells)} |")
    small, medium, large = (seconds["canvasc build", n] for n in (100, 1000, 10_000))
    graphs = [seconds["canvasc build, a free graph", n] for n in (1000, 10_000)]
    peers = {
        nodes: min(seconds["langgraph-gen", nodes], seconds["ADK YAML loader", nodes])
        for nodes in (100, 1000)
    }
    print("\n| Measure | Result | Target |\n| --- | --- | --- |")
    for name, result, target in (
        ("100 nodes / the faster peer", small / peers[100], 0.3),
        ("1000 nodes / the faster peer", medium / peers[1000], 0.5),
        ("A free graph of 1000 / that peer's chain", graphs[0] / peers[1000], 0.5),
        ("10,000 nodes / 1000 nodes", large / medium, 12),
        ("A free graph of 10,000 / one of 1000", graphs[1] / graphs[0], 12),
        ("Peak memory at 10,000 nodes, MB", memory, 500),
        (
            f"`--watch` rebuild ({rebuild * 1000:.0f} ms) / cold build",
            rebuild / medium,
            0.1,
        ),
    ):
        missed = "" if result <= target else " (missed)"
        print(f"| {name} | {result:.3g}{missed} | at most {target} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    with tempfile.TemporaryDirectory() as directory:
        report(*measure(Path(directory), parser.parse_args().runs))
