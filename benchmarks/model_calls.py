"""Times Gemini calls in a generated chain and a hand-written one. Run it with `python -m`."""

import asyncio
import json
import os
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path
from statistics import median

from benchmarks.production import model
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.runners import InMemoryRunner
from tests.support.canvases import canvas, llm, seq

from canvasc.bsp import Store
from canvasc.run import Runner
from canvasc.service.loading import loaded
from canvasc.service.reporting import SILENT

ROUNDS, RUNS = 7, 5
INSTRUCTION = "Improve the last reply."


def on_adk(root):
    runner = InMemoryRunner(root)
    return lambda name: runner.run_debug("Hello", session_id=name, quiet=True)


def on_scheduler(root, store):
    runner = Runner(root, store=store)
    return lambda name: runner.ainvoke("Hello")


def hand_written(length):
    agents = [
        LlmAgent(name=f"n{n}", model="gemini-3.5-flash", instruction=INSTRUCTION)
        for n in range(length)
    ]
    return SequentialAgent(name="main", sub_agents=agents)


def generated(length):
    path = Path(f"chain{length}.json").absolute()
    drawn = canvas(seq(*(llm(f"n{n}", INSTRUCTION) for n in range(length))))
    path.write_text(json.dumps(drawn | {"name": path.stem}))
    return loaded(path, None, SILENT)


async def cpu_of(run, names):
    began = time.process_time()
    for name in names:
        await run(name)
    return time.process_time() - began


async def later_calls(root):
    ways = {
        "hand-written, on ADK's Runner": on_adk(hand_written(10)),
        "generated, on ADK's Runner": on_adk(root),
        "generated, on the scheduler": on_scheduler(root, None),
        "the same, stored": on_scheduler(root, Store()),
    }
    times = {name: [] for name in ways}
    for number in range(ROUNDS + 1):
        for name, run in ways.items():
            seconds = await cpu_of(run, [f"{number}-{n}" for n in range(RUNS)])
            times[name].append(1000 * seconds / RUNS / 10)
    return {name: median(taken[1:]) for name, taken in times.items()}


def main():
    warnings.simplefilter("ignore")
    for name in list(os.environ):
        if name.startswith(("GOOGLE_", "GEMINI_", "ADK_", "OTEL_")):
            del os.environ[name]
    os.environ["NO_PROXY"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), model(0):
        with generated(10) as source:
            times = asyncio.run(later_calls(source.package.root))
        print("| A call in a chain of 10 | CPU ms | Ratio (target: 0.6) |")
        print("| --- | --- | --- |")
        theirs = next(iter(times.values()))
        for name, ours in times.items():
            print(f"| {name} | {ours:.2f} | {ours / theirs:.2f} |")
        print("\n| A first run | CPU s | Hand-written | Ratio (target: 0.3) |")
        print("| --- | --- | --- | --- |")
        for length in (10, 100):
            theirs = asyncio.run(cpu_of(on_adk(hand_written(length)), ["first"]))
            with generated(length) as source:
                ours = asyncio.run(cpu_of(on_adk(source.package.root), ["first"]))
            print(
                f"| {length} nodes | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |"
            )


if __name__ == "__main__":
    main()
