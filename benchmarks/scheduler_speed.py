"""Times the BSP scheduler beside LangGraph, pydantic-graph and ADK, in one process.

The engines take turns, so that a busy machine slows them all alike.
"""

import argparse
import asyncio
import gc
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import engines
from engines import node
from google.adk.models import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai.types import Content, GenerateContentResponseUsageMetadata, Part
from scheduler_report import SHAPES, draw_chart, report

STATES = {
    "small": {"data": "x"},
    # This is 1 MB of JSON in many small objects, which is the slowest kind to copy.
    "1 MB": {"data": [{"id": 10_000 + i, "text": f"{i:075}"} for i in range(10_000)]},
}


class Instant(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        usage = GenerateContentResponseUsageMetadata(
            prompt_token_count=1, candidates_token_count=1
        )
        yield LlmResponse(
            content=Content(role="model", parts=[Part(text="Done.")]),
            usage_metadata=usage,
        )


def contestants(scratch):
    """Returns the function that runs each case, by (engine, shape, state, steps)."""
    store, runs = scratch / "store", {}
    for shape in SHAPES:
        root = engines.generated_shape(shape, 1000, scratch)
        each = {
            "canvasc": engines.canvasc(root),
            "canvasc's Graph": engines.canvasc_graph(shape, 1000),
            "LangGraph": engines.lang_graph(shape, 1000),
            "pydantic-graph": engines.pydantic_graph(shape, 1000),
            "ADK": engines.adk_shape(shape, 1000),
            "canvasc, durable": engines.canvasc(root, store),
            "LangGraph, SQLite": engines.lang_graph(shape, 1000, store),
        }
        runs |= {
            (name, shape, state, 1000): run
            for name, run in each.items()
            for state in STATES
        }
        root = engines.generated_shape(shape, 10_000, scratch)
        runs["canvasc", shape, "small", 10_000] = engines.canvasc(root)
        runs["canvasc, durable", shape, "small", 10_000] = engines.canvasc(root, store)

    ids = [f"n{i}" for i in range(20)]
    calls = [node(id_, "llm", instruction="Go.", outputKey=id_) for id_ in ids]
    root = engines.generated([node("main", "sequential", ids), *calls], scratch)
    for agent in root.sub_agents:
        agent.model = Instant(model="instant")
    runs["canvasc", "models", "small", 20] = engines.canvasc(root)
    runs["canvasc, durable", "models", "small", 20] = engines.canvasc(root, store)
    runs["ADK", "models", "small", 20] = engines.adk(root)
    return runs


async def uneven_branches(scratch):
    """Times branches of 1.0 + 0.1 and 0.1 + 1.0 seconds, in containers and as edges."""
    lengths = {"a": "long", "b": "short", "c": "short", "d": "long"}
    steps = [
        node(id_, "custom", function=f"steps.py:{name}")
        for id_, name in lengths.items()
    ]
    branches = [node(pair, "sequential", pair) for pair in ("ab", "cd")]
    contained = [node("main", "parallel", ["ab", "cd"]), *branches, *steps]
    drawn = [node("s", "start"), *steps, node("j", "noop")]
    edges = [
        {"source": a, "target": b} for a, b in ("sa", "ab", "bj", "sc", "cd", "dj")
    ]
    medians = []
    for root in (
        engines.generated(contained, scratch),
        engines.generated(drawn, scratch, edges=edges),
    ):
        run, times = engines.canvasc(root, scratch / "store"), []
        for _ in range(3):
            began = time.perf_counter()
            await run({})
            times.append(time.perf_counter() - began)
        medians.append(median(times))
    return medians


async def measure(scratch, rounds):
    runs, costs, sizes = contestants(scratch), defaultdict(list), {}
    # No engine pays for collecting the objects that the others are made of.
    gc.collect()
    gc.freeze()
    for number in range(rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        for case, run in runs.items():
            engine, _, state, steps = case
            # That takes half a minute and a gigabyte each time.
            if engine == "LangGraph, SQLite" and state == "1 MB" and number != 1:
                continue
            shutil.rmtree(scratch / "store", ignore_errors=True)
            gc.collect()
            repeats = 10 if case[1] == "models" else 1
            began = time.process_time()
            for _ in range(repeats):
                await run(dict(STATES[state]))
            cost = (time.process_time() - began) / steps / repeats * 1e6
            # The first round only warms up.
            if number > 0:
                costs[case].append(cost)
            sizes[case] = sum(
                file.stat().st_size for file in scratch.glob("store/runs.db*")
            )
    medians = {case: median(values) for case, values in costs.items()}
    return medians, sizes, await uneven_branches(scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", type=Path, help="where to save an SVG chart")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        results = asyncio.run(measure(Path(directory), arguments.rounds))
    report(*results)
    if arguments.chart:
        draw_chart(results[0], arguments.chart)
