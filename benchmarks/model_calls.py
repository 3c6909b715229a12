"""Times model calls in a generated chain and a hand-written one. Run it with `python -m`."""

import asyncio
from statistics import median

from benchmarks.production import loopback_model
from benchmarks.twins import (
    GEMINI,
    cpu_of,
    generated,
    on_adk,
    scratch_folder,
)
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.models.lite_llm import LiteLlm
from tests.support.canvases import canvas, llm, seq

from canvasc.bsp import Store
from canvasc.run import Runner

ROUNDS, RUNS, LENGTH = 15, 4, 10
INSTRUCTION = "Improve the last reply."
OPENAI = "openai/gpt-4o"


def on_scheduler(root, store):
    runner = Runner(root, store=store)
    return lambda session: runner.ainvoke("Hello")


def hand_written(length, model=GEMINI):
    agents = [
        LlmAgent(
            name=f"n{n}",
            model=model if model == GEMINI else LiteLlm(model=model),
            instruction=INSTRUCTION,
        )
        for n in range(length)
    ]
    return SequentialAgent(name="main", sub_agents=agents)


def chain(length, model=GEMINI):
    nodes = (llm(f"n{n}", INSTRUCTION) for n in range(length))
    drawn = canvas(seq(*nodes), defaults={"modelConfig": {"model": model}})
    return generated(f"chain{length}", drawn)


async def later_calls(root, model, open_store):
    """Returns the milliseconds of a call for each way, with the hand-written one first."""
    ways = {
        "hand-written, on ADK's Runner": on_adk(hand_written(LENGTH, model)),
        "generated, on ADK's Runner": on_adk(root),
        "generated, on the scheduler": on_scheduler(root, None),
        "the same, stored": on_scheduler(root, Store()),
        "stored, with the store kept open": on_scheduler(root, open_store),
    }
    times = {name: [] for name in ways}
    for number in range(ROUNDS + 1):
        for name, run in ways.items():
            seconds = await cpu_of(run, [f"{number}-{n}" for n in range(RUNS)])
            times[name].append(1000 * seconds / RUNS / LENGTH)
    return {name: median(taken[1:]) for name, taken in times.items()}


def print_later_calls(provider, model):
    # A server and a batch keep their store open, and a `Runner` opens it for each run.
    open_store = Store("kept-open")
    with chain(LENGTH, model) as root, open_store.holding("benchmark"):
        times = asyncio.run(later_calls(root, model, open_store))
    print(f"| A call of {provider} in a chain of 10 | CPU ms | Ratio (target: 0.6) |")
    print("| --- | --- | --- |")
    theirs = next(iter(times.values()))
    for name, ours in times.items():
        print(f"| {name} | {ours:.2f} | {ours / theirs:.2f} |")
    print()


def print_first_runs():
    print("| A first run | CPU s | Hand-written | Ratio (target: 0.3) |")
    print("| --- | --- | --- | --- |")
    for length in (10, 100):
        theirs = asyncio.run(cpu_of(on_adk(hand_written(length)), ["first"]))
        with chain(length) as root:
            ours = asyncio.run(cpu_of(on_adk(root), ["first"]))
        print(f"| {length} nodes | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |")
    print()


def main():
    with scratch_folder(), loopback_model():
        print_later_calls("Gemini", GEMINI)
        print_first_runs()
        print_later_calls("OpenAI", OPENAI)


if __name__ == "__main__":
    main()
